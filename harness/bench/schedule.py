"""Running what is left of a run's trials on this machine."""

import os
from contextlib import suppress
from pathlib import Path

from harness.bench.environments import Environments
from harness.bench.queue import Queue
from harness.bench.run import Run, TrialName
from harness.system.threads import Stop, Stopped, side_by_side
from harness.trial.context import Activity
from harness.trial.journal.records import Record
from harness.trial.journal.summary import ending
from harness.trial.trial import COMPLETE_FILE, display, is_over, run_trial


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


def set_aside_damaged(run: Run, trials: list[TrialName]) -> list[str]:
    """A trial whose journal cannot be read starts again. Returns what to tell the user."""
    told = []
    for trial in trials:
        if damage := run.journal(trial.name)[1]:
            folder = run.trial_folder(trial.name)
            kept = folder.rename(folder.with_name(f"{trial.name}.damaged-{os.urandom(2).hex()}"))
            told.append(f"{damage}. The trial starts again, and its folder is kept as {kept.name}")
    return told


def run_here(run: Run, queue: Queue, jobs: int, environments: Environments) -> None:
    def carry_out(trial: TrialName, stop: Stop) -> None:
        def notify(event: Record | Activity) -> None:
            if not queue.hear(trial, event):
                stop.set()

        spec = run.spec(trial)
        environment = environments.for_problem(spec.problem.settings, Path(spec.problem.folder))
        run_trial(spec, run.trial_folder(trial.name), environment, stop, notify)

    def work(_: int, stop: Stop) -> None:
        while not stop.is_set() and (trial := queue.take()):
            carry_out(trial, Stop(stop))
            if queue.halted:
                stop.set()

    with suppress(Stopped):
        side_by_side(work, range(jobs), jobs)
