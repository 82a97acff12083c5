"""What is kept of runs in the cache, so that a base costs one run however often it is compared with."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from time import time
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec.structs import replace

from harness.checks.checkout import Observed
from harness.checks.model import Check
from harness.environment import store
from harness.system.digests import digest_of
from harness.system.git.sources import Source
from harness.system.packed import read_files
from harness.system.threads import Stop

if TYPE_CHECKING:
    from harness.checks.runner import Runner

Value = TypeVar("Value")
_FILE = "results.msgpack"


def recall(key: str, kind: type[Value], since: float = 0) -> Value | None:
    """What was last remembered under a key, if the cache still has it in a form that can be read."""
    with ExitStack() as holds, suppress(OSError, msgspec.DecodeError):
        if found := store.RUNS.find(key, since, holds):
            return msgspec.msgpack.decode((found[0] / _FILE).read_bytes(), type=kind)
    return None


def remember(key: str, value: object) -> None:
    """Without a cache that can be written, nothing is kept."""
    data = msgspec.msgpack.encode(value)
    with suppress(OSError):
        earlier = list(store.RUNS.folder().glob(f"{key}-*"))
        with store.RUNS.draft(key) as entry:
            (entry / _FILE).write_bytes(data)
            store.publish(entry, store.Record(len(data), time()))
        for entry in earlier:
            store.discard(entry)
        store.RUNS.trim()


class KeptRun:
    """`manner` is whatever else tells this run from others of the same checks on the same source."""

    def __init__(self, runner: "Runner", source: Source, checks: Sequence[Check], manner: object) -> None:
        self._environment = environment = runner.environment
        # Phases with the same checks share a run, wherever those stand and whichever gates they serve.
        plain = [replace(check, line=min(check.line, 1), gates=(), comment="") for check in checks]
        # A commit's run serves long after the branches have moved on.
        timeless = dataclasses.replace(source, branches=False)
        self._key = digest_of(
            (_own_code(), environment.key(timeless), environment.settings.timeout),
            (runner.hooks, runner.overlay and read_files(runner.overlay), plain, manner),
        )

    def get(self, run: Callable[[], list[Observed]], stop: Stop) -> list[Observed]:
        """Trials that need the same run wait for the first."""
        with ExitStack() as turn:
            with suppress(OSError):  # without a cache, nothing is kept
                turn.enter_context(store.RUNS.turn_to_build(self._key, stop, self._environment.waiting))
            seen = self._find()
            if seen is None:
                seen = run()
                self.put(seen)
        return seen

    def put(self, seen: Sequence[Observed]) -> None:
        """A checkout that could not be prepared says nothing of the next one, so it is not kept."""
        if all(each.result.ran for each in seen):
            remember(self._key, seen)

    def _find(self) -> list[Observed] | None:
        since = self._environment.started if self._environment.fresh else 0
        return recall(self._key, list[Observed], since)


@cache
def _own_code() -> str:
    """Another release may name or judge tests differently."""
    files = sorted(file for file in Path(__file__).parent.rglob("*.*") if "__pycache__" not in file.parts)
    return digest_of([file.read_bytes() for file in files])
