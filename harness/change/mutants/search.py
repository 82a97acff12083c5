"""Running the checks on mutants until each is known to be caught or to survive."""

import itertools
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.change.mutants.baseline import control_run, setup_reads_sources
from harness.change.mutants.faults import Mutant, SourceFile
from harness.change.mutants.runner import MutantRunner, RunnerPool, Target, changing
from harness.change.mutants.schedule import Batch, Probe, Ranking, Reactions, catchers
from harness.system.git.edits import Edits, File
from harness.system.threads import Stop

Fate = Literal["caught", "survived", "undecided"]


@dataclass
class Attempt:
    mutant: Mutant
    reactions: Reactions = field(default_factory=dict)
    complete: bool = False  # every check held on it

    @property
    def fate(self) -> Fate:
        if catchers(self.reactions):
            return "caught"
        if self.complete:
            return "survived"
        return "undecided"

    @property
    def gates(self) -> set[str]:
        return {gate for probe in catchers(self.reactions) for gate in probe.gates}


@dataclass
class MutantSearch:
    target: Target
    pool: RunnerPool
    batches: Sequence[Batch]
    rebuild: bool  # each mutant needs a checkout and a `setup` of its own
    full: bool = False
    _ranking: Ranking = field(default_factory=Ranking)

    @property
    def probes(self) -> list[Probe]:
        return [probe for batch in self.batches for probe in batch.probes if probe.trusted]

    def loaded(self, files: Sequence[SourceFile], stop: Stop) -> list[SourceFile]:
        """The files that some check depends on."""

        def noticed(runner: MutantRunner, file: SourceFile, halt: Stop) -> bool:
            reactions = self._run(
                runner, {file.path: File(file.language.poison)}, self.batches, halt, full=False
            )
            return any(reactions.get(probe) != "held" for probe in self.probes)

        return [file for file, used in zip(files, self.pool.map(noticed, files, stop), strict=True) if used]

    def attempt_all(
        self, mutants: Sequence[Mutant], stop: Stop, told: Callable[[Attempt], None]
    ) -> list[Attempt]:
        def attempt(runner: MutantRunner, mutant: Mutant, halt: Stop) -> Attempt:
            found = Attempt(mutant)
            self._try(runner, found, self.probes, halt, full=self.full)
            told(found)
            return found

        attempts = self.pool.map(attempt, mutants, stop)
        for found in attempts:
            if "slow" in found.reactions.values() and (self.full or found.fate != "caught"):
                self.pool.map(self._try_alone, [found], stop)
        return attempts

    def attempt_in_turns(
        self, mutants: Sequence[Mutant], is_wanted: Callable[[Mutant], bool], seconds: float, stop: Stop
    ) -> Iterator[Attempt]:
        """A few at a time, leaving out those that are no longer wanted. None starts after so many seconds."""
        deadline = time.monotonic() + seconds
        wanted = filter(is_wanted, mutants)
        while time.monotonic() < deadline:
            turn = list(itertools.islice(wanted, len(self.pool.runners)))
            if not turn:
                return
            yield from self.attempt_all(turn, stop, lambda attempt: None)

    def try_idle_gates(self, attempts: Sequence[Attempt], stop: Stop, told: Callable[[], None]) -> None:
        """A gate may have caught nothing only because others came first. Try it until it catches one."""
        idle = {gate for probe in self.probes for gate in probe.gates}
        idle -= {gate for found in attempts for gate in found.gates}

        def attempt(runner: MutantRunner, found: Attempt, halt: Stop) -> None:
            wanted = [p for p in self.probes if not p.gates.isdisjoint(idle) and p not in found.reactions]
            if wanted:
                self._try(runner, found, wanted, halt, full=True)
                idle.difference_update(found.gates)
            told()

        # Those that run away come last, as they cost most.
        caught = (found for found in attempts if found.fate == "caught")
        self.pool.map(
            attempt, sorted(caught, key=lambda found: "failed" not in found.reactions.values()), stop
        )

    def _try(
        self, runner: MutantRunner, found: Attempt, wanted: Collection[Probe], stop: Stop, *, full: bool
    ) -> None:
        place = found.mutant.file.path, found.mutant.mutation.scope
        batches = self._ranking.arrange(place, [batch.narrowed(wanted) for batch in self.batches])
        reactions = self._run(runner, found.mutant.edits, batches, stop, full=full)
        self._ranking.learn(place, reactions)
        for probe, reaction in reactions.items():
            if found.reactions.get(probe, "slow") == "slow":
                found.reactions[probe] = reaction
        found.complete = all(found.reactions.get(probe) == "held" for probe in self.probes)

    def _try_alone(self, runner: MutantRunner, found: Attempt, stop: Stop) -> None:
        """A time-out by the clock counts only if it comes again, and the clean code is then quick."""
        unsettled = [probe for probe in self.probes if found.reactions.get(probe, "slow") == "slow"]
        self._try(runner, found, unsettled, stop, full=self.full)
        for probe in unsettled:
            if found.reactions.get(probe) == "slow" and self._is_quick(runner, probe, stop):
                found.reactions[probe] = "time"

    def _is_quick(self, runner: MutantRunner, probe: Probe, stop: Stop) -> bool:
        """Whether the clean code passes in a third of the time that the mutant had."""
        needed = [one for batch in self.batches for one in batch.narrowed([probe]).probes]
        calls = [runner.checkout.call(one.check) for one in needed]
        with runner.shell({}, stop) as shell:
            outcomes = [shell.run(call.command) for call in calls]
        limit = min(probe.usage.allowance().seconds, calls[-1].command.timeout)
        passed = runner.checkout.examine(calls[-1], outcomes[-1]).result.verdict != "FAIL"
        return passed and outcomes[-1].seconds < limit / 3

    def _run(
        self, runner: MutantRunner, edits: Edits, batches: Sequence[Batch], stop: Stop, *, full: bool
    ) -> Reactions:
        if not self.rebuild:
            return runner.run(edits, batches, stop, full=full)
        with self.target.runner(stop, changing(edits)) as own:
            # A failed `setup` is no check's catch: the mutant does not build, or the network is down.
            return {} if own.view.broken else own.run({}, batches, stop, full=full)


def prepare(
    target: Target,
    pool: RunnerPool,
    batches: Sequence[Batch],
    files: Sequence[SourceFile],
    stop: Stop,
    *,
    full: bool = False,
) -> MutantSearch:
    """A search that counts only what a fault causes, and whose faults reach the checks."""
    if not files:
        return MutantSearch(target, pool, batches, rebuild=False)
    batches = control_run(pool, batches, files, stop)
    return MutantSearch(target, pool, batches, setup_reads_sources(target, batches, files, stop), full)
