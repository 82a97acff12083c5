"""Scoring a commit with a problem's hidden checks. It needs no live trial, so it can be done again later."""

from collections.abc import Collection

from harness.environment.environment import Environment
from harness.problems.model import Problem, ProblemFiles
from harness.system.sources import CommitSource
from harness.system.threads import Stop
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier


def grade(
    problem: Problem,
    files: ProblemFiles,
    commit: CommitSource,
    environment: Environment,
    stop: Stop,
    only: Collection[str] | None = None,
    *,
    guarded: bool = True,
) -> tuple[PhaseResult, ...]:
    """The results of the hidden phases, or of those that `only` names."""
    tasks = [Task(phase) for phase in problem.hidden if only is None or phase.name in only]
    with files.open_hidden() as overlay:
        return tuple(Verifier(environment, overlay, watch=guarded).verify(commit, tasks, stop))
