"""One trial, from its first record to its last. The same function starts it and resumes it."""

import dataclasses
import os
import traceback
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError
from harness.language.model import Step
from harness.plans.model import Phase
from harness.system.files import cache_root, remove, write_atomic
from harness.system.sandbox import Sandbox
from harness.system.threads import Stop, Stopped, side_by_side
from harness.system.variables import Secrets
from harness.trial import scribe
from harness.trial.budget import Budget
from harness.trial.context import Activity, Context, Listener
from harness.trial.journal import Journal
from harness.trial.lane import Lane
from harness.trial.policy import POLICY, Outcome, TrialOver, is_infrastructure
from harness.trial.problem import Problem, ProblemFiles
from harness.trial.records import FORMAT, Resumed, TrialEnded, TrialStarted
from harness.trial.repo import TrialRepo, check_out
from harness.trial.summary import ending
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier
from harness.verify.workflow import all_steps, phases_for

COMPLETE_FILE = "SEQUENCE-COMPLETE"


def is_over(end: TrialEnded) -> bool:
    """Whether `resume` has nothing to add."""
    return not is_infrastructure(end.failure)


def run_trial(
    problem: Problem,
    files: ProblemFiles,
    variant: str,
    folder: Path,
    sandbox: Sandbox,
    stop: Stop,
    notify: Listener,
    workspace: Path | None = None,
) -> TrialEnded:
    """Every ending is a record, not an exception. `workspace` is the user's own, which must not leak in."""
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder, notify)
    if not journal.all(TrialStarted):
        journal.add(TrialStarted(FORMAT, os.urandom(8).hex(), problem.commit, sandbox.name))
    elif not is_over(ending(journal.records)):
        journal.add(Resumed(sandbox.name))
    agent_folders = cache_root() / "trials" / Path(journal.all(TrialStarted)[0].uid).name
    if not is_over(ending(journal.records)):
        try:
            approach, repo = problem.variants[variant], TrialRepo(folder, files.start, problem.commit)
            verifier = Verifier(problem.settings, sandbox, workspace)
            budget = Budget(approach.limits, journal)
            agent_folders.mkdir(mode=0o700, parents=True, exist_ok=True)
            context = Context(
                problem, files, approach, folder, agent_folders, journal, repo, verifier, budget, stop, notify
            )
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
    lane = Lane(context, "main", context.problem.commit, phases)
    if not any(step.name in phases for step in all_steps(workflow)):
        lane.scope = list(phases.values())  # templates alone work on the whole project
    try:
        for number, stage in enumerate(workflow.stages, 1):
            if len(stage) == 1:
                lane.run(stage[0])
            else:
                _side_by_side(lane, number, stage)
        lane.settle()
    except TrialOver as over:
        if is_infrastructure(over.failure):
            return TrialEnded(POLICY[over.failure].outcome, over.failure, over.detail, lane.head)
        return _score(lane, over)
    return _score(lane, None)


def _side_by_side(main: Lane, number: int, steps: Sequence[Step]) -> None:
    lanes = [main.fork(f"stage-{number}-step-{index}") for index in range(1, len(steps) + 1)]

    def work(index: int, _: Stop) -> TrialOver | None:
        try:
            lanes[index].run(steps[index])
        except TrialOver as over:  # the other lanes finish, so that their branches are whole
            return over
        return None

    endings = [over for over in side_by_side(work, range(len(steps)), len(steps), main.context.stop) if over]
    if endings:
        raise min(endings, key=lambda over: is_infrastructure(over.failure))
    main.join(lanes, steps)


def _score(lane: Lane, over: TrialOver | None) -> TrialEnded:
    """Verify every phase at the last commit, write the last ledger, and only then run the hidden checks."""
    context = lane.context
    visible = lane.score(list(lane.phases.values()))
    commit, done = scribe.record(context, lane.head, visible, lane.reviews, final=over is None)
    asked = {phase.name for phase in lane.scope}
    refuted = [result.name for result in visible if result.name in asked and result.verdict != "PASS"]
    outcome: Outcome = "complete" if done else "false-done" if refuted else "partial"
    hidden = _hidden(context, commit, [p for p in context.problem.hidden if over or done or p.name in asked])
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


def _hidden(context: Context, commit: str, phases: Sequence[Phase]) -> tuple[PhaseResult, ...]:
    if phases:
        context.notify(Activity("harness", "", "running the hidden checks"))
    overlay = context.files.hidden_files
    verifier = dataclasses.replace(context.verifier, overlay=overlay if overlay.is_dir() else None)
    return tuple(
        verifier.verify(context.repo.source(commit), [Task(phase) for phase in phases], context.stop)
    )
