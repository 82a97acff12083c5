"""What is left of a run's trials, which of them starts next, and running them on this machine."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from harness.bench.caps import Cap
from harness.bench.environments import Environments
from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.config import FREE_AGENTS
from harness.system.threads import Stop, Stopped, side_by_side
from harness.trial.context import Activity
from harness.trial.journal.policy import POLICY
from harness.trial.journal.records import Record, TrialEnded, TurnEnded, TurnStarted
from harness.trial.journal.summary import ending
from harness.trial.trial import COMPLETE_FILE, display, is_over, run_trial

Watcher = Callable[[TrialName, Record | Activity], None]


class Queue:
    """Says which trial starts next and when a run stops early, here and on a cluster.

    A *batch* is the trials of all variants on one problem in one repeat. Caps keep batches whole.
    """

    def __init__(self, run: Run, trials: Sequence[TrialName], watch: Watcher) -> None:
        self.capped: str | None = None  # why a cap has stopped the run
        self.halted = False  # every further trial would fail in the same way
        self._run, self._watch, self._lock = run, watch, threading.Lock()
        self._waiting = deque(trials)
        self._running: set[TrialName] = set()
        self._broken: set[str] = set()  # problems whose environment has failed
        self._caps = Cap.all_of(run.manifest.caps)
        if run.manifest.caps.reached:
            flags = " or ".join(run.manifest.caps.by_flag)
            self.capped = f"a cap has stopped the run. Set it anew with {flags}, or lift it with --no-caps"
        left = set(trials)
        self._begun = {_batch(trial) for trial in run.manifest.trials if trial not in left}
        for trial in run.manifest.trials:
            self._settle(trial, finished=trial not in left)

    def take(self) -> TrialName | None:
        """The next trial to start. Once this gives None, it always does."""
        with self._lock:
            while self._waiting and self._waiting[0].problem in self._broken:
                self._waiting.popleft()
            if self.halted or self.capped or not self._waiting or not self._affords(self._waiting[0]):
                return None
            trial = self._waiting.popleft()
            self._begun.add(_batch(trial))
            self._running.add(trial)
            return trial

    def hear(self, trial: TrialName, event: Record | Activity) -> bool:
        """Whether the trial may go on. Past a cap, one that has only its checks left still may."""
        self._watch(trial, event)
        with self._lock:
            if isinstance(event, TrialEnded):
                self._ended(trial, event)
            elif trial in self._running:
                return all([self._within(cap, trial, event) for cap in self._caps])  # noqa: C419 (all must hear)
        return True

    def _affords(self, trial: TrialName) -> bool:
        batch = list(takewhile(lambda other: _batch(other) == _batch(trial), self._waiting))
        for cap in self._caps:
            if cap.spent >= cap.limit and self._pays(trial):
                self.capped = f"the run has spent {cap}"
            elif _batch(trial) not in self._begun and not cap.has_room_for([*self._running, *batch]):
                self.capped = f"the run has spent {cap}, and another trial of each variant would pass it"
        return not self.capped

    def _pays(self, trial: TrialName) -> bool:
        return any(agent.agent not in FREE_AGENTS for agent in self._run.manifest.approach(trial).agents)

    def _within(self, cap: Cap, trial: TrialName, event: Record | Activity) -> bool:
        if isinstance(event, Activity | TurnEnded):
            cap.hear(trial, event)
        if isinstance(event, TurnEnded) and not event.failure and cap.measure(event) is None:
            approach = self._run.manifest.approach(trial)
            agent = approach.builder if event.role == "builder" else approach.adversary
            if agent and agent.agent not in FREE_AGENTS:
                why = "its model has no entry under `prices`" if event.tokens else "it reported no usage"
                self.capped = f"{cap.flag} cannot be measured for {agent.label}: {why}"
        if isinstance(event, TurnStarted):
            over = cap.spent >= cap.limit and self._pays(trial)
        else:
            over = isinstance(event, Activity) and bool(event.tokens) and cap.spent > cap.limit
        if over:
            self.capped = f"the run has spent {cap}"
        return not over

    def _ended(self, trial: TrialName, end: TrialEnded) -> None:
        self._running.discard(trial)
        self._settle(trial, finished=is_over(end))
        if end.failure == "environment":
            self._broken.add(trial.problem)
        elif end.failure and POLICY[end.failure].stops_run:
            self.halted = True

    def _settle(self, trial: TrialName, *, finished: bool) -> None:
        records = self._run.records(trial.name) if self._caps else []
        for cap in self._caps:
            cap.settle(trial, records, finished=finished)


def _batch(trial: TrialName) -> tuple[str, int]:
    return trial.problem, trial.repeat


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
