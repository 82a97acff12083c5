"""Carrying a stopped trial on, with a hint, higher limits or acceptances, or starting a damaged one again.

Steering is one record in the journal. The trial is then resumed as any other: it takes its recorded
steps again, and passes the place where it stopped, because what stopped it came before that record.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.change.rules import ALL
from harness.config import Limits
from harness.errors import HarnessError
from harness.system import processes
from harness.trial.journal.journal import JOURNAL_FILE, Journal, read_journal
from harness.trial.journal.policy import is_infrastructure
from harness.trial.journal.records import (
    Applied,
    Merged,
    Record,
    RoundEnded,
    Steered,
    TrialEnded,
    TrialStarted,
    TurnEnded,
    TurnStarted,
)
from harness.trial.journal.summary import ending, summarize
from harness.trial.repo import REPO_FOLDER, TrialRepo
from harness.trial.spec import Approach, TrialSpec
from harness.trial.turn.agent_workspace import close_folder, folder_for
from harness.trial.turn.budget import Spent, reached

# The journal moves last: until it has, the next resume finds the damage again.
_PARTS = (REPO_FOLDER, "logs", "transcripts", JOURNAL_FILE)


def steer(folder: Path, spec: TrialSpec, steering: Steered) -> None:
    """Make the trial in this folder unfinished again, or say why that would not carry it on."""
    records = read_journal(folder)
    if reason := obstacle(records, spec.approach, steering):
        raise HarnessError(reason)
    if is_damaged(spec, folder, records):
        raise HarnessError(f"the trial's repository in {folder} is damaged, so its work cannot be carried on")
    if ALL in steering.accept:  # never those that further work may bring
        steering = replace(steering, accept=tuple(acceptable(records)))
    Journal(folder, lambda _: None).add(steering)


def obstacle(records: Sequence[Record], approach: Approach, steering: Steered) -> str | None:
    """Why this steering would not carry the trial on; None if it would."""
    end = ending(records)
    if not records:
        return "the trial has not started, so there is nothing to carry on; resume it without these options"
    if reason := _unacceptable(records, steering.accept):
        return reason
    if end.outcome == "needs-review":
        if steering.accept:
            return None
        return f"the trial waits for your review. To complete it, give --accept ID or --accept {ALL}"
    if end.failure is None:
        return f"the trial has ended as {end.outcome}, so there is nothing to carry on; start a new run"
    if flags := _missing(records, approach, steering):
        return f"the trial has stopped: {end.detail.rstrip('.')}. To carry it on, give {' '.join(flags)}"
    return None


def way_on(records: Sequence[Record], approach: Approach) -> str | None:
    """The options of `harness resume` that carry a stopped trial on; None if it is not stopped."""
    if ending(records).outcome == "needs-review":
        return f"--accept {ALL}"
    failure = ending(records).failure
    if failure is None or is_infrastructure(failure):
        return None
    return " ".join(_missing(records, approach, Steered()))


def acceptable(records: Sequence[Record]) -> list[str]:
    """The ids of the trial's open findings that the user can accept."""
    findings = summarize("", "", records).findings
    return [finding.id for finding in findings if finding.is_open and finding.can_be_accepted]


def _unacceptable(records: Sequence[Record], names: Sequence[str]) -> str | None:
    if not names:
        return None
    known = acceptable(records)
    if not known:
        return "the trial has no open finding that can be accepted"
    for name in names:
        if name not in (*known, ALL):
            return f"--accept {name}: the findings that can be accepted are {', '.join(known)}"
    return None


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
            question = ""
            if record.failure == "blocked":
                question = f"The Builder was blocked in {record.detail}\n"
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
    if failure == "blocked":
        return ['--hint "YOUR ANSWER"', *flags]
    return ['--hint "YOUR ADVICE"', *flags]


def is_damaged(spec: TrialSpec, folder: Path, records: Sequence[Record]) -> bool:
    """Whether the repository lacks anything that these records of its trial build on."""
    commits = [r.commit for r in records if isinstance(r, TrialStarted | TurnEnded | RoundEnded | Merged)]
    commits += [record.commit for record in records if isinstance(record, Applied) and record.commit]
    try:
        return bool(commits) and not TrialRepo(folder, spec.files.start, spec.problem.commit).holds(commits)
    except HarnessError:
        return True


def set_aside(folder: Path, records: Sequence[Record]) -> str:
    """Make room for a new start, and lose nothing. Returns the warning for the user."""
    for turn in {r.key: r for r in records if isinstance(r, TurnStarted | TurnEnded)}.values():
        if isinstance(turn, TurnStarted):  # a crash left it open
            processes.sweep(turn.mark)
    for started in (record for record in records if isinstance(record, TrialStarted)):
        close_folder(folder_for(started.uid), ())
    aside = next(path for n in itertools.count(1) if not (path := folder / f"damaged-{n}").exists())
    aside.mkdir()
    for name in _PARTS:
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    return (
        "the trial's repository was damaged, so the trial was started again. "
        f"The first try is in {aside.name}/, and what it spent is not in the figures"
    )
