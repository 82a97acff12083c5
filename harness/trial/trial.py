"""One trial, from its first record to its last. The same function starts it and resumes it."""

import os
import traceback
from collections.abc import Sequence
from pathlib import Path

from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.language.walk import all_steps, walk
from harness.plans.model import Phase
from harness.problems.grade import grade
from harness.system.files import cache_root, remove, write_atomic
from harness.system.threads import Stop, Stopped
from harness.system.variables import Secrets
from harness.trial.budget import Budget
from harness.trial.context import Activity, Context, Listener
from harness.trial.journal import Journal
from harness.trial.lane import Lane
from harness.trial.ledger_commit import ledger_commit
from harness.trial.policy import POLICY, Outcome, TrialOver, is_infrastructure
from harness.trial.records import FORMAT, Resumed, TrialEnded, TrialStarted
from harness.trial.repo import TrialRepo, check_out
from harness.trial.spec import TrialSpec
from harness.trial.steps import LaneSteps
from harness.trial.summary import ending
from harness.verify.workflow import phases_for

COMPLETE_FILE = "SEQUENCE-COMPLETE"


def is_over(end: TrialEnded) -> bool:
    """Whether `resume` has nothing to add."""
    return not is_infrastructure(end.failure)


def run_trial(
    spec: TrialSpec, folder: Path, environment: Environment, stop: Stop, notify: Listener
) -> TrialEnded:
    """Every ending is a record, not an exception."""
    problem, sandbox = spec.problem, environment.sandbox
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder, notify)
    if not journal.all(TrialStarted):
        journal.add(TrialStarted(FORMAT, os.urandom(8).hex(), problem.commit, sandbox.name))
    elif not is_over(ending(journal.records)):
        journal.add(Resumed(sandbox.name))
    agent_folders = cache_root() / "trials" / Path(journal.all(TrialStarted)[0].uid).name
    if not is_over(ending(journal.records)):
        try:
            repo = TrialRepo(folder, spec.files.start, problem.commit)
            budget = Budget(spec.approach.limits, journal)
            agent_folders.mkdir(mode=0o700, parents=True, exist_ok=True)
            context = Context(spec, folder, agent_folders, journal, repo, environment, budget, stop, notify)
            journal.add(_play(context))
        except Stopped:
            journal.add(TrialEnded("interrupted", "interrupted", "it was interrupted"))
        except Exception as error:  # one trial's failure must not stop the others
            detail = str(error) if isinstance(error, HarnessError | OSError) else traceback.format_exc()
            journal.add(TrialEnded("agent-error", "harness", Secrets().redact(detail)))
    end = ending(journal.records)
    if is_over(end):
        remove(agent_folders)
        display(folder, end)
    return end


def display(folder: Path, end: TrialEnded) -> None:
    """The files that show how a trial ended."""
    check_out(folder)
    if end.outcome == "complete":
        write_atomic(folder / COMPLETE_FILE, f"{end.commit}\n")


def _play(context: Context) -> TrialEnded:
    workflow = context.approach.workflow
    phases = phases_for(workflow, context.problem.phases)
    lane = Lane(context, "main", context.problem.commit)
    if not any(step.name in phases for step in all_steps(workflow)):
        lane.scope = list(phases.values())  # templates alone work on the whole project
    try:
        steps = LaneSteps(lane, phases)
        walk(workflow, steps)
        steps.settle()
    except TrialOver as over:
        if is_infrastructure(over.failure):
            return TrialEnded(POLICY[over.failure].outcome, over.failure, over.detail, lane.head)
        return _score(lane, list(phases.values()), over)
    return _score(lane, list(phases.values()), None)


def _score(lane: Lane, phases: Sequence[Phase], over: TrialOver | None) -> TrialEnded:
    """Verify every phase at the last commit, write the last ledger, and only then run the hidden checks."""
    context = lane.context
    visible = lane.current_results(phases)
    commit, done = ledger_commit(context, lane.head, visible, lane.reviews, final=over is None)
    asked = {phase.name for phase in lane.scope}
    refuted = [result.name for result in visible if result.name in asked and result.verdict != "PASS"]
    outcome: Outcome = "complete" if done else "false-done" if refuted else "partial"
    graded = [phase.name for phase in context.problem.hidden if over or done or phase.name in asked]
    if graded:
        context.notify(Activity("harness", "", "running the hidden checks"))
    source = context.repo.source(commit)
    hidden = grade(context.problem, context.spec.files, source, context.environment, context.stop, graded)
    context.repo.git.set_branch("main", commit)
    if over:
        return TrialEnded(
            POLICY[over.failure].outcome, over.failure, over.detail, commit, tuple(visible), hidden
        )
    detail = {
        "false-done": f"the Builder said that it was done, but the checks fail: {', '.join(refuted)}",
        "partial": "the phases that the command named pass, but not all of the project's",
    }.get(outcome, "")
    claims = len(refuted) if context.approach.protocol == "solo" else 0
    return TrialEnded(outcome, None, detail, commit, tuple(visible), hidden, claims)
