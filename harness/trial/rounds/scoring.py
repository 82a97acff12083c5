"""The end of a trial: its last verification, its last ledger, and only then the hidden checks."""

from collections.abc import Sequence

from harness.plans.model import Phase
from harness.problems.grade import grade
from harness.trial.context import Activity
from harness.trial.journal.policy import POLICY, Outcome, TrialOver
from harness.trial.journal.records import TrialEnded
from harness.trial.rounds.lane import Lane
from harness.trial.rounds.ledger_commit import ledger_commit
from harness.verify.results import PhaseResult


def score(lane: Lane, phases: Sequence[Phase], over: TrialOver | None) -> TrialEnded:
    """`over` is why the trial stopped, unless it came to the end of its workflow."""
    context, asked = lane.context, {phase.name for phase in lane.scope}
    visible = tuple(lane.current_results(phases))
    # A task in plain text has nothing to verify: it is done when the Builder says so.
    commit, done = lane.head, over is None and all(phase.gates or phase.name in asked for phase in phases)
    if visible:
        commit, done = ledger_commit(context, commit, visible, lane.reviews, final=done)
    graded = [phase.name for phase in context.problem.hidden if over or done or phase.name in asked]
    hidden = _grade(lane, commit, graded) if graded else ()
    context.repo.git.set_branch("main", commit)
    if over:
        return TrialEnded(POLICY[over.failure].outcome, over.failure, over.detail, commit, visible, hidden)
    refuted = [result.name for result in visible if result.name in asked and result.verdict != "PASS"]
    outcome: Outcome = "complete" if done else "false-done" if refuted else "partial"
    detail = {
        "false-done": f"the Builder said that it was done, but the checks fail: {', '.join(refuted)}",
        "partial": "the phases that the command named pass, but not all of the project's",
    }.get(outcome, "")
    claims = len(refuted) if context.approach.protocol == "solo" else 0
    return TrialEnded(outcome, None, detail, commit, visible, hidden, claims)


def _grade(lane: Lane, commit: str, names: Sequence[str]) -> tuple[PhaseResult, ...]:
    context = lane.context
    context.notify(Activity("harness", "", "running the hidden checks"))
    spec, source = context.spec, context.repo.source(commit)
    return grade(spec.problem, spec.files, source, context.environment, context.stop, names)
