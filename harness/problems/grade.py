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
) -> tuple[PhaseResult, ...]:
    """The results of the hidden phases, or of those that `only` names."""
    tasks = [Task(phase) for phase in problem.hidden if only is None or phase.name in only]
    overlay = files.hidden_files if files.hidden_files.is_dir() else None
    return tuple(Verifier(environment, overlay).verify(commit, tasks, stop))
