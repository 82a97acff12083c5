"""Validating problems: the reference must pass, and the untouched start must fail."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from harness.app.runs import warn
from harness.bench.environments import Environments
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.suite import find_problems, private_paths, stray_notes
from harness.problems.validate import fault_of
from harness.project.project import Project
from harness.system.threads import Stop, cores, side_by_side


class Validity(Struct, frozen=True):
    name: str
    valid: bool
    reason: str | None = None


def validate(
    user: Project, paths: Sequence[Path], jobs: int | None, tell: Callable[[Validity], None], *, fresh: bool
) -> list[Validity]:
    """`tell` hears of each problem as soon as it is known."""
    folders, strays = find_problems(paths)
    warn(stray_notes(strays))
    found: dict[str, Validity] = {}
    problems = []

    def note(name: str, reason: str | None) -> None:
        found[name] = Validity(name, reason is None, reason)
        tell(found[name])

    for folder in folders:
        try:
            problems.append(ProblemFolder.at(folder, user, paths))
        except HarnessError as error:
            note(folder.name, str(error))
    warn([warning for problem in problems for warning in problem.warnings()])
    environments = Environments.of(user, private_paths(paths, problems), time.time() if fresh else None)

    def work(problem: ProblemFolder, stop: Stop) -> None:
        environment = environments.for_problem(problem.project.settings, problem.project.root)
        fault = fault_of(problem, environment, stop)
        note(problem.name, fault.reason if fault else None)

    side_by_side(work, problems, jobs or cores())
    return [found[folder.name] for folder in folders]
