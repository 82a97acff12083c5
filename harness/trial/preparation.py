"""Trying the environment before anything is spent, and deciding whose fault it is when it fails.

Once it has worked, a failure is the Builder's, unless the commit on which it worked now fails too. Until
then, the Builder gets one turn for each line that fails, since that line may be the very thing to mend.
"""

from collections.abc import Sequence

from harness.config import Settings
from harness.environment.errors import PreparationError
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.trial.context import Activity, Context
from harness.trial.journal.policy import TrialOver
from harness.trial.journal.records import Prepared, Verified
from harness.trial.rounds.flaky import Version
from harness.verify.results import PhaseResult

_ADVICE = "Mend the machine and resume the run, or mend harness.yaml and start a new one."


def prepare_start(context: Context, phases: Sequence[Phase]) -> Prepared | None:
    """Try the environment and the checks on the start. Returns the failure, if it has never worked."""
    commit, journal = context.problem.commit, context.journal

    def prepare() -> Prepared:
        context.notify(Activity("harness", "", "trying the environment and the checks on the start"))
        on_start = _try(context, context.repo.source(commit))
        failure = _on_reference(context, on_start)
        if failure and failure.not_found:
            raise TrialOver("environment", f"the environment lacks a program. {_ADVICE}\n{failure}")
        checked = [] if on_start else [phase for phase in phases if phase.checks]
        results = context.verifier.at_start(checked, context.stop) if checked else []
        # The Builder is told the message, so it is never the reference's.
        line, message = failure.line if failure else None, str(on_start or "")
        return Prepared(commit, line, message, tuple(results), _already_hold(results))

    with journal.clock.waiting():  # trials share this work, so the first must not pay for it
        prepared = journal.once("start", Prepared, prepare)
    context.flaky.note(
        Version(context.repo, commit), prepared.results, forgiven=journal.is_overruled(prepared)
    )
    return prepared if prepared.failed_line else None


def prepare_again(
    context: Context, key: str, commit: str, known: Prepared, *, patient: bool
) -> Prepared | None:
    """After a turn on an environment that has never worked. Unless `patient`, the same failure is the end."""

    def prepare() -> Prepared:
        context.notify(Activity("harness", "", "trying the environment again"))
        failure = _try(context, context.repo.source(commit))
        if failure and failure.line == known.failed_line and not patient:
            raise TrialOver(
                "environment",
                f"the environment failed before the Builder's turn, and still does. {_ADVICE}\n{failure}",
            )
        return Prepared(commit, failure.line, str(failure)) if failure else Prepared(commit)

    prepared = context.journal.once(key, Prepared, prepare, lambda record: record.commit == commit)
    return prepared if prepared.failed_line else None


def require_no_outage(context: Context, results: Sequence[PhaseResult]) -> None:
    """If checks could not run, try the last commit on which they could. A server may have gone down."""
    if not _is_broken(results):
        return
    worked = [
        record.commit
        for record in list(context.journal.records)
        if (isinstance(record, Prepared) and not record.message)
        or (isinstance(record, Verified) and not _is_broken(record.results))
    ]
    if not worked:
        return
    source = context.repo.source(worked[-1])
    # With `alter`, `setup` runs again although its result is kept.
    with context.environment.open(source, context.stop, alter=lambda _: None) as view:
        failure = view.failure
    if failure := failure or _try(context, source):
        raise TrialOver(
            "environment", f"the environment now fails on a commit on which it worked. {_ADVICE}\n{failure}"
        )


def _is_broken(results: Sequence[PhaseResult]) -> bool:
    return any(result.checks and not any(check.ran for check in result.checks) for result in results)


def is_step_back(settings: Settings, known: Prepared, now: Prepared) -> bool:
    """Whether a line fails now that had worked."""
    lines = _lines(settings)
    return now.failed_line in lines[: lines.index(known.failed_line) if known.failed_line in lines else 0]


def _try(context: Context, source: Source) -> PreparationError | None:
    try:
        context.environment.prepare(source, context.stop)
    except PreparationError as failure:
        return failure
    return None


def _on_reference(context: Context, on_start: PreparationError | None) -> PreparationError | None:
    """The failure that counts. If the reference works, then mending the start is part of the problem."""
    settings = context.problem.settings
    if not on_start and not (settings.start == "empty" and _lines(settings)):
        return None
    with context.spec.files.open_reference(context.problem) as reference:
        return _try(context, reference) if reference else on_start


def _lines(settings: Settings) -> list[str]:
    return [*settings.install, *settings.setup, *settings.services]


def _already_hold(results: Sequence[PhaseResult]) -> tuple[str, ...]:
    return tuple(
        f"all checks of {result.name} hold before the Builder starts, "
        "so they cannot show that the work was done"
        for result in results
        if {check.verdict for check in result.checks} == {"PASS"}
    )
