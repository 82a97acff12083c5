"""What a trial's commit is put to once no agent works on it any more."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from harness.problems.beyond import look_beyond
from harness.problems.grade import grade
from harness.problems.instance import Beyond
from harness.problems.model import Problem
from harness.system.git.sources import Source
from harness.trial.context import Activity, Context
from harness.trial.preparation import require_no_shared_failure, without_outage
from harness.verify.results import PhaseResult, have_run


def hidden_results(context: Context, commit: str, names: Collection[str]) -> tuple[PhaseResult, ...]:
    problem, files = context.problem, context.spec.files
    if not any(phase.name in names for phase in problem.hidden):
        return ()

    def run(source: Source) -> Sequence[PhaseResult]:
        # A copy of the environment remembers no failure, so a second call is a second try.
        return grade(problem, files, source, replace(context.environment), context.stop, names)

    context.notify(Activity("harness", "", "running the hidden checks"))
    results = without_outage(context, context.repo.source(commit), run)
    if _may_be_the_machine(problem, results):
        with files.open_reference(problem) as reference:
            if reference:
                require_no_shared_failure(results, run(reference), "on the reference solution")
    return tuple(results)


def _may_be_the_machine(problem: Problem, results: Sequence[PhaseResult]) -> bool:
    """A server may be down, and tests that are listed by name give no result in a damaged environment."""
    if problem.settings.network:
        return any(result.failures for result in results)
    return any(check.unreported for result in results for check in result.checks)


def beyond_the_lists(context: Context, commit: str, hidden: Sequence[PhaseResult]) -> Beyond | None:
    """None unless the run asks for it, and the work is such that tests can run on it."""
    if not (context.spec.beyond and context.problem.instance and have_run(hidden)):
        return None
    context.notify(Activity("harness", "", "running the project's other tests"))
    work = context.repo.source(context.repo.work(commit))
    with context.journal.clock.waiting():  # only some runs ask for this, so it is no part of a trial's time
        return look_beyond(context.problem, context.spec.files, work, context.environment, context.stop)
