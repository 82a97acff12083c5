"""Adds up replies, each one once however often the transcripts repeat it."""

import sqlite3
import weakref

from harness.agents.usage import Tokens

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
