"""What is known about one transcript file, and the tally that adds up the replies in all of them."""

import sqlite3
import weakref
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import astuple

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


_BATCH = 20_000
_KINDS = ("input", "cache_read", "cache_write", "output", "cache_write_1h")
# A reply may first be written down before it is complete, so its largest counts are the final ones.
_ADD = "INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{kind} = max({kind}, excluded.{kind})" for kind in _KINDS
)
_SUM = f"SELECT model, {', '.join(f'sum({kind})' for kind in _KINDS)} FROM replies GROUP BY model"


class Tally:
    def __init__(self) -> None:
        # Millions of ids do not fit in a dict. A nameless database lives in its cache, and
        # spills into a temporary file only when that is full.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -24000;"
            f"CREATE TABLE replies (id PRIMARY KEY, model, {', '.join(_KINDS)}) WITHOUT ROWID"
        )
        self._waiting: list[tuple[str, str, int, int, int, int, int]] = []
        self._sums: dict[str, list[int]] | None = {}

    def add(self, reply: str, model: str, tokens: Tokens, cache_write_1h: int) -> None:
        self._sums = None
        self._waiting.append(
            (reply, model, tokens.input, tokens.cache_read, tokens.cache_write, tokens.output, cache_write_1h)
        )
        if len(self._waiting) >= _BATCH:
            self._store()

    def by_model(self) -> dict[str, Tokens]:
        return {model: Tokens(*counts[:-1]) for model, counts in self._summed().items()}

    def cache_write_1h(self) -> dict[str, int]:
        return {model: counts[-1] for model, counts in self._summed().items() if counts[-1]}

    def _summed(self) -> dict[str, list[int]]:
        if self._sums is None:
            self._store()
            self._sums = {model: counts for model, *counts in self._db.execute(_SUM)}
        return self._sums

    def _store(self) -> None:
        self._waiting.sort()  # neighbours share pages
        with self._db:
            self._db.executemany(_ADD, self._waiting)
        self._waiting.clear()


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


class _Cache(Struct):
    cached_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class _Usage(Struct):
    """OpenAI's form. Chat completions have the first three fields, and the Responses API the next three."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    prompt_tokens_details: _Cache | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    input_tokens_details: _Cache | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cached_tokens: Count | None = None  # Moonshot and Together
    prompt_cache_hit_tokens: Count | None = None  # DeepSeek


def completion_tokens(reported: object) -> Tokens:
    """The `usage` of a response in OpenAI's protocols, which most other servers speak too."""
    usage = msgspec.convert(reported, _Usage)
    prompt, output = usage.prompt_tokens, usage.completion_tokens
    if prompt is None:
        prompt = usage.input_tokens
    if output is None:
        output = usage.output_tokens
    if prompt is None or output is None:
        raise UnknownShape("it has no token counts")
    cache = usage.prompt_tokens_details or usage.input_tokens_details or _Cache()
    at_the_top = usage.cache_read_input_tokens or usage.cached_tokens or usage.prompt_cache_hit_tokens
    read = cache.cached_tokens or at_the_top
    written = cache.cache_creation_tokens or cache.cache_write_tokens or usage.cache_creation_input_tokens
    return split_cache(prompt, read or 0, written or 0, output)
