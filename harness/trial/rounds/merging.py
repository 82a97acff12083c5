"""Bringing the work of lanes that ran side by side back into one."""

from collections.abc import Sequence

from harness.ledger.names import status_path
from harness.trial.journal.policy import TrialOver, is_infrastructure
from harness.trial.journal.records import Merged
from harness.trial.rounds.lane import Lane
from harness.trial.rounds.review import ReviewState


def gather(lane: Lane, others: Sequence[Lane]) -> None:
    """Take over what these forks of the lane have learnt, and the work of the first."""
    before = dict(lane.reviews)
    for other in others:
        lane.rounds |= other.rounds
        lane.reviews |= {
            name: found for name, found in other.reviews.items() if found != before.get(name, ReviewState())
        }
    lane.head = others[0].head
    lane.unprepared = others[0].unprepared if all(other.unprepared for other in others) else None


def merge(lane: Lane, other: Lane) -> None:
    """Conflicts are left in the files, for the Builder."""
    merged = lane.context.journal.once(lane.next_key(), Merged, lambda: _merged(lane, other))
    lane.conflicts = list(merged.conflicts)
    lane.move(merged.commit)


def keep_work(lane: Lane, others: Sequence[Lane], over: TrialOver) -> TrialOver:
    """The trial ends early, so nobody will resolve a conflict: merge what merges, and name the rest."""
    if is_infrastructure(over.failure):
        return over  # it will be resumed
    left = []
    for other in others:
        merged = _merged(lane, other)
        if merged.conflicts:
            left.append(other.name)
        else:
            lane.move(merged.commit)
    if not left:
        return over
    where = f"the branch {', '.join(left)} of the trial's repository"
    return TrialOver(over.failure, f"{over.detail}; work that conflicts with the rest is only on {where}")


def _merged(lane: Lane, other: Lane) -> Merged:
    notes = [status_path(phase.name) for phase in other.scope[-1:]]
    commit, conflicts = lane.context.repo.merge(lane.head, other.head, other.name, notes)
    return Merged(other.name, commit, tuple(conflicts))
