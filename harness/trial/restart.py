"""A trial whose repository is damaged cannot be resumed, so it is set aside and started again."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError
from harness.system import processes
from harness.trial.journal.journal import JOURNAL_FILE
from harness.trial.journal.records import Merged, Record, RoundEnded, TrialStarted, TurnEnded, TurnStarted
from harness.trial.repo import REPO_FOLDER, TrialRepo
from harness.trial.spec import TrialSpec
from harness.trial.turn.agent_folders import close_folder, folder_for

# The journal moves last: until it has, the next resume finds the damage again.
_PARTS = (REPO_FOLDER, "logs", "transcripts", JOURNAL_FILE)


def is_damaged(spec: TrialSpec, folder: Path, records: Sequence[Record]) -> bool:
    """Whether the repository lacks anything that these records of its trial build on."""
    commits = [r.commit for r in records if isinstance(r, TrialStarted | TurnEnded | RoundEnded | Merged)]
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
