"""What follows a failed attempt at a turn: another, a wait, or the end of the trial."""

from harness.trial.context import Context
from harness.trial.journal.journal import Journal
from harness.trial.journal.policy import POLICY, TrialOver, is_infrastructure, wait_before
from harness.trial.journal.records import Resumed, Steered, TurnEnded, Waiting


def wait_or_give_up(context: Context, key: str, who: str, key_remedy: str) -> None:
    """Returns when the turn with this key is to be tried again."""
    journal, limits = context.journal, context.budget.limits
    failed = _failures(journal, key)
    if not failed or not (kind := failed[-1].failure):
        return
    last, rule = failed[-1], POLICY[kind]
    times = sum(attempt.failure == kind for attempt in failed)
    if times > rule.retries:
        remedy = f" To mend it: {last.remedy or key_remedy}" if kind == "auth" else ""
        raise TrialOver(kind, f"{who}: {last.message}{remedy}")
    if rule.backs_off:
        waits = [wait_before(n, limits.backoff_seconds, last.retry_after) for n in range(1, times + 1)]
        if limits.seconds and journal.clock.elapsed + sum(waits) >= limits.seconds:
            raise TrialOver(kind, f"{last.message}; waiting it out would pass the trial's time limit")
        journal.add(Waiting(waits[-1], f"{kind}: {last.message}", key=key))
        with journal.clock.waiting():
            context.stop.sleep(waits[-1])


def _failures(journal: Journal, key: str) -> list[TurnEnded]:
    """The failed attempts that count. Resuming forgives the infrastructure's, and steering all of them."""
    failed: list[TurnEnded] = []
    for record in list(journal.records):
        if isinstance(record, Resumed | Steered):
            failed = [t for t in failed if isinstance(record, Resumed) and not is_infrastructure(t.failure)]
        elif isinstance(record, TurnEnded) and record.key == key and record.failure != "interrupted":
            failed.append(record)
    return failed
