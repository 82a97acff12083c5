"""Google's Gemini CLI."""

import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.agents.adapter import CliAgent, write_setting
from harness.agents.base import Event, Finished, Launch, Meter, Stream, TroubleKind, Turn
from harness.agents.conversation import Conversation, Recording
from harness.agents.counting.lines import LineReader
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.counting.reader import Count, split_cache
from harness.agents.events import JsonObject, JsonStream, said, used, words
from harness.agents.refusals import api_trouble

_SETTINGS = {
    "general": {
        "enableAutoUpdate": False,
        "enableAutoUpdateNotification": False,
        "sessionRetention": {"enabled": False},  # it deletes transcripts
    },
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "advanced": {"ignoreLocalEnv": True},
}
# The exit status is the HTTP status modulo 256. 41 is the CLI's own, for a failed login.
_KNOWN_STATUSES = (400, 401, 402, 403, 404, 413, 422, 429, 500, 502, 503, 504, 529)
_HTTP_STATUS = {code % 256: code for code in _KNOWN_STATUSES} | {41: 401}
# An unknown model ends it with 1, and only the name of the error's class says so.
_ERROR_CLASS = re.compile(r"Error when talking to Gemini API .*?\.json (\w+Error):")
# Google answers a bad key with 400, and the CLI ends a spent quota with 1.
_PHRASES: dict[str, TroubleKind] = {
    r"API key (not valid|expired)|API_KEY_INVALID": "auth",
    r"RESOURCE_EXHAUSTED|QuotaError|exhausted your": "rate-limit",
    r"fetch failed": "overload",
}


class Gemini(CliAgent):
    program = "gemini"
    package = "@google/gemini-cli"
    keys = ("GEMINI_API_KEY",)
    endpoint_variable = "GOOGLE_GEMINI_BASE_URL"
    obeys = ("**/GEMINI.md", ".gemini", ".agents")
    home_folders = (".gemini", ".agents")
    key_remedy = (
        "Export GEMINI_API_KEY. For Vertex AI, list GOOGLE_GENAI_USE_VERTEXAI and its variables under `env`."
    )

    def launch(self, turn: Turn) -> Launch:
        self.clear_home(turn, self.transcripts(turn.home))
        env = self.credentials(turn.environ)
        settings: dict[str, object] = dict(_SETTINGS)
        if env and "GOOGLE_GENAI_USE_VERTEXAI" not in self.settings.env:
            settings = settings | {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write_setting(turn.home, ".gemini/settings.json", json.dumps(settings))
        env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # one process instead of two
        if endpoint := self.endpoint(turn.environ):
            env[self.endpoint_variable] = endpoint
        arguments = ["-o", "stream-json", "--skip-trust", "--approval-mode", "yolo"]
        arguments += self.option("-m", self.settings.model)
        arguments += self.option("--resume", self._resumable(turn))
        return self.start(turn, [*arguments, *self.settings.args], env)

    def _resumable(self, turn: Turn) -> str | None:
        """The CLI forgets a conversation in which the model never answered."""
        session = turn.session or ""
        for file in self.transcripts(turn.home).glob("*/chats/session-*.jsonl"):
            if session and file.stem.endswith(session[:8]) and self.meter(file).read().models:
                return session
        return None

    def stream(self, turn: Turn) -> Stream:
        return _Stream()

    def conversation(self, recording: Recording) -> Conversation:
        return _Stream().conversation(recording.log)

    def transcripts(self, home: Path) -> Path:
        return home / ".gemini/tmp"

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(path, _Reader, (".jsonl",), _subagents)


class _Stream(JsonStream):
    session_key = "session_id"
    _text = ""
    _failure: str | None = None
    _error_class = ""

    def read(self, kind: str, event: JsonObject) -> list[Event]:
        if kind == "message" and event.get("role") == "assistant":
            self.listener.say(words(event, "content"))
            self._text += words(event, "content")  # it comes in pieces
            return said(self._text)
        if kind == "tool_use":
            self._text = ""
            name, arguments = words(event, "tool_name"), event.get("parameters")
            self.listener.call(words(event, "tool_id"), name, arguments)
            return used(name, arguments)
        if kind == "tool_result":
            output = words(event, "output") or words(event, "error", "message")
            self.listener.answer(words(event, "tool_id"), output)
        if kind != "result":
            return []
        if event.get("status") == "success":
            return [Finished(self._text)]
        self._failure = words(event, "error", "message")
        return []

    def feed_stderr(self, line: str) -> None:
        if named := _ERROR_CLASS.match(line):
            self._error_class = named[1]

    def close(self, status: int) -> list[Event]:
        """Only the exit status and stderr tell what kind of failure the result was."""
        if self._failure is None and status != 41:
            return []
        message = self._failure or f"the CLI exited with status {status}"
        named = (kind for pattern, kind in _PHRASES.items() if re.search(pattern, message))
        return [
            api_trouble(message, _HTTP_STATUS.get(status), kind=next(named, None), detail=self._error_class)
        ]


class _Tokens(Struct):
    input: Count
    output: Count
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0  # the prompts of tools that run at the server


class _Line(Struct, rename={"session": "sessionId", "project": "projectHash", "update": "$set"}):
    id: str | None = None
    type: str = ""
    model: str | None = None
    tokens: _Tokens | None = None
    session: str | None = None
    project: str | None = None
    update: "_Line | None" = None
    messages: "tuple[_Line, ...]" = ()


_line = msgspec.json.Decoder(_Line).decode


class _Reader(LineReader):
    def take(self, line: bytes) -> None:
        record = _line(line)
        self.is_stream |= record.type == "init"
        self.recognised |= bool(record.session and record.project)
        # A rewind takes messages out of the conversation, but they were paid for.
        for message in (record, *(record.update or record).messages):
            if message.type != "gemini":
                continue
            self.spent |= bool(message.model)
            if got := message.tokens:
                tokens = split_cache(got.input + got.tool, got.cached, 0, got.output + got.thoughts)
                self.count(message.id or self.place, message.model or "", tokens)


def _subagents(file: Path) -> list[Path]:
    """They lie in a folder named after the session, whose id's start ends the file's name."""
    start = file.stem.rpartition("-")[2]
    return [path for path in file.parent.iterdir() if len(start) == 8 and path.name.startswith(f"{start}-")]
