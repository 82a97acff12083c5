"""opencode."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from harness.agents.adapter import AnyModelAgent, resumable, write_setting
from harness.agents.base import Event, Finished, Launch, Meter, Stream, TroubleKind, Turn
from harness.agents.conversation import Conversation, Recording
from harness.agents.counting.document import values
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.counting.reader import UNRECORDED, Count, Reader, UnknownShape, surplus
from harness.agents.events import (
    JsonObject,
    JsonStream,
    amount,
    at,
    items,
    said,
    total_cost,
    used,
    words,
)
from harness.agents.refusals import api_trouble, wait_asked
from harness.agents.usage import Tokens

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
    home_folders = (".config/opencode", ".opencode", ".claude", ".agents")
    obeys = ("**/AGENTS.md", "**/CLAUDE.md", "**/CONTEXT.md")  # once it reads a file beside them
    provider_keys: ClassVar = {
        "google": ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
        "opencode-go": ("OPENCODE_API_KEY",),
    }

    def launch(self, turn: Turn) -> Launch:
        self.clear_home(turn, self.transcripts(turn.home))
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

    def conversation(self, recording: Recording) -> Conversation:
        return _Stream().conversation(recording.log)

    def transcripts(self, home: Path) -> Path:
        return home / ".opencode-sessions"

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(path, _Reader, (".db", ".json"))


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
            self.listener.say(self._text)
            return said(self._text)
        if kind == "tool_use":
            return self._tool_use(part)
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
        if self._open and status == 0:
            return self._finished()
        return []

    def _tool_use(self, part: object) -> list[Event]:
        key, name, state = words(part, "callID"), words(part, "tool"), at(part, "state")
        if name == "task":
            self._costs.append(None)  # a sub-agent's steps are not in the stream
        self.listener.call(key, name, at(state, "input"))
        self.listener.answer(key, words(state, "output") or words(state, "error"))
        return used(name, at(state, "input"))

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
    wait = wait_asked(lambda name: words(data, "responseHeaders", name))
    return [api_trouble(message, status, kind=kind, detail=words(data, "responseBody"), retry_after=wait)]


_COLUMNS = ("input", "cache_read", "cache_write", "output", "reasoning")


class _Cache(Struct):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct):
    input: Count
    output: Count
    reasoning: Count = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


def _tokens(value: object) -> Tokens:
    got = msgspec.convert(value, _Tokens)
    return Tokens(got.input, got.cache.read, got.cache.write, got.output + got.reasoning)


def _parsed(value: object) -> object:
    """The database keeps JSON as text."""
    if isinstance(value, str) and value.startswith("{"):
        return json.loads(value)
    return value


class _Session:
    def __init__(self) -> None:
        self.model = ""
        self.created = 0.0
        self.total = Tokens()
        self.copied = Tokens()
        self.models: dict[str, Tokens] = defaultdict(Tokens)

    def spent(self) -> dict[str, Tokens]:
        """Messages name the model. The session's total also keeps steps whose message was replaced."""
        rest = surplus(self.total, sum(self.models.values(), self.copied))
        if rest.total:
            return {**self.models, self.model: self.models[self.model] + rest}
        return self.models


class _Reader(Reader):
    """Reads the database, its rows as JSON, or what `opencode export` writes."""

    def sources(self) -> list[Path]:
        # While the CLI runs, it is the write-ahead log that changes.
        log = self.file.with_name(f"{self.file.name}-wal")
        if log.exists():
            return [self.file, log]
        return [self.file]

    def refresh(self) -> None:
        with self.file.open("rb") as source:
            start = source.read(16)
        self.foreign, self.fault, self.notes = bool(start), None, {}
        if not start:
            return
        sessions: dict[str, _Session] = defaultdict(_Session)
        is_database = start == b"SQLite format 3\0"
        records = self._rows() if is_database else self._exported()
        try:
            for key, value in records:
                self._take(key, value, sessions)
        except (ValueError, RecursionError, msgspec.ValidationError, sqlite3.Error) as error:
            if self.recognised or is_database:
                self.fault = f"its usage cannot be read: {error}"
            return
        for name, session in sessions.items():
            for model, tokens in session.spent().items():
                self.count(f"{name} {model}", model, tokens)

    def _take(self, key: str, value: Any, sessions: dict[str, _Session]) -> None:
        if key in ("info", "session"):
            if name := words(value, "id"):
                self.recognised |= "tokens" in value or "tokens_input" in value
                self.holds.add(name)
                _describe(sessions[name], value)
        elif key == "message" and words(value, "session_id"):
            self._message(sessions[words(value, "session_id")], _parsed(value.get("data")))
        elif key == "messages" and words(value, "info", "sessionID"):
            self._message(sessions[words(value, "info", "sessionID")], value["info"])
            for part in items(value, "parts"):
                child = words(part, "state", "metadata", "sessionId")
                if child and at(part, "tool") == "task":
                    self.needs.add(child)
        elif self.recognised:
            raise UnknownShape("a message names no session")

    def _exported(self) -> Iterator[tuple[str, Any]]:
        for place in ("info", "session.item", "message.item", "messages.item"):
            for value in values(self.file, place):
                yield place.removesuffix(".item"), value

    def _message(self, session: _Session, message: object) -> None:
        self.recognised = True
        if at(message, "role") != "assistant":
            return
        tokens = _tokens(at(message, "tokens"))
        if (amount(message, "time", "created") or session.created) < session.created:
            session.copied += tokens  # a fork copies its parent's messages under new ids
        elif tokens.total or at(message, "finish") in ("stop", "tool-calls"):
            session.models[words(message, "modelID")] += tokens
        elif not at(message, "time", "completed"):
            self.notes["open"] = UNRECORDED

    def _rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        # Without a log nobody is writing, and "immutable" keeps SQLite from making files beside it.
        mode = "mode=ro" if len(self.sources()) > 1 else "immutable=1"
        with closing(sqlite3.connect(f"{self.file.absolute().as_uri()}?{mode}", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")  # totals and messages from the same moment
            tables = {
                row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            }
            self.foreign = bool(tables)  # it has none while the CLI first starts
            for table in ("session", "message"):
                if table in tables:
                    self.recognised = True
                    yield from ((table, dict(row)) for row in database.execute(f"SELECT * FROM {table}"))


def _describe(session: _Session, value: dict[str, Any]) -> None:
    session.model = words(_parsed(value.get("model")), "id")
    session.created = amount(value, "time", "created") or amount(value, "time_created") or 0
    if "tokens" in value:
        session.total = _tokens(value["tokens"])
    elif "tokens_input" in value:
        row = {column: value.get(f"tokens_{column}") for column in _COLUMNS}
        session.total = _tokens(row | {"cache": {"read": row["cache_read"], "write": row["cache_write"]}})
