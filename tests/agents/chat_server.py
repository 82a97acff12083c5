"""A Chat Completions server on 127.0.0.1 that answers from a script."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", **fields):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 40}}
    return {"model": "small", "choices": [choice], "usage": usage, **fields}


class ChatServer(ThreadingHTTPServer):
    """A step is a reply's text, or a dict of `body` and perhaps `status`, `headers` and `seconds`.

    The last step is repeated.
    """

    def __init__(self, *steps, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.steps, self.requests = list(steps), []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def settings(self, **more):
        endpoint = f"http://127.0.0.1:{self.server_port}/v1"
        return {"agent": "chat", "model": "small", "endpoint": endpoint, "scripted": True, **more}

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append({**request, "path": self.path, "key": self.headers["authorization"]})
        steps = self.server.steps
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        step = {"body": completion(step)} if isinstance(step, str) else step
        time.sleep(step.get("seconds", 0))
        body = (step["body"] if isinstance(step["body"], str) else json.dumps(step["body"])).encode()
        with suppress(ConnectionError):
            self.send_response(step.get("status", 200))
            for header in ({"content-length": len(body)} | step.get("headers", {})).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format, *args):
        pass
