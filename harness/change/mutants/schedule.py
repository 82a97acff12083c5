"""The checks as they are run on mutants, and the order that finds a catch soonest."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.change.mutants.watch import Resources
from harness.checks.calls import runs_tests
from harness.checks.model import Check

# "slow" is a time-out by the clock alone, for which a busy machine may be to blame.
Reaction = Literal["held", "failed", "time", "memory", "slow"]
CATCHES = ("failed", "time", "memory")

_QUICK_SECONDS = 1.0


@dataclass(eq=False)
class Probe:
    """A check, with what the clean run showed of it."""

    check: Check
    place: str  # file and line
    gates: set[str]  # as "parse/D2"; of several phases when they have the same check
    usage: Resources
    suite: bool  # it runs the Builder's own tests
    trusted: bool = True  # False: it also fails when nothing is wrong, so it catches nothing


Reactions = dict[Probe, Reaction]


@dataclass
class Batch:
    """Checks that share a shell and a state of the files."""

    ordered: list[Probe] = field(default_factory=list)  # they prepare something for those after them
    free: list[Probe] = field(default_factory=list)

    @property
    def probes(self) -> list[Probe]:
        return self.ordered + self.free

    def narrowed(self, wanted: Collection[Probe]) -> "Batch":
        """The least that has to run for these checks to run."""
        if free := [probe for probe in self.free if probe in wanted]:
            return Batch(self.ordered, free)
        last = max((index for index, probe in enumerate(self.ordered) if probe in wanted), default=-1)
        return Batch(self.ordered[: last + 1])


def runs_own_tests(check: Check, protected: Iterable[str]) -> bool:
    return runs_tests(check.command) and not any(path.strip("/") in check.command for path in protected)


def catchers(reactions: Mapping[Probe, Reaction]) -> list[Probe]:
    return [probe for probe, reaction in reactions.items() if reaction in CATCHES and probe.trusted]


class Ranking:
    """Learns which checks catch the mutants of each file and function."""

    def __init__(self) -> None:
        self._tries: Counter[tuple[Probe, tuple[str, ...]]] = Counter()
        self._catches: Counter[tuple[Probe, tuple[str, ...]]] = Counter()
        self._lock = threading.Lock()

    def learn(self, place: tuple[str, ...], reactions: Reactions) -> None:
        with self._lock:
            for probe, reaction in reactions.items():
                for depth in range(len(place) + 1):
                    self._tries[probe, place[:depth]] += 1
                    self._catches[probe, place[:depth]] += reaction in CATCHES

    def arrange(self, place: tuple[str, ...], batches: Sequence[Batch]) -> list[Batch]:
        """Most catches for the time first. Quick test suites lead, to show what they miss."""

        def rank(probe: Probe) -> tuple[bool, float]:
            chance = 0.5
            for depth in range(len(place) + 1):  # each estimate is the prior of the next, narrower one
                key = probe, place[:depth]
                chance = (self._catches[key] + 2 * chance) / (self._tries[key] + 2)
            leads = (
                probe.suite and probe.usage.cpu < _QUICK_SECONDS and probe.usage.seconds < 3 * _QUICK_SECONDS
            )
            return not leads, -chance / (probe.usage.seconds + 0.005)

        arranged = [Batch(batch.ordered, sorted(batch.free, key=rank)) for batch in batches if batch.probes]
        return sorted(arranged, key=lambda batch: min(map(rank, batch.probes)))
