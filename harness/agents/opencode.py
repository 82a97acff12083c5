"""opencode."""

import json
import re
from pathlib import Path
from typing import ClassVar

from harness.agents.adapter import AnyModelAgent, resumable, write_setting
from harness.agents.base import Event, Finished, Launch, Meter, Stream, TroubleKind, Turn
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.events import (
    JsonObject,
    JsonStream,
    amount,
    at,
    said,
    seconds_in,
    total_cost,
    used,
    words,
)
from harness.agents.opencode_usage import OpenCodeReader
from harness.agents.refusals import api_trouble

_SETTINGS = {
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,  # git already has the history
    "permission": "allow",
}
_LOGGED_ERROR = re.compile(r'^timestamp=\S+ level=ERROR .*? ref=(\w+) error="((?:[^"\\]|\\.)*)"')


class OpenCode(AnyModelAgent):
    program = "opencode"
    package = "opencode-ai"
    obeys = ("**/AGENTS.md", "**/CLAUDE.md", "**/CONTEXT.md")  # once it reads a file beside them
    provider_keys: ClassVar = {
        "google": ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
        "opencode-go": ("OPENCODE_API_KEY",),
    }

    def launch(self, turn: Turn) -> Launch:
        settings: dict[str, object] = dict(_SETTINGS)
        model, folder = self.settings.model, self.transcripts(turn.home)
        # A folder of its own keeps the database apart from logs and stored logins.
        write_setting(turn.home, f"{folder.name}/.keep", "")
        env = {"OPENCODE_DB": str(folder / "opencode.db"), "OPENCODE_DISABLE_AUTOUPDATE": "1"}
        if turn.role == "adversary":
            # What the clone brings is the Builder's work.
            env |= {"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1"}
        if self.settings.endpoint:
            options = {"baseURL": self.settings.endpoint, "apiKey": "{env:OPENAI_API_KEY}"}
            provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}
            settings["provider"], model = {"harness": provider}, f"harness/{model}"
            env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        write_setting(turn.home, ".config/opencode/opencode.json", json.dumps(settings))
        arguments = ["run", "--pure", "--format", "json", "--auto", *self.option("-m", model)]
        arguments += ["--print-logs", "--log-level", "ERROR"]
        if session := resumable(turn, folder, "opencode.db"):
            arguments += ["--session", session]
        else:  # without a title it asks the model for one, and counts that request nowhere
            arguments += ["--title", f"{turn.role} {turn.phase}"]
        return self.start(turn, [*arguments, *self.settings.args], env | self.credentials(turn.environ))

    def stream(self, turn: Turn) -> Stream:
        return _Stream()

    def transcripts(self, home: Path) -> Path:
        return home / ".opencode-sessions"

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(path, OpenCodeReader, (".db", ".json"))


class _Stream(JsonStream):
    session_key = "sessionID"

    def __init__(self) -> None:
        super().__init__()
        self._text = ""
        self._costs: list[float | None] = []
        self._open = False  # a step has ended, but neither the turn nor in an error
        # For a model that it does not know, the error event only refers to a line of the log.
        self._reference = ""
        self._logged: dict[str, str] = {}

    def read(self, kind: str, event: JsonObject) -> list[Event]:
        part = event.get("part")
        if kind == "text":
            self._text = words(part, "text")
            return said(self._text)
        if kind == "tool_use":
            if at(part, "tool") == "task":
                self._costs.append(None)  # a sub-agent's steps are not in the stream
            return used(words(part, "tool"), at(part, "state", "input"))
        if kind == "step_start":
            return said("thinking")
        if kind == "step_finish":
            self._costs.append(amount(part, "cost"))
            self._open = at(part, "reason") != "stop"
            return [] if self._open else self._finished()
        if kind == "error":
            self._open, self._reference = False, words(event, "error", "data", "ref")
            return _failure(event.get("error"))
        return []

    def feed_stderr(self, line: str) -> None:
        if logged := _LOGGED_ERROR.match(line):
            self._logged[logged[1]] = logged[2]

    def close(self, status: int) -> list[Event]:
        if self._reference in self._logged:
            return [api_trouble(self._logged[self._reference])]
        return self._finished() if self._open and status == 0 else []

    def _finished(self) -> list[Event]:
        return [Finished(self._text, total_cost(self._costs))]


def _failure(error: object) -> list[Event]:
    data = at(error, "data")
    message = words(data, "message") or words(error, "name")
    status = amount(data, "statusCode")
    kind: TroubleKind | None = None
    if at(error, "name") == "ProviderAuthError":
        kind = "auth"
    elif at(data, "isRetryable") and status != 429:
        kind = "overload"
    wait = seconds_in(words(data, "responseHeaders", "retry-after"))
    return [api_trouble(message, status, kind=kind, detail=words(data, "responseBody"), retry_after=wait)]
