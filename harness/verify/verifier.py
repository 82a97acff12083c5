"""Cold verification of whole phases."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from harness.change.base import Base
from harness.checks.results import CheckResult
from harness.checks.running import CheckRunner, Observed, open_runner
from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.system.threads import Stop, cores, side_by_side
from harness.verify.agent_checks import AgentChecks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import decide

if TYPE_CHECKING:
    from harness.checks.runs import ExtraRuns


# The last word on a phase's checks, once they have run on a source.
Review = Callable[[Source, Phase, Sequence[Observed], Stop], list[CheckResult]]
_NO_CONNECTION = (
    "Network is unreachable|Temporary failure in name resolution|Name or service not known"
    "|Could not resolve host|Failed to connect|Couldn't connect|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
    "|ECONNREFUSED|Connection refused"
)


class Task(NamedTuple):
    phase: Phase
    agent_checks: Sequence[AgentChecks] = ()


@dataclass(frozen=True)
class Verifier:
    environment: Environment
    overlay: Path | None = None
    jobs: int | None = None
    progress: Callable[[str, CheckResult], None] = lambda phase, result: None
    base: Base | None = None
    watch: bool = True  # ask test runners for a result for each test; runs of format 1 did not
    review: Review | None = None  # in place of the guard

    def at_start(self, phases: Sequence[Phase], stop: Stop | None = None) -> list[PhaseResult]:
        """What the plans' checks give on the base. It is the run that the guard keeps."""
        return side_by_side(self._at_start, phases, self._jobs, stop)

    def verify(self, source: Source, tasks: Sequence[Task], stop: Stop | None = None) -> list[PhaseResult]:
        """Each phase in a checkout of its own, side by side."""
        return side_by_side(lambda task, halt: self._phase(source, task, halt), tasks, self._jobs, stop)

    def run_agent_checks(
        self, source: Source, phase: str, written: AgentChecks, stop: Stop
    ) -> list[CheckResult]:
        """Run an agent's checks in a checkout of their own, where they cannot help a plan's check to pass."""
        results = [
            CheckResult(
                "", (), "readable checks", "FAIL", note.message, written.path, note.line, written.origin
            )
            for note in written.notes
            if note.level == "error"
        ]
        if results or not written.checks:
            return results
        with self._runner(source, stop) as runner:
            seen = self._told(phase, runner.observe(written.checks, written.path, stop, written.origin))
        if runner.view.try_again.is_set():
            return self.run_agent_checks(source, phase, written, stop)
        return [each.result for each in seen]

    @property
    def _jobs(self) -> int:
        return 1 if self.environment.shares_network else self.jobs or cores()

    @property
    def _hooks(self) -> bool:
        return self.watch and (self.environment.settings.tests != "off" or self.review is not None)

    def _runner(self, source: Source, stop: Stop) -> AbstractContextManager[CheckRunner]:
        return open_runner(self.environment, source, stop, self.overlay, hooks=self._hooks)

    def _extra_runs(self) -> "ExtraRuns":
        from harness.checks.runs import ExtraRuns

        return ExtraRuns(self.environment, self.overlay, self._hooks)

    def _at_start(self, phase: Phase, stop: Stop) -> PhaseResult:
        assert self.base
        checks = phase.checks
        seen = self._extra_runs().run(self.base.source, checks, len(checks), stop) if checks else []
        results = [  # the run may have been made for another phase with the same checks
            replace(each.result, gates=check.gates, path=check.drafted_in or phase.path, line=check.line)
            for each, check in zip(seen, checks, strict=True)
        ]
        return decide(phase, results)

    def _guarded(
        self, source: Source, phase: Phase, seen: Sequence[Observed], stop: Stop
    ) -> list[CheckResult]:
        if self.review:
            return self.review(source, phase, seen, stop)
        if not (self.base and self._hooks) or self.base.source.tree == source.tree:
            return [each.result for each in seen]
        from harness.change.guard import Guard

        return Guard(self._extra_runs(), self.base, source, phase, seen).results(stop)

    def _phase(self, source: Source, task: Task, stop: Stop) -> PhaseResult:
        phase = task.phase
        with self._runner(source, stop) as runner:
            started = time.monotonic()
            if phase.parallel and not runner.view.broken and not self._serves(phase):
                seen = self._in_parallel(runner, phase, stop)
            else:
                seen = self._told(phase.name, runner.observe(phase.checks, phase.path, stop))
        if runner.view.try_again.is_set():
            return self._phase(source, task, stop)
        results = self._guarded(source, phase, seen, stop)
        for written in task.agent_checks:
            results += self.run_agent_checks(source, phase.name, written, stop)
        warnings = [
            f"{phase.path}:{note.line}: {note.message}" for note in phase.notes if note.level == "warning"
        ]
        warnings += runner.view.warnings
        failed = (result.stdout + result.stderr for result in results if result.verdict == "FAIL")
        if not self.environment.shares_network and any(re.search(_NO_CONNECTION, text) for text in failed):
            warnings.append(
                "a check could not connect; if it needs the network, set `network: true` in harness.yaml"
            )
        result = decide(phase, results, warnings, round(time.monotonic() - started, 3))
        if changed := result.changed_tests:
            from harness.change import messages

            return replace(result, warnings=(*result.warnings, *messages.warnings(changed)))
        return result

    def _serves(self, phase: Phase) -> bool:
        """A server that one shell starts cannot be reached from another's sandbox."""
        starts = (
            check.stateful and re.search(r"(?<![&>])&(?![&>])", check.command) for check in phase.checks
        )
        return bool(self.environment.settings.services) or any(starts)

    def _told(self, phase: str, observed: Iterator[Observed]) -> list[Observed]:
        found = []
        for seen in observed:
            self.progress(phase, seen.result)
            found.append(seen)
        return found

    def _in_parallel(self, runner: CheckRunner, phase: Phase, stop: Stop) -> list[Observed]:
        """Every shell runs the lines that change it; each other check goes to the first that is free."""
        results: dict[int, Observed] = {}
        owners: dict[int, int] = {}

        def work(worker: int, halt: Stop) -> None:
            with runner.shell(halt) as shell:
                for index, check in enumerate(phase.checks):
                    mine = owners.setdefault(index, worker) == worker
                    if mine or check.stateful:
                        seen = runner.examine(check, shell.run(runner.command(check)), phase.path)
                        if results.setdefault(index, seen) is not seen and seen.result.verdict == "FAIL":
                            results[index] = seen
                        if mine:
                            self.progress(phase.name, seen.result)

        jobs = self.jobs or cores()
        side_by_side(work, range(jobs), jobs, stop)
        return [results[index] for index in range(len(phase.checks))]
