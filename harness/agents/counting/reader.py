"""What is known about one transcript file."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import astuple

from harness.agents.counting.tally import Tally
from harness.agents.usage import Tokens

UNRECORDED = "the turn was cut short, and the CLI records a reply only when its command has ended"

Count = Annotated[int, Meta(ge=0, le=2**40)]  # small enough that sums stay within SQLite's integers


class UnknownShape(ValueError):
    """The transcript holds usage that cannot be counted."""


def split_cache(prompt: int, cache_read: int, cache_write: int, output: int) -> Tokens:
    """For vendors whose prompt count includes the cached tokens."""
    if prompt < cache_read + cache_write:
        raise UnknownShape("a reply has more cached tokens than input tokens")
    return Tokens(prompt - cache_read - cache_write, cache_read, cache_write, output)


def surplus(total: Tokens, counted: Tokens) -> Tokens:
    """What `total` has beyond `counted`, kind by kind."""
    return Tokens(*(max(0, count) for count in astuple(total - counted)))


class Reader(ABC):
    def __init__(self, file: Path, tally: Tally) -> None:
        self.file = file
        self.recognised = False  # it is a transcript of this agent
        self.foreign = False  # it has content, which matters if it is not recognised
        self.is_stream = False  # it is the CLI's stdout, whose counts are incomplete
        self.spent = False  # it shows that a model answered
        self.counted = False
        self.fault: str | None = None  # why its usage cannot be told
        self.notes: dict[str, str] = {}  # warnings, by topic
        self.holds: set[str] = set()  # ids of the conversations in it
        self.needs: set[str] = set()  # ids of the sub-agents that it started
        self.totals: dict[str, dict[str, Tokens]] = {}  # the CLI's own, by conversation and model
        self._tally = tally

    @abstractmethod
    def refresh(self) -> None:
        """Count what is new. Called when the file has changed."""

    def sources(self) -> list[Path]:
        """The files whose change calls for a refresh."""
        return [self.file]

    def count(self, reply: str, model: str, tokens: Tokens, cache_write_1h: int = 0) -> None:
        self.recognised = self.spent = True
        # No request is free: a server that says 0 has not measured.
        if tokens.total:
            self.counted = True
            self._tally.add(reply, model, tokens, min(cache_write_1h, tokens.cache_write))

    def why_unknown(self) -> str | None:
        if self.spent and not self.counted and not self.is_stream:
            return self.fault or "a model answered, but its tokens are not recorded in a known form"
        return self.fault
