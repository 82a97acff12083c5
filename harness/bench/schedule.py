"""Running what is left of a run's trials on this machine."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from harness.bench.run import Run, TrialName
from harness.environment.environment import Environment
from harness.ledger.state import sandbox_for
from harness.project import Project
from harness.system.sandbox import Sandbox
from harness.system.sources import Repository
from harness.system.threads import Stop, Stopped, side_by_side
from harness.trial.context import Activity
from harness.trial.policy import POLICY
from harness.trial.records import Record, TrialEnded
from harness.trial.summary import ending
from harness.trial.trial import COMPLETE_FILE, display, is_over, run_trial

Watcher = Callable[[TrialName, Record | Activity], None]


def pending(run: Run) -> list[TrialName]:
    """The trials that have not been carried out."""
    left = []
    for trial in run.manifest.trials:
        end, folder = ending(run.records(trial.name)), run.trial_folder(trial.name)
        if not is_over(end):
            left.append(trial)
        elif end.outcome == "complete" and not (folder / COMPLETE_FILE).exists():
            display(folder, end)  # it was killed just after its last record
    return left


def stops_run(end: TrialEnded) -> bool:
    return end.failure is not None and POLICY[end.failure].stops_run


def sandbox_of(run: Run) -> Sandbox:
    """It hides the project, and the run's folder wherever that has been moved to."""
    project = Project(Path(run.manifest.origin.project), run.manifest.problem.settings)
    sandbox = sandbox_for(project, Repository.find(project.workspace) if project.root.is_dir() else None)
    return Sandbox(sandbox.active, (*sandbox.hidden, project.runs.resolve(), run.folder))


def run_here(run: Run, trials: list[TrialName], jobs: int, watch: Watcher) -> None:
    settings = run.manifest.problem.settings
    environment = Environment(
        settings, sandbox_of(run), Path(run.manifest.origin.project) / settings.workspace
    )

    def work(trial: TrialName, stop: Stop) -> None:
        folder, notify = run.trial_folder(trial.name), partial(watch, trial)
        if stops_run(run_trial(run.spec(trial), folder, environment, stop, notify)):
            stop.set()

    with suppress(Stopped):
        side_by_side(work, trials, jobs)
