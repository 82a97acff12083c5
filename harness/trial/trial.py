"""One trial, from its first record to its last. The same function starts it and resumes it."""

import errno
import os
import traceback
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from harness.change.findings import Finding
from harness.config import SETTINGS_FILE
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.language.walk import all_steps, walk
from harness.plans.model import Gate, Phase
from harness.system.files import write_atomic
from harness.system.secrets import Secrets, keys_in
from harness.system.text import count
from harness.system.threads import Stop, Stopped
from harness.trial import steering
from harness.trial.context import Context, Listener
from harness.trial.journal.claims import grade_disputed
from harness.trial.journal.journal import Journal
from harness.trial.journal.policy import POLICY, TrialOver, is_infrastructure
from harness.trial.journal.records import FORMAT, Resumed, Steered, TrialEnded, TrialStarted
from harness.trial.journal.summary import ending, findings_of
from harness.trial.preparation import prepare_start
from harness.trial.published import grade_patch
from harness.trial.repo import TrialRepo, check_out
from harness.trial.rounds.briefing import Prompter
from harness.trial.rounds.findings import for_review
from harness.trial.rounds.lane import Lane
from harness.trial.rounds.ledger_commit import ledger_commit
from harness.trial.rounds.steps import LaneSteps
from harness.trial.scoring import beyond_the_lists, hidden_results
from harness.trial.spec import TrialSpec
from harness.trial.steering import is_damaged, set_aside
from harness.trial.turn.agent_workspace import close_folder, folder_for, open_folder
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
        warnings = (set_aside(folder, journal.records),)
        journal = Journal(folder, notify)
    _record_start(journal, spec, environment.sandbox.name, warnings)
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
            scripts=spec.scripts,
            phases=spec.problem.phases,
            protected=spec.problem.protected,
            left_out=spec.problem.left_out,
            repeat=spec.repeat,
            prompter=Prompter(spec.prompts, spec.approach.workflow, steering.hints(journal.records)),
            conversations=conversations,
        )
        end = _play(context)
    except Stopped:
        end = TrialEnded("interrupted", "interrupted", "it was interrupted")
    except Exception as error:  # one trial's failure must not stop the others
        end = _crashed(error)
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


def _record_start(journal: Journal, spec: TrialSpec, sandbox: str, warnings: tuple[str, ...]) -> None:
    if journal.all(TrialStarted):
        journal.add(Resumed(sandbox))
    else:
        journal.add(TrialStarted(FORMAT, os.urandom(8).hex(), spec.problem.commit, sandbox, warnings))


def _crashed(error: Exception) -> TrialEnded:
    detail = str(error)
    if not isinstance(error, HarnessError | OSError):
        detail = "".join(traceback.format_exception(error))
    detail = Secrets(keys_in(os.environ)).redact(detail)
    for cause in (error, error.__context__):
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            return TrialEnded("agent-error", "disk", detail)
    return TrialEnded("agent-error", "harness", detail)


def _play(context: Context) -> TrialEnded:
    lane, phases = Lane(context, "main", context.problem.commit), _phases(context)
    try:
        if context.approach.is_published:
            return grade_patch(context)
        stopped_by = _work(lane, phases)
        return _score(lane, list(phases.values()), stopped_by)
    except TrialOver as over:
        return TrialEnded(POLICY[over.failure].outcome, over.failure, over.detail, lane.head)


def _work(lane: Lane, phases: dict[str, Phase]) -> TrialOver | None:
    """Walk the workflow. Returns what stopped the agents; a failure of the infrastructure is raised."""
    context, workflow = lane.context, lane.context.approach.workflow
    named = {step.name: phases[step.name] for step in all_steps(workflow) if step.name in phases}
    if not named:
        lane.scope = list(phases.values())  # templates alone work on the whole project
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
    plain = {name: phase for name, phase in phases.items() if _is_plain_text(phase)}
    return phases | {name: structs.replace(p, gates=(*p.gates, _WHOLE_TASK)) for name, p in plain.items()}


def _is_plain_text(phase: Phase) -> bool:
    """It has no gates, or only the project's written checks as such."""
    return len(phase.gates) == sum(check.drafted_in == SETTINGS_FILE for check in phase.checks)


def _score(lane: Lane, phases: Sequence[Phase], over: TrialOver | None) -> TrialEnded:
    """The last verification, the last ledger, and only then the hidden checks.

    `over` is why the trial stopped, unless it came to the end of its workflow.
    """
    context, asked = lane.context, {phase.name for phase in lane.scope}
    visible = tuple(lane.final_results(phases))
    waiting = for_review(findings_of(visible))
    # A task in plain text has nothing to verify: it is done when the Builder says so.
    is_whole = over is None and all(phase.gates or phase.name in asked for phase in phases)
    commit, done = lane.head, is_whole and not waiting
    if visible:
        commit, done = ledger_commit(context, commit, visible, lane.reviews, final=done)
    failing = {result.name for result in visible if result.verdict == "FAIL"}
    could_be_done = done or (is_whole and waiting and not failing)
    graded = [phase.name for phase in context.problem.hidden if over or could_be_done or phase.name in asked]
    hidden = hidden_results(context, commit, graded)
    with context.journal.clock.waiting():  # this checks the Adversary, so it is not the trial's work
        disputed = grade_disputed(context.journal.records, partial(hidden_results, context))
    context.repo.git.set_branch("main", commit)
    end = TrialEnded("complete", commit=commit, visible=visible, hidden=hidden, disputed=disputed)
    end = structs.replace(end, beyond=beyond_the_lists(context, commit, hidden))
    if over:
        outcome = POLICY[over.failure].outcome
        return structs.replace(end, outcome=outcome, failure=over.failure, detail=over.detail)
    if done:
        return end
    if waiting and failing.isdisjoint(asked):
        return structs.replace(end, outcome="needs-review", detail=_to_review(waiting))
    refuted = [result.name for result in visible if result.name in asked and result.verdict != "PASS"]
    refuted = [name for name in refuted if name in failing] or refuted
    if not refuted:
        detail = "the phases that the command named pass, but not all of the project's"
        return structs.replace(end, outcome="partial", detail=detail)
    detail = f"the Builder said that it was done, but the checks fail: {', '.join(refuted)}"
    claims = len(refuted) if context.approach.protocol == "solo" else 0
    return structs.replace(end, outcome="false-done", detail=detail, false_claims=claims)


def _to_review(findings: Sequence[Finding]) -> str:
    if len(findings) == 1:
        return findings[0].heading
    kinds = dict.fromkeys(finding.kind for finding in findings)
    return f"{count(len(findings), 'finding')} ({', '.join(kinds)})"
