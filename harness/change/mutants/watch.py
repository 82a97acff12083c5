"""A shell whose checks are ended when they use far more than they did on the clean workspace.

Processor time tells a loop from a busy machine, which the clock cannot.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from harness.environment.view import View, ViewShell
from harness.system.shell import Command, CommandResult
from harness.system.threads import Stop

_LOOK_SECONDS = 0.09  # the shell wakes ten times a second
_MEGABYTE = 1024**2

Excess = Literal["time", "memory"]


class Resources(NamedTuple):
    seconds: float = 0.0
    cpu: float = 0.0
    memory: float = 0.0  # resident bytes
    processes: float = 0.0

    def allowance(self) -> "Resources":
        """What a mutant may use, where the clean workspace used this."""
        return Resources(
            10 * self.seconds + 3,
            5 * self.cpu + 0.5,
            2 * self.memory + 512 * _MEGABYTE,
            2 * self.processes + 100,
        )

    def peak(self, other: "Resources") -> "Resources":
        return Resources(*map(max, self, other))


UNLIMITED = Resources(math.inf, math.inf, math.inf, math.inf)


class Overrun(Exception):
    """The shell cannot be used after this."""

    def __init__(self, excess: Excess) -> None:
        self.excess: Excess = excess


class _Hook(Stop):
    """A shell looks at its stop flag while it waits, which saves a thread for watching it."""

    def __init__(self, parent: Stop, look: Callable[[], None]) -> None:
        super().__init__(parent)
        self._look = look

    def check(self) -> None:
        super().check()
        self._look()


class WatchedShell(ViewShell):
    def __init__(self, view: View, stop: Stop, writable: Sequence[Path]) -> None:
        super().__init__(view, _Hook(stop, self._look), writable)
        self._limit, self._peak = UNLIMITED, Resources()
        self._cpu_before: float | None = None
        self._next_look = time.monotonic() + _LOOK_SECONDS

    def within(self, command: Command, limit: Resources) -> CommandResult:
        """Raises Overrun. Processor time counts from the first look, so a quick check pays for none."""
        self._limit, self._cpu_before = limit, None
        return self.run(command._replace(timeout=min(command.timeout, limit.seconds)))

    def measure(self, command: Command) -> tuple[CommandResult, Resources]:
        self._peak = before = self._usage()
        outcome = self.within(command, UNLIMITED)
        peak = self._peak.peak(self._usage())
        return outcome, peak._replace(seconds=outcome.seconds, cpu=peak.cpu - before.cpu)

    def _look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        now = self._usage()
        self._next_look = time.monotonic() + _LOOK_SECONDS
        self._peak = self._peak.peak(now)
        if self._cpu_before is None:
            self._cpu_before = now.cpu
        if now.memory > self._limit.memory or now.processes > self._limit.processes:
            raise Overrun("memory")
        if now.cpu - self._cpu_before > self._limit.cpu:
            raise Overrun("time")

    def _usage(self) -> Resources:
        cpu, memory, family = 0.0, 0, self._family()
        for process in family:
            with suppress(psutil.Error):
                cpu += sum(process.cpu_times()[:4])  # with that of the children that it has waited for
                memory += process.memory_info().rss
        return Resources(0, cpu, memory, len(family))

    def _family(self) -> list[psutil.Process]:
        try:
            top = psutil.Process(self.pid)
            return [top, *top.children(recursive=True)]
        except psutil.Error:
            return []
