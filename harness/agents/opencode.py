"""opencode."""

import json
from pathlib import Path
from typing import ClassVar

from harness.agents.adapter import AnyModelAgent, resumable, write_setting
from harness.agents.base import Event, Finished, Launch, Meter, Stream, Turn
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.events import (
    JsonObject,
    JsonStream,
    amount,
    at,
    kind_of,
    said,
    total_cost,
    trouble,
    used,
    words,
)
from harness.agents.opencode_usage import OpenCodeReader

_SETTINGS = {
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,  # git already has the history
    "permission": "allow",
}


class OpenCode(AnyModelAgent):
    program = "opencode"
    package = "opencode-ai"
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
            env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"  # what the clone brings is the Builder's work
        if self.settings.endpoint:
            options = {"baseURL": self.settings.endpoint, "apiKey": "{env:OPENAI_API_KEY}"}
            provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}
            settings["provider"], model = {"harness": provider}, f"harness/{model}"
            env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        write_setting(turn.home, ".config/opencode/opencode.json", json.dumps(settings))
        arguments = ["run", "--pure", "--format", "json", "--auto", *self.option("-m", model)]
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
            self._open = False
            return _failure(event.get("error"))
        return []

    def close(self, status: int) -> list[Event]:
        return self._finished() if self._open and status == 0 else []

    def _finished(self) -> list[Event]:
        return [Finished(self._text, total_cost(self._costs))]


def _failure(error: object) -> list[Event]:
    data = at(error, "data")
    message = words(data, "message") or words(error, "name")
    kind = kind_of(amount(data, "statusCode"))
    if at(error, "name") == "ProviderAuthError":
        kind = "auth"
    elif kind == "error" and at(data, "isRetryable"):
        kind = "overload"
    wait = words(data, "responseHeaders", "retry-after")
    return trouble(kind, message, float(wait) if wait.isdecimal() and len(wait) < 10 else None)
