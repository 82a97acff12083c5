"""Scoring a commit with a problem's hidden checks. It needs no live trial, so it can be done again later."""

from collections.abc import Collection

from harness.change.hidden import HiddenTests
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.problems.model import Problem, ProblemFiles
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier


def grade(
    problem: Problem,
    files: ProblemFiles,
    commit: Source,
    environment: Environment,
    stop: Stop,
    only: Collection[str] | None = None,
) -> tuple[PhaseResult, ...]:
    """The results of the hidden phases, or of those that `only` names."""
    tasks = [Task(phase) for phase in problem.hidden if only is None or phase.name in only]
    if not tasks:
        return ()
    with files.open_hidden() as overlay:
        hidden = HiddenTests(
            Runner(environment, overlay, always_hooks=True),
            Source(Git(files.start), problem.commit),
            [check for phase in problem.hidden for check in phase.checks],
            lambda: files.open_reference(problem),
            deleted=[path for path, file in files.hidden().items() if not file],
            may_change=[path for phase in problem.phases for path in phase.may_change],
        )
        with hidden.code_of(commit) as code:
            return tuple(Verifier(environment, overlay, review=hidden.review).verify(code, tasks, stop))
