"""A challenge in the terminal: its progress, the gates, the survivors and the score."""

import math
import threading
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from harness.report.console import hanging, text
from harness.report.gates import show_source, show_warnings
from harness.report.progress import Ticker
from harness.system.text import count, one_line, printable
from harness.verify.challenge.challenger import Progress
from harness.verify.challenge.results import Challenge, GateCatches, MutantResult

_SURVIVORS_SHOWN = 50
_MISSES_SHOWN = 20
_DIFF_STYLES = {"-": "red", "+": "green", "@": "dim"}


class ChallengeProgress(Ticker, Progress):
    def __init__(self) -> None:
        super().__init__()
        self._stage, self._total, self._done, self._survived = "starting", 0, 0, 0
        self._lock = threading.Lock()

    def begin(self, stage: str, total: int = 0) -> None:
        self._stage, self._total, self._done = stage, total, 0

    def advance(self, *, survived: bool = False) -> None:
        with self._lock:
            self._done += 1
            self._survived += survived

    def _counts(self) -> str:
        return f"{self._done}/{self._total}, {self._survived} survived" if self._total else ""

    def line(self) -> str:
        return f"challenging: {self._stage} {self._counts()}".rstrip()

    def picture(self) -> Table:
        row = Table.grid(padding=(0, 2))
        bar = ProgressBar(self._total or None, self._done, width=24)
        row.add_row(text(self._stage, "bold"), bar, self._counts(), text(self.elapsed, "dim"))
        return row


def show_challenge(found: Challenge, min_score: float | None, out: Console) -> None:
    show_source(found.commit, found.sandbox, out)
    _show_survivors(found.with_fate("survived"), out)
    _show_misses(found, out)
    out.print()
    for row in _rows(found, out.width):
        out.print(row, soft_wrap=True)
    if found.mutants and not found.full:
        out.print(
            text("A mutant's run ends at its first catch; --full gives each gate's whole count.", "dim")
        )
    out.print()
    show_warnings(found.warnings, out)
    if found.vacuous:
        hanging(out, text("Vacuous: ", "bold red"), text(f"{', '.join(found.vacuous)}. {_VACUOUS}"))
    if found.idle:
        hanging(out, text("Caught no mutant: ", "yellow"), text(", ".join(found.idle)))
    out.print(_conclusion(found, min_score))


_VACUOUS = (
    "Such a gate passes on an empty workspace. Add a check that needs the work, "
    "or mark one that is meant to pass there with `# holds on empty`."
)


def _show_survivors(survivors: Sequence[MutantResult], out: Console) -> None:
    if not survivors:
        return
    out.print()
    out.print(text(count(len(survivors), "survivor"), "bold"))
    out.print(
        "Every check passes with each of these changes. A survivor may be harmless; if it is a bug, "
        "add a check. To try one, give its diff to `git apply` at the project's root."
    )
    for survivor in survivors[:_SURVIVORS_SHOWN]:
        out.print()
        out.print(_heading(survivor), soft_wrap=True)
        for line in printable(survivor.diff).split("\n")[:-1]:
            if "\t" in line:  # rich would make spaces of it, and the diff would no longer apply
                out.file.write(f"{line}\n")
            else:
                out.print(text(line, _DIFF_STYLES.get(line[:1], "")), soft_wrap=True)
    _show_rest(len(survivors) - _SURVIVORS_SHOWN, out)


def _show_misses(found: Challenge, out: Console) -> None:
    missed = [result for result in found.results if result.missed_by_tests]
    if not missed:
        return
    bound = "At least " if any(result.missed_by_tests is None for result in found.results) else ""
    out.print()
    out.print(
        text(
            f"{bound}{count(len(missed), 'mutant')} that the Builder's tests miss but a check catches", "bold"
        )
    )
    for result in missed[:_MISSES_SHOWN]:
        by = ", ".join(result.gates or result.checks)
        out.print(Text.assemble("  ", _heading(result), text(f"  caught by {by}", "dim")), soft_wrap=True)
    _show_rest(len(missed) - _MISSES_SHOWN, out)


def _show_rest(more: int, out: Console) -> None:
    if more > 0:
        out.print(text(f"… and {more:,} more; --json lists them all", "dim"))


def _heading(result: MutantResult) -> Text:
    return Text.assemble(
        f"#{result.id} ", text(f"{result.file}:{result.line}", "bold"), f"  {result.operator}"
    )


def _rows(found: Challenge, width: int) -> Iterator[Text]:
    id_width = max((cell_len(gate.id) for gate in found.gates), default=0)
    titles = [one_line(gate.title) for gate in found.gates]
    room = max(10, min(width - id_width - 26, max(map(cell_len, titles), default=0)))
    for gate, title in zip(found.gates, titles, strict=True):
        if cell_len(title) > room:
            title = set_cell_size(title, room - 1) + "…"
        title = set_cell_size(title, room)
        yield Text.assemble(
            text(set_cell_size(gate.id, id_width), "bold"), f"  {title}  ", _record(gate, found)
        )


def _record(gate: GateCatches, found: Challenge) -> Text:
    if not gate.checked:
        return text("no check", "yellow")
    if gate.vacuous:
        return text("vacuous", "bold red")
    if not found.mutants:
        return text("not vacuous", "green")
    if not gate.caught:
        return text("caught none", "yellow")
    return text(f"caught {'' if found.full else 'at least '}{len(gate.caught):,}", "green")


def _conclusion(found: Challenge, min_score: float | None) -> Text:
    style, short = "bold", ""
    if not found.reaches(min_score):
        style, short = "bold red", f" --min-score {min_score:g} is not reached."
    if found.score is None:
        why = "no mutants."
        if found.unreadable:
            share = f"{len(found.with_fate('caught')):,} of {count(found.mutants, 'mutant')} caught"
            files = count(len(found.unreadable), "file")
            why = f"{share}, but {files} could not be mutated. Leave such files out with --exclude."
        return Text.assemble(("Score n/a", style), f": {why}{short}")
    caught = found.with_fate("caught")
    limited = sum(result.limit is not None for result in caught)
    parts = [f"{len(caught):,} of {count(found.mutants, 'mutant')} caught"]
    if limited:
        parts.append(f"{limited:,} of them by the time or memory limit")
    if found.candidates:
        parts.append(f"in a sample of {count(found.candidates, 'possible edit')} with seed {found.seed}")
    shown = math.floor(found.score * 10) / 10  # 100% must mean all
    took = f"{found.seconds:.1f} s, {count(found.jobs, 'job')}."
    return Text.assemble((f"Score {shown:.1f}%", style), f": {', '.join(parts)}. {took}{short}")
