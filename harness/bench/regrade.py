"""Scoring a run's stored commits with today's hidden checks.

All is scored before anything is stored. The changes are then written down in one file, and made from
there. So a run has either its old scores or its new ones, wherever the command is killed.
"""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.bench.environments import Environments
from harness.bench.manifest import RunOrigin, TrialName
from harness.bench.run import Run
from harness.checks.results import CheckResult
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.freeze import with_hidden_checks
from harness.problems.grade import grade
from harness.problems.model import Problem, ProblemFiles
from harness.problems.suite import find_problems, private_paths
from harness.project.project import Project
from harness.system.files import scratch, write_atomic
from harness.system.git.sources import Source
from harness.system.text import one_line
from harness.system.threads import Stop, side_by_side
from harness.trial.journal.claims import grade_disputed
from harness.trial.journal.journal import Journal
from harness.trial.journal.records import Record, TrialEnded
from harness.trial.journal.summary import before_steering, ending
from harness.trial.preparation import afresh
from harness.trial.repo import TrialRepo
from harness.trial.trial import is_over
from harness.verify.results import PhaseResult, have_run

PENDING_FILE = "regrade-pending.json"


@dataclass
class Regraded:
    run: Run
    changed: list[TrialName] = field(default_factory=list)  # those whose results now differ
    warnings: list[str] = field(default_factory=list)
    incomplete: bool = False  # a problem could not be scored


class _Rescored(Struct):
    """A problem's new hidden checks, and what they give."""

    problem: Problem
    hidden_pack: bytes
    ends: dict[str, tuple[int, TrialEnded]]  # by trial: the length of its journal, and the record to add


class _Pending(Struct):
    origin: RunOrigin
    problems: dict[str, _Rescored]


def regrade(run: Run, paths: Sequence[Path], jobs: int) -> Regraded:
    """`paths` say where the problems are now. A problem gets all of its new scores, or none."""
    folders = _folders(run, paths)
    private, origin = private_paths(paths, list(folders.values())), run.manifest.origin
    environments = Environments.of_run(run).hiding(private)
    if paths:  # the agents of later trials must not find the problems in their new place
        origin = replace(origin, private=tuple(dict.fromkeys([*origin.private, *map(str, private)])))
    done, pending = Regraded(run), _Pending(origin, {})

    def work(name: str, stop: Stop) -> None:
        try:
            pending.problems[name] = _rescored(run, name, folders[name], environments, stop)
        except HarnessError as error:
            done.warnings.append(f"{name} keeps its scores: {one_line(str(error), 400)}")
            done.incomplete = True

    side_by_side(work, list(folders), jobs)
    write_atomic(run.folder / PENDING_FILE, msgspec.json.encode(pending))
    done.run = finish_regrade(run)
    changed = {name for rescored in pending.problems.values() for name in rescored.ends}
    done.changed = [trial for trial in run.manifest.trials if trial.name in changed]
    return done


def finish_regrade(run: Run) -> Run:
    """Make the changes that are written down, or those of them that a kill has left undone."""
    file = run.folder / PENDING_FILE
    if not file.exists():
        return run
    pending, problems = msgspec.json.decode(file.read_bytes(), type=_Pending), dict(run.manifest.problems)
    for name, rescored in pending.problems.items():
        problems[name] = rescored.problem
        write_atomic(run.files(name).hidden_pack, rescored.hidden_pack)
        for trial, (length, end) in rescored.ends.items():
            journal = Journal(run.trial_folder(trial), lambda _: None)
            if len(journal.records) == length:
                journal.add(end)
    run = run.changed(problems=problems, origin=pending.origin)
    file.unlink()
    return run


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


def _rescored(
    run: Run, name: str, folder: ProblemFolder, environments: Environments, stop: Stop
) -> _Rescored:
    ends = {}
    with scratch() as place:
        files = ProblemFiles(run.files(name).folder, place / "hidden.pack")
        problem = with_hidden_checks(run.manifest.problems[name], folder, files)
        environment = environments.for_problem(problem.settings, folder.project.root)
        for trial in run.manifest.trials:
            if trial.problem != name:
                continue
            records = run.records(trial.name)
            if end := _Scorer(run, trial, problem, files, environment, stop).new_end(records):
                ends[trial.name] = len(records), end
        return _Rescored(problem, files.hidden_pack.read_bytes(), ends)


@dataclass(frozen=True)
class _Scorer:
    run: Run
    trial: TrialName
    problem: Problem  # with today's hidden checks, as `files` are
    files: ProblemFiles
    environment: Environment
    stop: Stop

    def new_end(self, records: Sequence[Record]) -> TrialEnded | None:
        """None if the old one stands."""
        end = ending(records)
        hidden, unsteered = self._new_scores(end), self._new_scores(ending(before_steering(records)))
        disputed = end.disputed
        if is_over(end):
            disputed = grade_disputed(records, self._grade)
        if not (hidden or unsteered) and disputed == end.disputed:
            return None
        return replace(end, hidden=hidden or end.hidden, unsteered_hidden=unsteered, disputed=disputed)

    def _new_scores(self, end: TrialEnded) -> tuple[PhaseResult, ...]:
        """Empty if the old ones stand."""
        if not is_over(end) or not end.commit:
            return ()
        only = None
        may_be_part = end.outcome in ("partial", "false-done") or (
            end.outcome == "needs-review" and any(result.verdict == "FAIL" for result in end.visible)
        )
        if self.run.manifest.approach(self.trial).command and may_be_part:
            only = [result.name for result in end.hidden]
        hidden = self._grade(end.commit, only)
        if have_run(end.hidden) and not have_run(hidden):
            # This raises if the cause is the machine's. Otherwise the new tests do not build with this code.
            afresh(self.environment).prepare(self._source(end.commit), self.stop)
            hidden = self._grade(end.commit, only)
        if _verdicts(hidden) == _verdicts(end.hidden):
            return ()
        return hidden

    def _grade(self, commit: str, only: Collection[str] | None) -> tuple[PhaseResult, ...]:
        environment = dataclasses.replace(self.environment)  # which remembers no failure
        return grade(self.problem, self.files, self._source(commit), environment, self.stop, only)

    def _source(self, commit: str) -> Source:
        return TrialRepo(
            self.run.trial_folder(self.trial.name), self.files.start, self.problem.commit
        ).source(commit)


def _checks(results: Sequence[PhaseResult]) -> list[CheckResult]:
    return [check for result in results for check in result.checks]


def _verdicts(results: Sequence[PhaseResult]) -> list[tuple[str, str, str]]:
    return [(check.command, check.expect, check.verdict) for check in _checks(results)]
