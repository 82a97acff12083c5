"""opencode's usage: from its database, from that database's rows as JSON, or from `opencode export`."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from harness.agents.counting.document import members
from harness.agents.counting.reader import UNRECORDED, Count, Reader, UnknownShape, surplus
from harness.agents.events import amount, at, items, words
from harness.agents.usage import Tokens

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
    return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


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
        return {**self.models, self.model: self.models[self.model] + rest} if rest.total else self.models


class OpenCodeReader(Reader):
    def sources(self) -> list[Path]:
        # While the CLI runs, it is the write-ahead log that changes.
        log = self.file.with_name(f"{self.file.name}-wal")
        return [self.file, log] if log.exists() else [self.file]

    def refresh(self) -> None:
        with self.file.open("rb") as source:
            start = source.read(16)
        self.foreign, self.fault, self.notes = bool(start), None, {}
        sessions: dict[str, _Session] = defaultdict(_Session)
        is_database = start == b"SQLite format 3\0"
        try:
            for key, value in self._rows() if is_database else members(self.file) if start else ():
                self._take(key, value, sessions)
        except (ValueError, RecursionError, msgspec.ValidationError, sqlite3.Error) as error:
            self.fault = f"its usage cannot be read: {error}" if self.recognised or is_database else None
            return
        for name, session in sessions.items():
            for model, tokens in session.spent().items():
                self.count(f"{name} {model}", model, tokens)

    def _take(self, key: str, value: Any, sessions: dict[str, _Session]) -> None:
        if key in ("info", "session") and (name := words(value, "id")):
            self.recognised |= "tokens" in value or "tokens_input" in value
            self.holds.add(name)
            _describe(sessions[name], value)
        elif key == "message" and (name := words(value, "session_id")):
            self._message(sessions[name], _parsed(value.get("data")))
        elif key == "messages" and (name := words(value, "info", "sessionID")):
            self._message(sessions[name], value["info"])
            tasks = (part for part in items(value, "parts") if at(part, "tool") == "task")
            self.needs.update(filter(None, (words(task, "state", "metadata", "sessionId") for task in tasks)))
        elif key in ("message", "messages") and self.recognised:
            raise UnknownShape("a message names no session")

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
