"""A benchmark's results in the terminal."""

from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.bench.run import Run
from harness.report.console import hanging, text
from harness.report.content.cells import CLOSING_SECTIONS, Cell, Section, Tone, spans
from harness.report.content.outline import outline
from harness.report.variants import Comparison
from harness.system.text import one_line
from harness.trial.journal.summary import TrialSummary

_STYLES: dict[Tone, str] = {"": "", "good": "green", "bad": "bold red", "warn": "yellow", "faint": "dim"}
_STATISTICS = ("levels", "reliability", "effort", "cost")  # of a few trials, the ranking says as much
_MOST_PROBLEMS = 20
_GAP = 2
_LONGEST_WORD = 26


def show_comparison(
    run: Run, summaries: Sequence[TrialSummary], comparison: Comparison, out: Console
) -> None:
    report = outline(run, summaries, comparison)
    few = all(variant.too_few_trials for variant in comparison.variants)
    for section in map(_shortened, report.sections):
        # Whoever is at the terminal has just typed the command, and knows the machine.
        if section.key not in CLOSING_SECTIONS and not (few and section.key in _STATISTICS):
            show_section(section, out)
    # Last, because the end is what stays on the screen.
    _paragraph(out, report.headline, "bold")
    for caution in report.cautions:
        _paragraph(out, caution.text, "yellow")


def show_section(section: Section, out: Console) -> None:
    _paragraph(out, section.title, "bold")
    _paragraph(out, section.intro, "dim")
    if section.rows:
        _table(out, section)
    for note in section.notes:
        _paragraph(out, note, "dim")
    out.print()


def _shortened(section: Section) -> Section:
    rest = len(section.rows) - _MOST_PROBLEMS
    if section.key not in ("problems", "remarks") or rest <= 0:
        return section
    return replace(section, rows=section.rows[:_MOST_PROBLEMS], notes=[f"The report has {rest:,} more."])


def _plain(paragraph: str) -> str:
    return "".join(piece for piece, _ in spans(paragraph))


def _paragraph(out: Console, paragraph: str, style: str) -> None:
    if paragraph:
        hanging(out, Text(), text(_plain(paragraph), style))


def _table(out: Console, section: Section) -> None:
    headings = [_plain(heading) for heading in section.headings]
    rows = [[cell._replace(text=one_line(cell.text)) for cell in row] for row in section.rows]
    columns = list(zip(*rows, strict=True))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    shown = []
    for heading, cells, width in zip(headings, columns, _widths(headings, columns, out.width), strict=True):
        table.add_column(text(heading), width=width, overflow="fold")
        stacked = any(_cell(cell).cell_len > width for cell in cells)
        shown.append([_cell(cell, stacked=stacked) for cell in cells])
    for row in zip(*shown, strict=True):
        table.add_row(*row)
    out.print(table)


def _widths(headings: Sequence[str], columns: Sequence[Sequence[Cell]], room: int) -> list[int]:
    """Wrap headings first, then cells at their spaces, and break a word only when nothing else helps."""
    stages = []
    for heading, cells in zip(headings, columns, strict=True):
        whole = [_cell(cell).plain for cell in cells]
        words = [word for cell in cells for part in cell[:2] for word in _unbroken(str(part))]
        titles = [word[:_LONGEST_WORD] for word in heading.split()]
        needs = ([heading, *whole], titles + whole, titles + words, ["x"])
        stages.append([max(Text(piece).cell_len for piece in pieces) for pieces in needs])
    widths, *tighter = map(list, zip(*stages, strict=True))
    room -= _GAP * (len(widths) - 1)
    for floors in tighter:
        while sum(widths) > room:
            slack = [place for place, floor in enumerate(floors) if widths[place] > floor]
            if not slack:
                break
            widths[max(slack, key=widths.__getitem__)] -= 1
    return widths


def _unbroken(content: str) -> list[str]:
    """The pieces that each stay on one line. A figure keeps its unit, and a very long name may break."""
    if len(content) <= 8:
        return [content]
    return [word[:_LONGEST_WORD] for word in content.split()]


def _cell(cell: Cell, *, stacked: bool = False) -> Text:
    main = text(cell.text, _STYLES[cell.tone])
    if not cell.aside:
        return main
    aside = f" ({cell.aside})"
    if stacked:
        aside = f"\n{cell.aside}"
    elif cell.rate:  # its interval cannot be mistaken for its count, and brackets would not fit in 80 columns
        aside = f" {cell.aside}"
    return Text.assemble(main, text(aside, "dim"))
