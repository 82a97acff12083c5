"""Cold verification of whole phases."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from harness.change.rules import Terms
from harness.checks.checkout import Observed, Told
from harness.checks.results import CheckOrigin, CheckResult
from harness.checks.runner import GO_ON, Runner
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.system.threads import Stop, cores, side_by_side
from harness.verify.agent_checks import AgentChecks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import decide, with_findings

if TYPE_CHECKING:
    from harness.change.questions import Answers


class Task(NamedTuple):
    phase: Phase
    agent_checks: Sequence[AgentChecks] = ()


class PhaseRun(NamedTuple):
    """A phase by its own checks alone."""

    result: PhaseResult
    seen: Sequence[Observed]  # for each check of the plan


@dataclass(frozen=True)
class Verifier:
    runner: Runner
    terms: Terms | None = None  # without them, a phase's own checks are all that counts
    jobs: int | None = None
    progress: Callable[[str, CheckResult], None] = lambda phase, result: None
    keeps_runs: bool = False  # the source may be the base of a later verification

    def verify(self, source: Source, tasks: Sequence[Task], stop: Stop | None = None) -> list[PhaseResult]:
        """Run each phase in a checkout of its own, and then ask what the work has changed."""
        runs = self.run(source, tasks, stop)
        terms = self.terms
        if not (tasks and terms and (terms.base or terms.checks)):
            return [run.result for run in runs]
        from harness.change.questions import GatesRun, examine

        gates = [GatesRun(task.phase.checks, run.seen) for task, run in zip(tasks, runs, strict=True)]
        answers = examine(source, terms, self.runner, stop, gates)
        return with_answers([task.phase for task in tasks], [run.result for run in runs], answers)

    def run(self, source: Source, tasks: Sequence[Task], stop: Stop | None = None) -> list[PhaseRun]:
        return side_by_side(lambda task, halt: self._phase(source, task, halt), tasks, self._jobs, stop)

    def at_start(self, phases: Sequence[Phase], stop: Stop | None = None) -> list[PhaseResult]:
        """What the plans' checks give on the base. It is the run that later questions use."""
        return side_by_side(self._at_start, phases, self._jobs, stop)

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
        run = self.runner.run(source, written.checks, stop, told=told)
        return _placed((each.result for each in run.seen), written.path, written.origin)

    @property
    def _jobs(self) -> int:
        if self.runner.environment.takes_turns:
            return 1
        return self.jobs or cores()

    def _teller(self, phase: str, path: str, origin: CheckOrigin = "plan") -> Told:
        return lambda result: self.progress(phase, *_placed([result], path, origin))

    def _at_start(self, phase: Phase, stop: Stop) -> PhaseResult:
        assert self.terms and self.terms.base
        checks = phase.checks
        seen = self.runner.kept(self.terms.base, checks, stop) if checks else []
        results = [  # the run may have been made for another phase with the same checks
            replace(each.result, gates=check.gates, path=check.drafted_in or phase.path, line=check.line)
            for each, check in zip(seen, checks, strict=True)
        ]
        return decide(phase, results)

    def _phase(self, source: Source, task: Task, stop: Stop) -> PhaseRun:
        phase, started = task.phase, time.monotonic()
        jobs = 1
        if phase.parallel:
            jobs = self.jobs or cores()
        told = self._teller(phase.name, phase.path)
        run = self.runner.run(source, phase.checks, stop, jobs=jobs, told=told)
        if self.keeps_runs and not any(each.report.failed or each.report.unfinished for each in run.seen):
            self.runner.keep(source, phase.checks, run.seen, GO_ON)  # nothing stopped it, so it went on
        results = _placed((each.result for each in run.seen), phase.path)
        for written in task.agent_checks:
            results += self.run_agent_checks(source, phase.name, written, stop)
        warnings = [
            f"{phase.path}:{note.line}: {note.message}" for note in phase.notes if note.level == "warning"
        ]
        seconds = round(time.monotonic() - started, 3)
        return PhaseRun(decide(phase, results, warnings + run.warnings, seconds), run.seen)


def with_answers(
    phases: Sequence[Phase], results: Sequence[PhaseResult], answers: "Answers"
) -> list[PhaseResult]:
    """Each phase takes the findings of its checks. The last takes the rest, and the written `checks`."""
    of_gates = {check.command for phase in phases for check in phase.checks}
    decided = []
    for phase, result in zip(phases, results, strict=True):
        commands: set[str | None] = {check.command for check in phase.checks}
        if phase is phases[-1]:
            commands |= {finding.check for finding in answers.findings} - of_gates
            passed = (check for check in answers.checks if check.verdict == "PASS")
            result = replace(
                result,
                checks=(*result.checks, *passed),
                warnings=tuple(dict.fromkeys([*result.warnings, *answers.warnings])),
                unmeasured=tuple(answers.unmeasured),
            )
        findings = [finding for finding in answers.findings if finding.check in commands]
        decided.append(replace(with_findings(phase, result, findings), proof=answers.proof))
    return decided


def _placed(results: Iterable[CheckResult], path: str, origin: CheckOrigin = "plan") -> list[CheckResult]:
    """With the file in which their checks are written."""
    return [replace(result, path=result.path or path, origin=origin) for result in results]
