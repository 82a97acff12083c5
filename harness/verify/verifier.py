"""Cold verification of whole phases."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.change.base import Base
from harness.checks.checkout import Observed
from harness.checks.model import Check
from harness.checks.results import CheckOrigin, CheckResult
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.system.threads import Stop, cores, side_by_side
from harness.verify.agent_checks import AgentChecks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import decide

# The last word on a phase's checks, once they have run on a source.
Review = Callable[[Source, Sequence[Check], Sequence[Observed], Stop], list[CheckResult]]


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
        told = self._teller(phase, written.path, written.origin)
        run = self._runner.run(source, written.checks, stop, told=told)
        return _placed((each.result for each in run.seen), written.path, written.origin)

    @property
    def _jobs(self) -> int:
        if self.environment.shares_network:
            return 1
        return self.jobs or cores()

    @property
    def _runner(self) -> Runner:
        return Runner(self.environment, self.overlay, always_hooks=self.review is not None)

    def _teller(self, phase: str, path: str, origin: CheckOrigin = "plan") -> Callable[[CheckResult], None]:
        return lambda result: self.progress(phase, *_placed([result], path, origin))

    def _at_start(self, phase: Phase, stop: Stop) -> PhaseResult:
        assert self.base
        checks = phase.checks
        seen = self._runner.kept(self.base.source, checks, stop) if checks else []
        results = [  # the run may have been made for another phase with the same checks
            replace(each.result, gates=check.gates, path=check.drafted_in or phase.path, line=check.line)
            for each, check in zip(seen, checks, strict=True)
        ]
        return decide(phase, results)

    def _guarded(
        self, source: Source, checks: Sequence[Check], seen: Sequence[Observed], stop: Stop
    ) -> list[CheckResult]:
        if self.review:
            return self.review(source, checks, seen, stop)
        if not (self.base and self._runner.hooks) or self.base.source.tree == source.tree:
            return [each.result for each in seen]
        from harness.change.guard import Guard

        return Guard(self._runner, self.base, source, checks, seen).results(stop)

    def _phase(self, source: Source, task: Task, stop: Stop) -> PhaseResult:
        phase, started = task.phase, time.monotonic()
        jobs = (self.jobs or cores()) if phase.parallel else 1
        run = self._runner.run(
            source, phase.checks, stop, jobs=jobs, told=self._teller(phase.name, phase.path)
        )
        results = _placed(self._guarded(source, phase.checks, run.seen, stop), phase.path)
        for written in task.agent_checks:
            results += self.run_agent_checks(source, phase.name, written, stop)
        warnings = [
            f"{phase.path}:{note.line}: {note.message}" for note in phase.notes if note.level == "warning"
        ]
        result = decide(phase, results, warnings + run.warnings, round(time.monotonic() - started, 3))
        if changed := result.changed_tests:
            from harness.change import messages

            return replace(result, warnings=(*result.warnings, *messages.warnings(changed)))
        return result


def _placed(results: Iterable[CheckResult], path: str, origin: CheckOrigin = "plan") -> list[CheckResult]:
    """With the file in which their checks are written."""
    return [replace(result, path=result.path or path, origin=origin) for result in results]
