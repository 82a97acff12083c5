"""A trial's journal: JSON Lines, only ever appended to."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar, cast

import msgspec
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.trial.journal.records import FORMAT, Record, Steered, TrialStarted

R = TypeVar("R", bound=Record)
JOURNAL_FILE = "journal.jsonl"
_DECODER: "msgspec.json.Decoder[Record]" = msgspec.json.Decoder(Record)


class Clock:
    """A trial's working time. It stands still while all of its lanes wait for something outside it."""

    def __init__(self, elapsed: float = 0.0) -> None:
        self._lock = threading.Lock()
        self._counted, self._since = elapsed, time.monotonic()
        self._working = 1  # lanes

    @property
    def elapsed(self) -> float:
        return self._add_lanes(0)

    def waiting(self) -> AbstractContextManager[None]:
        """The lane that calls this does no work meanwhile."""
        return self._with_lanes(-1)

    def working(self) -> AbstractContextManager[None]:
        """A further lane works meanwhile."""
        return self._with_lanes(1)

    @contextmanager
    def _with_lanes(self, more: int) -> Iterator[None]:
        self._add_lanes(more)
        try:
            yield
        finally:
            self._add_lanes(-more)

    def _add_lanes(self, more: int) -> float:
        with self._lock:
            now = time.monotonic()
            if self._working > 0:
                self._counted += now - self._since
            self._since, self._working = now, self._working + more
            return self._counted


def read_journal(folder: Path) -> list[Record]:
    """The records of the trial in this folder; none if it has not started."""
    return _read(folder / JOURNAL_FILE)[0]


def _read(path: Path) -> tuple[list[Record], int]:
    """The records, and the bytes that they take. A last line that a crash tore is left out."""
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    records: list[Record] = []
    for number, line in enumerate(lines, 1):
        try:
            record = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if number == len(lines) and not isinstance(error, msgspec.ValidationError):
                break
            raise HarnessError(f"{path}:{number}: the journal is damaged: {error}") from None
        if isinstance(record, TrialStarted) and record.format > FORMAT:
            raise HarnessError(
                f"{path}:{number}: written by a newer harness (format {record.format}); upgrade this one"
            )
        records.append(record)
    return records, sum(map(len, lines[: len(records)]))


class Journal:
    def __init__(self, folder: Path, listener: Callable[[Record], None]) -> None:
        self._path = folder / JOURNAL_FILE
        self._listener = listener
        self._lock = threading.Lock()
        self.records, size = _read(self._path)
        with self._path.open("a+b") as file:
            file.truncate(size)
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                file.write(b"\n")
        self.clock = Clock(self.records[-1].elapsed if self.records else 0.0)
        self._index: defaultdict[tuple[type, str | None], list[Record]] = defaultdict(list)
        for record in self.records:
            self._file_away(record)
        steered = max((n for n, record in enumerate(self.records) if isinstance(record, Steered)), default=0)
        self._before_steering = set(map(id, self.records[:steered]))

    def add(self, record: R) -> R:
        with self._lock:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            record = replace(record, at=now, elapsed=round(self.clock.elapsed, 3))
            self._append(msgspec.json.encode(record) + b"\n")
            self.records.append(record)
            self._file_away(record)
        self._listener(record)
        return record

    def all(self, kind: type[R], key: str | None = None) -> list[R]:
        return cast(list[R], list(self._index.get((kind, key), ())))

    def once(
        self, key: str, kind: type[R], step: Callable[[], R], fits: Callable[[R], bool] = lambda _: True
    ) -> R:
        """The step's record: from the journal if one there fits, or else by taking the step now."""
        return next(filter(fits, self.all(kind, key)), None) or self.add(replace(step(), key=key))

    def is_overruled(self, record: Record) -> bool:
        """Whether the user has steered the trial since. Such a record no longer stops it."""
        return id(record) in self._before_steering

    def _file_away(self, record: Record) -> None:
        for key in (None, record.key):
            self._index[type(record), key].append(record)

    def _append(self, line: bytes) -> None:
        """All of the line or none, so that a full disk leaves no torn line for the next one to follow."""
        size = self._path.stat().st_size
        try:
            with self._path.open("ab") as file:
                file.write(line)
        except OSError as error:
            os.truncate(self._path, size)
            raise HarnessError(f"{self._path} cannot be written: {error.strerror}") from None
