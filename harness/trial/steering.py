"""Carrying a stopped trial on, with a hint or with higher limits.

Steering is one record in the journal. The trial is then resumed as any other: it takes its recorded
steps again, and passes the place where it stopped, because what stopped it came before that record.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.config import Limits
from harness.errors import HarnessError
from harness.trial.journal.journal import Journal, read_journal
from harness.trial.journal.policy import is_infrastructure
from harness.trial.journal.records import Record, Steered, TrialEnded, TurnEnded
from harness.trial.journal.summary import ending
from harness.trial.restart import is_damaged
from harness.trial.spec import Approach, TrialSpec
from harness.trial.turn.budget import Spent, reached


def steer(folder: Path, spec: TrialSpec, steering: Steered) -> None:
    """Make the trial in this folder unfinished again, or say why that would not carry it on."""
    records = read_journal(folder)
    if reason := obstacle(records, spec.approach, steering):
        raise HarnessError(reason)
    if is_damaged(spec, folder, records):
        raise HarnessError(f"the trial's repository in {folder} is damaged, so its work cannot be carried on")
    Journal(folder, lambda _: None).add(steering)


def obstacle(records: Sequence[Record], approach: Approach, steering: Steered) -> str | None:
    """Why this steering would not carry the trial on; None if it would."""
    end = ending(records)
    if not records:
        return "the trial has not started, so there is nothing to carry on; resume it without these options"
    if end.failure is None:
        return f"the trial has ended as {end.outcome}, so there is nothing to carry on; start a new run"
    if flags := _missing(records, approach, steering):
        return f"the trial has stopped: {end.detail.rstrip('.')}. To carry it on, give {' '.join(flags)}"
    return None


def way_on(records: Sequence[Record], approach: Approach) -> str | None:
    """The options of `harness resume` that carry a stopped trial on; None if it is not stopped."""
    failure = ending(records).failure
    if failure is None or is_infrastructure(failure):
        return None
    return " ".join(_missing(records, approach, Steered()))


def limits_in_force(limits: Limits, steerings: Iterable[Steered]) -> Limits:
    for steering in steerings:
        limits = replace(
            limits,
            usd=steering.usd or limits.usd,
            tokens=steering.tokens or limits.tokens,
            seconds=steering.seconds or limits.seconds,
        )
    return limits


def rounds_in_force(rounds: int, steerings: Iterable[Steered]) -> int:
    """They only ever rise, so that the rounds in the journal can be taken again."""
    return max([rounds, *(steering.rounds or 0 for steering in steerings)])


def hints(records: Iterable[Record]) -> list[str]:
    """What the agents are told of each hint: its words, after the question that it answers."""
    told, question = [], ""
    for record in records:
        if isinstance(record, TrialEnded):
            question = f"The Builder was blocked in {record.detail}\n" if record.failure == "blocked" else ""
        elif isinstance(record, Steered) and record.hint:
            told.append(f"{question}The user says: {record.hint}")
            question = ""
    return told


def _missing(records: Sequence[Record], approach: Approach, steering: Steered) -> list[str]:
    """The options that this steering lacks, each with a value that would do."""
    failure = ending(records).failure
    earlier = [record for record in records if isinstance(record, Steered)]
    spent = Spent.of((r for r in records if isinstance(r, TurnEnded)), records[-1].elapsed)
    flags = [
        f"--{name} {math.ceil(2 * getattr(spent, name))}"
        for name in reached(limits_in_force(approach.limits, [*earlier, steering]), spent)
    ]
    if failure == "rounds":
        limits = [approach.limits.rounds, *(g.max_rounds for g in approach.workflow.gates if g.max_rounds)]
        if (steering.rounds or 0) <= rounds_in_force(min(limits), earlier):
            flags.append(f"--rounds {2 * rounds_in_force(max(limits), earlier)}")
        return flags
    enough = {
        "unchanged": steering.rounds,
        # If no limit of the trial's was reached, it was that of a turn, which starts anew.
        "budget": steering.seconds or reached(limits_in_force(approach.limits, earlier), spent),
    }
    if steering.hint or is_infrastructure(failure) or enough.get(failure or ""):
        return flags
    return ['--hint "YOUR ANSWER"' if failure == "blocked" else '--hint "YOUR ADVICE"', *flags]
