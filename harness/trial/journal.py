"""A trial's journal: JSON Lines, only ever appended to."""

import os
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.trial.records import FORMAT, Record, TrialStarted

R = TypeVar("R", bound=Record)
JOURNAL_FILE = "journal.jsonl"
_DECODER: "msgspec.json.Decoder[Record]" = msgspec.json.Decoder(Record)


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
        self._origin = time.monotonic() - (self.records[-1].elapsed if self.records else 0)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    def add(self, record: R) -> R:
        with self._lock:
            record = replace(
                record, at=datetime.now(UTC).isoformat(timespec="seconds"), elapsed=round(self.elapsed, 3)
            )
            with self._path.open("ab") as file:
                file.write(msgspec.json.encode(record) + b"\n")
            self.records.append(record)
        self._listener(record)
        return record

    def all(self, kind: type[R], key: str | None = None) -> list[R]:
        return [
            record for record in list(self.records) if isinstance(record, kind) and key in (None, record.key)
        ]

    def once(self, key: str, kind: type[R], step: Callable[[], R]) -> R:
        """The step's record: from the journal if it is there, or else by taking the step now."""
        return next(iter(self.all(kind, key)), None) or self.add(replace(step(), key=key))
