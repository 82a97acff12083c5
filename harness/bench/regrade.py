"""Scoring a run's stored commits with today's hidden checks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.bench.environments import Environments
from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.checks.results import CheckResult
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.freeze import with_hidden_checks
from harness.problems.grade import grade
from harness.problems.model import ProblemFiles
from harness.problems.suite import find_problems, private_paths
from harness.project.project import Project
from harness.system.files import scratch
from harness.system.text import one_line
from harness.system.threads import Stop, side_by_side
from harness.trial.journal.journal import Journal
from harness.trial.journal.records import TrialEnded
from harness.trial.journal.summary import before_steering, ending
from harness.trial.repo import TrialRepo
from harness.trial.trial import is_over
from harness.verify.results import PhaseResult


@dataclass
class Regraded:
    run: Run
    changed: list[TrialName] = field(default_factory=list)  # those whose results now differ
    warnings: list[str] = field(default_factory=list)
    incomplete: bool = False  # a problem could not be scored


def regrade(run: Run, paths: Sequence[Path], jobs: int) -> Regraded:
    """`paths` say where the problems are now. A problem gets all of its new scores, or none."""
    folders = _folders(run, paths)
    private, origin = private_paths(paths, list(folders.values())), run.manifest.origin
    environments = Environments.of_run(run).hiding(private)
    if paths:  # the agents of later trials must not find the problems in their new place
        origin = replace(origin, private=tuple(dict.fromkeys([*origin.private, *map(str, private)])))
    done, problems = Regraded(run), dict(run.manifest.problems)

    def work(name: str, stop: Stop) -> None:
        try:
            ends = _new_ends(run, name, folders[name], environments, stop)
        except HarnessError as error:
            done.warnings.append(f"{name} keeps its scores: {one_line(str(error), 400)}")
            done.incomplete = True
            return
        problems[name] = with_hidden_checks(problems[name], folders[name], run.files(name))
        for trial, end in ends.items():
            Journal(run.trial_folder(trial.name), lambda _: None).add(end)
        done.changed += ends

    try:
        side_by_side(work, list(folders), jobs)
    finally:
        done.run = run.changed(problems=problems, origin=origin)
    return done


def _folders(run: Run, paths: Sequence[Path]) -> dict[str, ProblemFolder]:
    problems, user = run.manifest.problems, Project(Path(run.manifest.origin.project), run.manifest.settings)
    moved = {folder.name: folder for folder in find_problems(paths)[0]}
    if len(moved) == len(problems) == 1:
        moved = dict(zip(problems, moved.values(), strict=True))
    if moved and moved.keys().isdisjoint(problems):
        raise HarnessError(
            f"no problem in these paths has the name of one in this run, such as {min(problems)}"
        )
    folders = {}
    for name, problem in problems.items():
        if not (place := moved.get(name, Path(problem.folder))).is_dir():
            raise HarnessError(f"{name} is no longer at {place}. Say where it is: `harness regrade RUN PATH`")
        if place == user.root:
            found = ProblemFolder.of(Project.at(place))
        else:
            found = ProblemFolder.at(place, user, paths if name in moved else ())
        if problem.hidden and not found.hidden:
            raise HarnessError(f"{place} has no hidden checks to score with")
        if unknown := {phase.name for phase in found.hidden} - {phase.name for phase in problem.phases}:
            raise HarnessError(f"{place} has hidden checks for {min(unknown)}, which is no phase of this run")
        if found.hidden:
            folders[name] = found
    if not folders:
        raise HarnessError("no problem of this run has hidden checks to score with")
    return folders


def _new_ends(
    run: Run, name: str, folder: ProblemFolder, environments: Environments, stop: Stop
) -> dict[TrialName, TrialEnded]:
    stored, ends = run.files(name), {}
    with scratch() as place:
        files = ProblemFiles(stored.folder, place / "hidden.pack")
        problem = with_hidden_checks(run.manifest.problems[name], folder, files)
        environment = environments.for_problem(problem.settings, folder.project.root)

        def new_scores(trial: TrialName, end: TrialEnded) -> tuple[PhaseResult, ...]:
            """Empty if the old ones stand."""
            if not is_over(end) or not end.commit:
                return ()
            source = TrialRepo(run.trial_folder(trial.name), stored.start, problem.commit).source(end.commit)
            in_part = run.manifest.approach(trial).command and end.outcome in ("partial", "false-done")
            only = [result.name for result in end.hidden] if in_part else None
            hidden = grade(problem, files, source, environment, stop, only)
            _require_run(_checks(hidden), _checks(end.hidden))
            return hidden if _verdicts(hidden) != _verdicts(end.hidden) else ()

        for trial in (trial for trial in run.manifest.trials if trial.problem == name):
            end = ending(records := run.records(trial.name))
            hidden, unsteered = new_scores(trial, end), new_scores(trial, ending(before_steering(records)))
            if hidden or unsteered:
                ends[trial] = replace(end, hidden=hidden or end.hidden, unsteered_hidden=unsteered)
    return ends


def _require_run(now: list[CheckResult], before: list[CheckResult]) -> None:
    """If the same commit could be checked before, then what keeps the checks from running is the machine."""
    if all(check.ran for check in before):
        for check in (check for check in now if not check.ran):
            raise HarnessError(check.reason)


def _checks(results: Sequence[PhaseResult]) -> list[CheckResult]:
    return [check for result in results for check in result.checks]


def _verdicts(results: Sequence[PhaseResult]) -> list[tuple[str, str, str]]:
    return [(check.command, check.expect, check.verdict) for check in _checks(results)]
