"""A model server that answers from a script, and keeps count of the tokens that it served.

The first part of a request's path names the script, so each role can have its own. A step is one of
  {"say": text}                  end the turn
  {"shell": command}             call the CLI's shell tool
  {"tool": name, "input": {...}} call any tool
  {"status": 429}                refuse the request; with "error", in those words
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.real_agents.wire import ROUTES, Reply

PORT = 8765  # free, as the server always has a network namespace to itself
KEY = "made-up-key-5f0c1e7a9b3d"
ERRORS = {
    400: ("invalid_request_error", "the script has no further step"),
    401: ("authentication_error", "that key is not known here"),
    404: ("not_found_error", "no such route"),
    429: ("rate_limit_error", "slow down"),
    500: ("api_error", "the server broke"),
}


class ModelServer(ThreadingHTTPServer):
    def __init__(self, scripts):
        super().__init__(("127.0.0.1", PORT), Handler)
        self.scripts = {name: list(steps) for name, steps in scripts.items()}
        self.log = []  # for each request: script, status, body and any tokens
        self.lock = threading.Lock()

    def answer(self, path, headers, request):
        # Codex's sub-agents ask while their parent does, so one script for both would be a race.
        script = "subagent" if "x-openai-subagent" in headers else path.split("/")[1]
        protocol = next((found for route, found in ROUTES.items() if path.endswith(route)), None)
        with self.lock:
            step = self.next_step(script, headers) if protocol else {"status": 404}
            status = step.get("status", 200)
            entry = {"script": script, "path": path, "status": status, "body": request}
            self.log.append(entry)
            number = len(self.log)
        if status != 200:
            kind, message = ERRORS.get(status, ("", ""))
            error = step.get("error", {"type": kind, "code": status, "message": message})
            return status, {"type": "error", "error": error}
        # No two counts are alike, so a reply that is missed or counted twice always shows.
        entry["tokens"] = {
            "input": 100 + 7 * number,
            "cache_read": 2000 + 131 * number,
            "cache_write": 300 + 17 * number if protocol.has_cache_write else 0,
            "output": 20 + 3 * number,
        }
        tool, arguments = step.get("tool"), step.get("input", {})
        if "shell" in step:
            tool, arguments = protocol.shell_tool, {protocol.shell_argument: step["shell"]}
        text = step.get("say", "Working on it.")
        reply = Reply(f"{number:04}", request.get("model", ""), text, tool, arguments, **entry["tokens"])
        return 200, protocol.spell(reply, request)

    def next_step(self, script, headers):
        if not any(KEY in value for value in headers.values()):
            return {"status": 401}
        return self.scripts[script].pop(0) if self.scripts.get(script) else {"status": 400}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, answer = self.server.answer(self.path.partition("?")[0], self.headers, request)
        streamed = isinstance(answer, list)
        body = ("".join(map(server_sent, answer)) if streamed else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if streamed else "application/json")
        self.send_header("content-length", str(len(body)))
        if status == 429:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format, *args):
        pass


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
