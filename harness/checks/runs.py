"""Runs of a phase on other files than the work's. They are kept, so that the start costs one run."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from harness.checks.model import Check
from harness.checks.running import Observed, open_runner
from harness.environment.environment import Environment
from harness.system.files import cache_root
from harness.system.git.sources import Source
from harness.system.threads import Stop

_KEPT_BYTES = 200 * 1024**2
_KEPT_RUNS = 5000


@dataclass(frozen=True)
class ExtraRuns:
    """Test runners go on past failures in these."""

    environment: Environment
    overlay: Path | None = None
    hooks: bool = True

    def run(
        self, source: Source, checks: Sequence[Check], length: int, stop: Stop, *, keep_failure: bool = True
    ) -> list[Observed]:
        """The first `length` of the checks, from an earlier run if there was one."""
        path = cache_root() / "tests" / self._key(source, checks)
        with self._locked(path, stop) as file:
            outdated = self.environment.fresh and os.fstat(file.fileno()).st_mtime < self.environment.started
            with suppress(msgspec.DecodeError):  # it is empty, or its writer was killed
                found = msgspec.msgpack.decode(file.read(), type=list[Observed])
                if len(found) >= length and not outdated:
                    return found[:length]
            found = self._observe(source, checks[:length], stop)
            if all(result.ran and (keep_failure or result.verdict != "FAIL") for result, _ in found):
                file.truncate(0)
                file.write(msgspec.msgpack.encode(found))
        _prune(path.parent)
        return found

    def _observe(self, source: Source, checks: Sequence[Check], stop: Stop) -> list[Observed]:
        with open_runner(
            self.environment, source, stop, self.overlay, hooks=self.hooks, go_on=True
        ) as runner:
            found = list(runner.observe(checks, "", stop))
        return self._observe(source, checks, stop) if runner.view.try_again.is_set() else found

    def _key(self, source: Source, checks: Sequence[Check]) -> str:
        """Phases with the same checks share a run, wherever those stand and whichever gates they serve."""
        plain = [replace(check, line=min(check.line, 1), gates=(), comment="") for check in checks]
        facts = (self.environment.key(source), self.environment.settings.timeout, self.hooks, plain)
        digest = hashlib.sha256(_own_code() + ascii(facts).encode())
        if self.overlay:
            for file in filter(Path.is_file, sorted(self.overlay.rglob("*"))):
                digest.update(ascii((file.relative_to(self.overlay), file.read_bytes())).encode())
        return digest.hexdigest()[:40]

    @contextmanager
    def _locked(self, path: Path, stop: Stop) -> Iterator[IO[bytes]]:
        """Trials that need the same run wait for the first."""
        with _open(path) as file:
            if not _lock(file):
                with self.environment.waiting():
                    while not _lock(file):
                        stop.sleep(0.05)
            file.seek(0)
            yield file


def _open(path: Path) -> IO[bytes]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+b")
    except OSError:  # without a cache, nothing is kept
        return tempfile.TemporaryFile()


def _lock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _prune(folder: Path) -> None:
    with suppress(OSError):
        files = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)
        for number, size in enumerate(accumulate(entry.stat().st_size for entry in files)):
            if number >= _KEPT_RUNS or (number and size > _KEPT_BYTES):
                Path(files[number].path).unlink()


@cache
def _own_code() -> bytes:
    """Another release may name or judge tests differently."""
    files = sorted(
        file for file in Path(__file__).parent.parent.rglob("*.*") if "__pycache__" not in file.parts
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
