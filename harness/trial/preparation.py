"""Trying the environment before anything is spent, and deciding whose fault it is when it fails.

Once it has worked, a failure is the Builder's, unless the same step, taken afresh, now fails where it
worked. Until then, the Builder gets one turn for each line that fails, since it may be the thing to mend.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from harness.change.change import Change
from harness.checks.results import Verdict
from harness.checks.runner import Runner, sounds_like_an_outage
from harness.config import Settings
from harness.environment import manifests
from harness.environment.environment import Environment
from harness.environment.errors import PreparationError
from harness.plans.model import Phase
from harness.syntax.reading import has_parser
from harness.system.git.sources import Source
from harness.trial.context import Activity, Context
from harness.trial.journal.policy import TrialOver
from harness.trial.journal.records import Prepared, Verified
from harness.trial.rounds.flaky import Version
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier

_CheckName = tuple[str, str, int]  # its phase, its file and its line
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
        results: Sequence[PhaseResult] = ()
        checked = [phase for phase in phases if phase.checks]
        if checked and not on_start:
            results = context.verifier.at_start(checked, context.stop)
        # The Builder is told the message, so it is never the reference's.
        line = failure.line if failure else None
        message = str(on_start or "")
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
        if not failure:
            return Prepared(commit)
        return Prepared(commit, failure.line, str(failure))

    prepared = context.journal.once(key, Prepared, prepare, lambda record: record.commit == commit)
    return prepared if prepared.failed_line else None


def without_outage(
    context: Context, source: Source, run: Callable[[Source], Sequence[PhaseResult]]
) -> Sequence[PhaseResult]:
    """What `run` gives on the work. If its checks cannot run because a server is down, the trial ends."""
    results = run(source)
    if not _is_broken(results):
        return results
    context.notify(Activity("harness", "", "trying the environment afresh where it has worked"))
    with context.environment.open(source, context.stop) as view:
        # An install takes long, so it is not repeated if it is known to have worked.
        install_worked = view.failure is not None and view.failure.stage != "install"
    with context.journal.clock.waiting(), _known_to_work(context) as sources:
        for known in sources:
            if failure := _try_afresh(context, known, with_install=not install_worked):
                detail = f"the environment now fails on a commit on which it worked. {_ADVICE}\n{failure}"
                raise TrialOver("environment", detail)
    failure = _try(context, source)  # the server may have come back just now
    if failure and _is_an_outage(context, source, failure):
        raise TrialOver("environment", f"`install` cannot reach its package server. {_ADVICE}\n{failure}")
    return run(source)


def _is_an_outage(context: Context, source: Source, failure: PreparationError) -> bool:
    """The start may need no server, and so cannot show one to be down.

    The words count only if the work's manifests can neither have printed them nor named another server.
    """
    if failure.stage != "install" or not sounds_like_an_outage(failure.output):
        return False
    change = Change(context.repo.start, source)
    seen = set(manifests.seen(source, context.settings.install_from)).intersection(change.paths)
    added = "\n".join(line for path in seen for line in change.shown(path) if line.startswith("+"))
    return not (sounds_like_an_outage(added) or "://" in added or any(map(has_parser, seen)))


def require_reachable(context: Context, phases: Sequence[Phase], results: Sequence[PhaseResult]) -> None:
    """A check that has the network can fail with a server. So if it held on the start, try it there again."""
    if not context.settings.network:
        return
    on_start = [result for record in context.journal.all(Prepared, "start") for result in record.results]
    held = _checks_with("PASS", on_start)
    lost = held & _checks_with("FAIL", results)
    tasks = [Task(phase) for phase in phases if any(name == phase.name for name, _, _ in lost)]
    if tasks:
        now = Verifier(Runner(context.environment)).verify(context.repo.start, tasks, context.stop)
        _end_if_any(lost & _checks_with("FAIL", now), "on the start, where it held before")


def require_no_shared_failure(work: Sequence[PhaseResult], right: Sequence[PhaseResult], where: str) -> None:
    """A check that fails on code which is known to be right says nothing of the work."""
    _end_if_any(_checks_with("FAIL", work) & _checks_with("FAIL", right), where)


def _checks_with(verdict: Verdict, results: Sequence[PhaseResult]) -> set[_CheckName]:
    return {
        (result.name, check.path, check.line)
        for result in results
        for check in result.checks
        if check.origin == "plan" and check.verdict == verdict and check.ran
    }


def _end_if_any(failing: set[_CheckName], where: str) -> None:
    if failing:
        _, path, line = min(failing)
        cause = "so a server may be down, or the environment may have changed"
        raise TrialOver("environment", f"the check at {path}:{line} now fails {where}, {cause}. {_ADVICE}")


@contextmanager
def _known_to_work(context: Context) -> Iterator[list[Source]]:
    """The last commit on which the environment worked, and the reference if it stood in for the start."""
    sources, reference_worked = [], False
    for record in list(context.journal.records):
        if isinstance(record, Verified) and not _is_broken(record.results):
            sources = [context.repo.source(record.commit)]
        elif isinstance(record, Prepared) and not record.failed_line:
            reference_worked |= bool(record.message) or context.settings.start == "empty"
            if not record.message:
                sources = [context.repo.source(record.commit)]
    if not reference_worked:
        yield sources
        return
    with context.spec.files.open_reference(context.problem) as reference:
        yield [*sources, *filter(None, [reference])]


def _try_afresh(context: Context, source: Source, *, with_install: bool) -> PreparationError | None:
    if with_install:
        return _try(replace(context, environment=afresh(context.environment)), source)
    # With `alter`, `setup` runs again although its result is kept.
    with context.environment.open(source, context.stop, alter=lambda _: None) as view:
        failure = view.failure
    return failure or _try(context, source)


def afresh(environment: Environment) -> Environment:
    """The same, but it trusts nothing that was prepared until now."""
    return replace(environment, fresh=True, started=time.time())


def _is_broken(results: Sequence[PhaseResult]) -> bool:
    return any(result.checks and not any(check.ran for check in result.checks) for result in results)


def is_step_back(settings: Settings, known: Prepared, now: Prepared) -> bool:
    """Whether a line fails now that had worked."""
    lines = _lines(settings)
    if known.failed_line not in lines:
        return False
    return now.failed_line in lines[: lines.index(known.failed_line)]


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
        if not reference:
            return on_start
        return _try(context, reference)


def _lines(settings: Settings) -> list[str]:
    return [*settings.install, *settings.setup, *settings.services]


def _already_hold(results: Sequence[PhaseResult]) -> tuple[str, ...]:
    return tuple(
        f"all checks of {result.name} hold before the Builder starts, "
        "so they cannot show that the work was done"
        for result in results
        if _holds(result)
    )


def held_at_start(context: Context, phase: str) -> bool:
    prepared = context.journal.all(Prepared, "start")
    return any(result.name == phase and _holds(result) for record in prepared for result in record.results)


def _holds(result: PhaseResult) -> bool:
    return {check.verdict for check in result.checks} == {"PASS"}
