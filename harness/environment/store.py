"""Where prepared folders and the results of runs are kept.

An entry counts from the moment that its record is written, which is last. A process holds the entries that
it uses, and only one that nobody holds is removed. So a kill leaves a folder without a record at worst.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.system.files import cache_root, held, new_held_folder, remove, write_atomic
from harness.system.threads import Stop

Waiting = Callable[[], AbstractContextManager[object]]  # is entered while others hold this process up
_RECORD = "record.json"


class Record(msgspec.Struct, frozen=True):
    size: int  # bytes
    begun: float = 0.0
    exports: bytes = b""
    rests_on: dict[str, int] = {}  # files outside it, each with its time of change

    @property
    def stands(self) -> bool:
        try:
            return all(Path(file).stat().st_ctime_ns == changed for file, changed in self.rests_on.items())
        except OSError:
            return False


def limit() -> float:
    """The bytes that the entries may take, and the package caches too."""
    setting = os.environ.get("HARNESS_CACHE_GB") or "10"
    with suppress(ValueError):
        if float(setting) >= 0:
            return float(setting) * 1024**3
    raise HarnessError(f"HARNESS_CACHE_GB must be a number of gigabytes, not {setting!r}")


@dataclass(frozen=True)
class Store:
    name: str
    most_entries: int
    share: float = 1  # of the limit on bytes

    def folder(self) -> Path:
        cache_root().mkdir(parents=True, exist_ok=True)
        root = cache_root() / self.name
        root.mkdir(mode=0o700, exist_ok=True)
        return root

    def find(self, key: str, since: float, holds: ExitStack) -> tuple[Path, Record] | None:
        """The newest entry for this key, if it was begun after `since`."""
        records = {entry: record for entry in self.folder().glob(f"{key}-*") if (record := _read(entry))}
        for entry, record in sorted(records.items(), key=lambda item: -item[1].begun):
            if record.begun >= since and record.stands and holds.enter_context(held(entry)) and _read(entry):
                os.utime(entry)
                return entry, record
        return None

    @contextmanager
    def turn_to_build(self, key: str, stop: Stop, waiting: Waiting) -> Iterator[None]:
        """One process at a time builds an entry. The others then find it."""
        lock = self.folder() / f"lock-{key}"
        with ExitStack() as delay:
            delayed = False
            while True:
                lock.mkdir(exist_ok=True)
                with held(lock, alone=True) as mine:
                    if mine:
                        delay.close()
                        try:
                            yield
                        finally:
                            remove(lock)
                        return
                if not delayed:
                    delayed = True
                    delay.enter_context(waiting())
                stop.sleep(0.05)

    @contextmanager
    def draft(self, key: str) -> Iterator[Path]:
        """A new entry. It goes at the end unless it has been published."""
        with new_held_folder(self.folder(), f"{key}-") as entry:
            try:
                yield entry
            finally:
                if not _read(entry):
                    remove(entry)

    def trim(self) -> None:
        """Remove what a kill left, and the entries that were used longest ago, down to the limits."""
        used: dict[Path, float] = {}
        for entry in self.folder().iterdir():
            with suppress(FileNotFoundError):
                used[entry] = entry.stat().st_mtime
        room, places = self.share * limit(), self.most_entries
        for entry in sorted(used, key=lambda entry: -used[entry]):
            record = _read(entry)
            if record and record.size <= room and places:
                room, places = room - record.size, places - 1
            else:
                discard(entry, unless_published=not record)


ENVIRONMENTS = Store("environments", 300)
TOOLCHAINS = Store("toolchains", 40)
RUNS = Store("results", 1000, share=0.05)


def publish(entry: Path, record: Record) -> None:
    write_atomic(entry / _RECORD, msgspec.json.encode(record))


def discard(entry: Path, *, unless_published: bool = False) -> bool:
    """False if it is in use."""
    with held(entry, alone=True) as unused:
        if unused and not (unless_published and _read(entry)):
            (entry / _RECORD).unlink(missing_ok=True)
            remove(entry)
        return unused


def _read(entry: Path) -> Record | None:
    try:
        return msgspec.json.decode((entry / _RECORD).read_bytes(), type=Record)
    except (OSError, msgspec.DecodeError):
        return None
