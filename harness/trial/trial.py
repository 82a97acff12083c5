"""One trial, from its first record to its last. The same function starts it and resumes it."""

import errno
import os
import traceback
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.language.walk import all_steps, walk
from harness.plans.model import Gate, Phase
from harness.system.files import write_atomic
from harness.system.secrets import Secrets
from harness.system.threads import Stop, Stopped
from harness.trial import steering
from harness.trial.context import Context, Listener
from harness.trial.journal.journal import Journal
from harness.trial.journal.policy import POLICY, TrialOver, is_infrastructure
from harness.trial.journal.records import FORMAT, Resumed, Steered, TrialEnded, TrialStarted
from harness.trial.journal.summary import ending
from harness.trial.preparation import prepare_start
from harness.trial.repo import TrialRepo, check_out
from harness.trial.restart import is_damaged, set_aside
from harness.trial.rounds.lane import Lane
from harness.trial.rounds.scoring import score
from harness.trial.rounds.steps import LaneSteps
from harness.trial.spec import TrialSpec
from harness.trial.turn.agent_folders import close_folder, folder_for, open_folder
from harness.trial.turn.budget import Budget
from harness.verify.workflow import phases_for

COMPLETE_FILE = "SEQUENCE-COMPLETE"
_WHOLE_TASK = Gate("task", "The task is done", 0, "All that the task asks for is done.")


def is_over(end: TrialEnded) -> bool:
    """Whether `resume` has nothing to add, unless the user steers the trial."""
    return not is_infrastructure(end.failure)


def run_trial(
    spec: TrialSpec, folder: Path, environment: Environment, stop: Stop, notify: Listener
) -> TrialEnded:
    """Every ending is a record, not an exception, as long as the journal can be written."""
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder, notify)
    if is_over(end := ending(journal.records)):
        return end
    warnings: tuple[str, ...] = ()
    if is_damaged(spec, folder, journal.records):
        if journal.all(Steered):  # a new start would replace the outcome that the figures have
            detail = "its repository is damaged, and a steered trial is not started again; start a new run"
            return journal.add(TrialEnded("agent-error", "harness", detail))
        warnings, journal = (set_aside(folder, journal.records),), Journal(folder, notify)
    sandbox = environment.sandbox.name
    if journal.all(TrialStarted):
        journal.add(Resumed(sandbox))
    else:
        journal.add(TrialStarted(FORMAT, os.urandom(8).hex(), spec.problem.commit, sandbox, warnings))
    agent_folders, conversations = folder_for(journal.all(TrialStarted)[0].uid), set[Path]()
    try:
        open_folder(agent_folders)
        context = Context(
            spec=spec,
            folder=folder,
            agent_folders=agent_folders,
            journal=journal,
            repo=TrialRepo(folder, spec.files.start, spec.problem.commit),
            environment=replace(environment, waiting=journal.clock.waiting),
            budget=Budget(steering.limits_in_force(spec.approach.limits, journal.all(Steered)), journal),
            stop=stop,
            notify=notify,
            hints=steering.hints(journal.records),
            conversations=conversations,
        )
        end = _play(context)
    except Stopped:
        end = TrialEnded("interrupted", "interrupted", "it was interrupted")
    except Exception as error:  # one trial's failure must not stop the others
        detail = str(error) if isinstance(error, HarnessError | OSError) else traceback.format_exc()
        cause = error if isinstance(error, OSError) else error.__context__
        full = isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
        end = TrialEnded("agent-error", "disk" if full else "harness", Secrets().redact(detail))
    end = journal.add(end)
    if is_over(end):
        close_folder(agent_folders, conversations if end.failure else ())  # a stopped trial may be steered
        display(folder, end)
    return end


def display(folder: Path, end: TrialEnded) -> None:
    """The files that show how a trial ended."""
    check_out(folder)
    if end.outcome == "complete":
        write_atomic(folder / COMPLETE_FILE, f"{end.commit}\n")


def _play(context: Context) -> TrialEnded:
    lane, phases = Lane(context, "main", context.problem.commit), _phases(context)
    try:
        return score(lane, list(phases.values()), _work(lane, phases))
    except TrialOver as over:
        return TrialEnded(POLICY[over.failure].outcome, over.failure, over.detail, lane.head)


def _work(lane: Lane, phases: dict[str, Phase]) -> TrialOver | None:
    """Walk the workflow. Returns what stopped the agents; a failure of the infrastructure is raised."""
    context, workflow = lane.context, lane.context.approach.workflow
    named = {step.name: phases[step.name] for step in all_steps(workflow) if step.name in phases}
    if not named:
        lane.scope = list(phases.values())  # templates alone work on the whole project
    if not context.spec.has_first_rules:
        lane.unprepared = prepare_start(context, list(named.values()))
    try:
        steps = LaneSteps(lane, phases)
        walk(workflow, steps)
        steps.settle()
    except TrialOver as over:
        if is_infrastructure(over.failure):
            raise
        return over
    return None


def _phases(context: Context) -> dict[str, Phase]:
    """By step name. An Adversary judges a task in plain text as one gate."""
    phases = phases_for(context.approach.workflow, context.problem.phases)
    if context.approach.protocol != "adversarial":
        return phases
    return {name: structs.replace(p, gates=p.gates or (_WHOLE_TASK,)) for name, p in phases.items()}
