"""What a challenge found."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from harness.change.mutants.schedule import Probe, catchers
from harness.change.mutants.search import Attempt, Fate


class MutantResult(Struct, frozen=True):
    id: int
    file: str
    line: int
    operator: str
    diff: str
    fate: Fate
    limit: Literal["time", "memory"] | None  # it was caught only by running into this limit
    gates: tuple[str, ...]  # those that were seen to catch it
    checks: tuple[str, ...]  # file and line of the same
    missed_by_tests: bool | None  # a check caught it and the Builder's tests did not; None: they did not run


class GateCatches(Struct, frozen=True):
    id: str
    title: str
    checked: bool
    vacuous: bool
    caught: tuple[int, ...]  # ids of mutants


class Challenge(Struct, frozen=True):
    commit: str | None
    sandbox: str
    gates: tuple[GateCatches, ...]
    results: tuple[MutantResult, ...]
    full: bool  # every check ran on every mutant; otherwise a gate's catches are a lower bound
    candidates: int | None  # the edits that the sample was drawn from, if it is one
    seed: int
    jobs: int
    seconds: float
    warnings: tuple[str, ...]
    unreadable: tuple[str, ...] = ()  # source files that could not be mutated

    def with_fate(self, fate: Fate) -> list[MutantResult]:
        return [result for result in self.results if result.fate == fate]

    @property
    def mutants(self) -> int:
        """Those that count."""
        return len(self.results) - len(self.with_fate("undecided"))

    @property
    def score(self) -> float | None:
        """The percentage caught. There is none if it would speak for code that was never tried."""
        if self.unreadable or not self.mutants:
            return None
        return 100 * len(self.with_fate("caught")) / self.mutants

    @property
    def vacuous(self) -> list[str]:
        return [gate.id for gate in self.gates if gate.vacuous]

    @property
    def idle(self) -> list[str]:
        """Gates whose checks were tried on every mutant and caught none."""
        return [gate.id for gate in self.gates if gate.checked and not gate.caught and self.mutants]

    def reaches(self, min_score: float | None) -> bool:
        return not min_score or (self.score is not None and self.score >= min_score)

    def exit_status(self, min_score: float | None) -> int:
        if self.vacuous or not self.reaches(min_score):
            return 1
        return 0 if all(gate.checked for gate in self.gates) else 3


def describe(attempts: Sequence[Attempt], probes: Sequence[Probe], prefix: str) -> tuple[MutantResult, ...]:
    """In the order of the source. `prefix` leads from the project's root to the workspace."""
    suites = [probe for probe in probes if probe.suite]
    ordered = sorted(attempts, key=lambda attempt: (attempt.mutant.file.path, attempt.mutant.mutation))
    return tuple(_result(number, attempt, suites, prefix) for number, attempt in enumerate(ordered, 1))


def _result(number: int, attempt: Attempt, suites: Sequence[Probe], prefix: str) -> MutantResult:
    mutant, caught = attempt.mutant, catchers(attempt.reactions)
    return MutantResult(
        id=number,
        file=prefix + mutant.file.path,
        line=mutant.line,
        operator=mutant.mutation.operator,
        diff=mutant.diff(prefix),
        fate=attempt.fate,
        limit=_limit(attempt),
        gates=tuple(sorted(attempt.gates)),
        checks=tuple(probe.place for probe in caught),
        missed_by_tests=_missed_by(suites, attempt),
    )


def _limit(attempt: Attempt) -> Literal["time", "memory"] | None:
    ways = {attempt.reactions[probe] for probe in catchers(attempt.reactions)}
    if not ways or "failed" in ways:
        return None
    if "memory" in ways:
        return "memory"
    return "time"


def _missed_by(suites: Sequence[Probe], attempt: Attempt) -> bool | None:
    caught = catchers(attempt.reactions)
    if not caught or any(probe.suite for probe in caught):
        return False
    if suites and all(attempt.reactions.get(probe) == "held" for probe in suites):
        return True
    return None
