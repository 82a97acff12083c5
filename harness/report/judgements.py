"""An agent outside a trial, in the terminal: its turns as they happen, and its judgements."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich.console import Console

from harness.ledger.judgements import Judgement
from harness.report.console import hanging, text
from harness.system.text import excerpt, one_line

if TYPE_CHECKING:
    from harness.trial.context import Listener


def turn_lines(out: Console) -> "Listener":
    from harness.trial.context import Activity
    from harness.trial.journal.records import Reviewed, TurnStarted, Waiting

    def tell(event: object) -> None:
        match event:
            case Activity(who="harness"):
                line = event.action
            case TurnStarted():
                line = f"{event.phase}: the agent is at work"
            case Waiting():
                line = f"waiting until {event.until.astimezone():%H:%M:%S} after {event.reason}"
            case Reviewed() if event.problem:
                line = f"{event.phase}: the review was sent back. {event.problem}"
            case _:
                return
        out.print(text(one_line(line), "dim"))

    return tell


def show_judgements(judgements: Mapping[str, Judgement], out: Console) -> None:
    """Who judged each phase, and the words of a review that objects."""
    for phase, judgement in judgements.items():
        if judgement.believed:
            out.print(text(f"{phase} was judged by {judgement.label}", "dim"))
            if judgement.veto or "FAIL" in judgement.verdicts.values():
                hanging(out, text("  "), text(excerpt(judgement.review, 3000)))
