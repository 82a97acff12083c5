"""A trial in which no agent runs: it grades a patch that was made elsewhere."""

from functools import partial

import msgspec

from harness.checks.results import CheckResult
from harness.plans.model import Phase
from harness.problems.predictions import NO_PATCH, Prediction, apply
from harness.trial.context import Context
from harness.trial.journal.policy import TrialOver
from harness.trial.journal.records import Applied, TrialEnded
from harness.trial.preparation import prepare_start
from harness.trial.scoring import beyond_the_lists, hidden_results
from harness.verify.results import PhaseResult, have_run
from harness.verify.verdicts import decide


def grade_patch(context: Context) -> TrialEnded:
    applied = context.journal.once("patch", Applied, partial(_apply, context))
    if not applied.commit:
        failed = tuple(_without_a_patch(phase, applied.remark) for phase in context.problem.hidden)
        return TrialEnded("graded", detail=applied.remark, hidden=failed)
    hidden = _hidden(context, applied.commit)
    beyond = beyond_the_lists(context, applied.commit, hidden)
    return TrialEnded("graded", detail=applied.remark, commit=applied.commit, hidden=hidden, beyond=beyond)


def _apply(context: Context) -> Applied:
    repo, stored = context.repo, context.spec.files.predictions.read_bytes()
    prediction = msgspec.json.decode(stored, type=dict[str, Prediction]).get(
        context.approach.builder.model or ""
    )
    start = repo.source(repo.start.head)
    edits, remark = apply(prediction or NO_PATCH, start, context.environment.sandbox, context.stop)
    if not edits:
        return Applied(None, remark or "its patch changes nothing")
    with start.edited(edits) as work:
        work.git.copy_to(repo.git, work.revision, f"^{start.revision}")
    repo.git.set_branch("main", work.revision)
    return Applied(work.revision, remark, repo.diff(start.revision, work.revision))


def _hidden(context: Context, commit: str) -> tuple[PhaseResult, ...]:
    """The start is prepared only if the patch cannot be, to see whose fault that is."""
    names = [phase.name for phase in context.problem.hidden]
    hidden = hidden_results(context, commit, names)
    if have_run(hidden):
        return hidden
    if failure := prepare_start(context, ()):
        raise TrialOver("environment", f"the environment fails without the patch too.\n{failure.message}")
    return hidden_results(context, commit, names)


def _without_a_patch(phase: Phase, reason: str) -> PhaseResult:
    checks = [
        CheckResult(check.command, check.gates, "a patch", "FAIL", reason, phase.path, check.line, ran=False)
        for check in phase.checks
    ]
    return decide(phase, checks)
