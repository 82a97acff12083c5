"""Running the checks on mutants until each is known to be caught or to survive."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.change.mutants.runner import Changes, MutantRunner, RunnerPool, Target, changing
from harness.change.mutants.sample import Mutant
from harness.change.mutants.schedule import Batch, Probe, Ranking, Reactions, catchers
from harness.change.mutants.source_files import SourceFile
from harness.system.threads import Stop

Fate = Literal["caught", "survived", "undecided"]


@dataclass
class Attempt:
    mutant: Mutant
    reactions: Reactions = field(default_factory=dict)
    complete: bool = False  # every check held on it

    @property
    def fate(self) -> Fate:
        return "caught" if catchers(self.reactions) else "survived" if self.complete else "undecided"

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
            reactions = self._run(runner, {file.path: file.language.poison}, self.batches, halt, full=False)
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
        place = found.mutant.file.path, found.mutant.edit.scope
        batches = self._ranking.arrange(place, [batch.narrowed(wanted) for batch in self.batches])
        reactions = self._run(runner, found.mutant.changes, batches, stop, full=full)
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
        self, runner: MutantRunner, changes: Changes, batches: Sequence[Batch], stop: Stop, *, full: bool
    ) -> Reactions:
        if not self.rebuild:
            return runner.run(changes, batches, stop, full=full)
        with self.target.runner(stop, changing(changes)) as own:
            # A failed `setup` is no check's catch: the mutant does not build, or the network is down.
            return {} if own.view.broken else own.run({}, batches, stop, full=full)
