"""Scoring a commit with a problem's hidden checks. It needs no live trial, so it can be done again later."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from msgspec.structs import replace

from harness.change import hidden
from harness.change.change import Change
from harness.checks.calls import Calls, calls_of
from harness.checks.checkout import Observed
from harness.checks.project_files import ProjectFiles
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.problems.instance import Instance
from harness.problems.model import Problem, ProblemFiles
from harness.system.git.edits import Edits
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.verify.results import PhaseResult
from harness.verify.verdicts import with_checks
from harness.verify.verifier import PhaseRun, Task, Verifier


def grade(
    problem: Problem,
    files: ProblemFiles,
    commit: Source,
    environment: Environment,
    stop: Stop,
    only: Collection[str] | None = None,
) -> tuple[PhaseResult, ...]:
    """The results of the hidden phases, or of those that `only` names."""
    phases = [phase for phase in problem.hidden if only is None or phase.name in only]
    if not phases:
        return ()
    with files.open_hidden() as overlay:
        runner = Runner(environment, overlay, always_hooks=True)
        if problem.instance:
            return tuple(_by_the_lists(problem.instance, files, commit, phases, runner, stop))
        start = Source(Git(files.start), problem.commit)
        grader = _Grader(problem, files, start, ProjectFiles(start, overlay), runner)
        return tuple(grader.results(commit, phases, stop))


def _by_the_lists(
    instance: Instance, files: ProblemFiles, work: Source, phases: Sequence[Phase], runner: Runner, stop: Stop
) -> Iterator[PhaseResult]:
    """By SWE-bench's rule, test files other than the hidden ones keep the agent's edits."""
    gone: Edits = {path: None for path, file in files.hidden().items() if not file}
    with work.edited(gone) as code:
        runs = Verifier(runner).run(code, [Task(phase) for phase in phases], stop)
    for phase, run in zip(phases, runs, strict=True):
        placed = zip(run.result.checks, run.seen, strict=True)
        checks = [instance.judged(Observed(check, seen.report)) for check, seen in placed]
        yield with_checks(phase, run.result, checks)


@dataclass(frozen=True)
class _Grader:
    problem: Problem
    files: ProblemFiles
    start: Source
    with_hidden_files: ProjectFiles
    runner: Runner

    def results(self, work: Source, phases: Sequence[Phase], stop: Stop) -> list[PhaseResult]:
        with self._code_of(work) as code:
            runs = Verifier(self.runner).run(code, [Task(phase) for phase in phases], stop)
            return [self._in_full(code, phase, run, stop) for phase, run in zip(phases, runs, strict=True)]

    def _code_of(self, work: Source) -> AbstractContextManager[Source]:
        calls = Calls()
        for phase in self.problem.hidden:
            for check in phase.checks:
                calls.add(calls_of(check.command, self.with_hidden_files))
        return hidden.code_of(Change(self.start, work, self.problem.may_change), calls, self.files.hidden())

    def _in_full(self, code: Source, phase: Phase, run: PhaseRun, stop: Stop) -> PhaseResult:
        """Fails a check that leaves out a test which runs on the reference, or else on the start."""
        wanted = [index for index, seen in enumerate(run.seen) if seen.has_passed and self._has_runner(seen)]
        if not wanted:
            return run.result
        checks = list(run.result.checks)
        with (
            self.files.open_reference(self.problem) as reference,
            self._code_of(reference or self.start) as known,
        ):
            if known.tree == code.tree:
                return run.result
            expected = self.runner.kept(known, phase.checks, stop)
            for index in wanted:
                if reason := hidden.missing_tests(Change(known, code), expected[index], run.seen[index]):
                    checks[index] = replace(checks[index], verdict="FAIL", reason=reason)
        return with_checks(phase, run.result, checks)

    def _has_runner(self, seen: Observed) -> bool:
        """Or should have: a recipe that the start lacks is the agent's own."""
        calls = calls_of(seen.result.command, self.with_hidden_files)
        return bool(seen.report.counts or calls.runners or calls.lacks_recipe)
