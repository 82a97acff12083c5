"""What the adapters' Streams share: reading events of any shape without raising, and naming failures."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from harness.agents.base import Action, Event, Session, Trouble, TroubleKind
from harness.agents.conversation import Conversation, Listener
from harness.system.text import one_line

JsonObject = dict[str, Any]

# An id goes into the next turn's arguments and into file patterns.
SESSION_ID = re.compile(r"\w[\w-]{0,127}", re.ASCII)
_TELLING_ARGUMENTS = ("command", "file_path", "filePath", "path", "pattern", "description", "query", "url")


def at(value: object, *keys: str) -> object:
    """The value down these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def words(value: object, *keys: str) -> str:
    """Text that can be stored: a CLI that shortens text may cut a surrogate pair in two."""
    found = at(value, *keys)
    if isinstance(found, str):
        return found.encode(errors="replace").decode()
    return ""


def items(value: object, *keys: str) -> list[object]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def text_of(content: object) -> str:
    """A message's content, which is text or a list of parts."""
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n".join(filter(None, (words(part, "text") for part in parts)))


def amount(value: object, *keys: str) -> float | None:
    """A number that is finite and not negative."""
    found = at(value, *keys)
    if isinstance(found, bool) or not isinstance(found, int | float | Decimal):
        return None
    if 0 <= found < 1e15:
        return float(found)
    return None


def total_cost(costs: list[float | None]) -> float | None:
    """The CLIs say 0 for a model that they have no price for, so one such part spoils the sum."""
    if costs and all(costs):
        return sum(filter(None, costs))
    return None


def said(text: str) -> list[Event]:
    if text.strip():
        return [Action(one_line(text))]
    return []


def used(tool: str, arguments: object) -> list[Event]:
    detail = next((text for key in _TELLING_ARGUMENTS if (text := words(arguments, key))), "")
    return said(f"{tool}: {detail}" if detail else tool)


def trouble(
    kind: TroubleKind, message: str, retry_after: float | None = None, remedy: str = ""
) -> list[Event]:
    return [Trouble(kind, one_line(message, 500) or "the CLI reported an error", retry_after, remedy)]


class JsonStream(ABC):
    """For a CLI that prints one JSON object a line."""

    session_key: str

    def __init__(self) -> None:
        self._session = ""
        self.listener = Listener()  # `read` tells it all that the agent says and does

    @abstractmethod
    def read(self, kind: str, event: JsonObject) -> list[Event]:
        """`kind` is the event's "type"."""

    def feed(self, line: str) -> list[Event]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return []
        if not isinstance(event, dict):
            return []
        events = self.read(words(event, "type"), event)
        session = words(event, self.session_key)
        if not self._session and SESSION_ID.fullmatch(session):
            self._session = session
            return [Session(session), *events]
        return events

    def close(self, status: int) -> list[Event]:
        return []

    def conversation(self, log: Iterable[bytes]) -> Conversation:
        """Read the log of a finished turn."""
        found = self.listener = Conversation()
        for line in log:
            self.feed(line.decode(errors="replace"))
        return found
