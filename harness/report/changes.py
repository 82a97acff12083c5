"""What changed between two runs, problem by problem."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec import Struct
from rich.console import Console

from harness.report.comparison import show_section
from harness.report.console import hanging, text
from harness.report.content import cells
from harness.report.content.cells import Cell, Section, code
from harness.report.sample import grouped, solved
from harness.stats.intervals import Difference, Rate
from harness.stats.methods import ByProblem, ByTrial
from harness.trial.journal.summary import TrialSummary


class Changes(Struct, frozen=True):
    """A variant in `compare --json`. The rates are of solved trials, on the problems that both runs count."""

    name: str
    gained: tuple[str, ...]  # problems that the second run solves more often
    lost: tuple[str, ...]
    problems: int
    before: Rate | None
    after: Rate | None
    difference: Difference | None
    scripted: bool


def changes(
    name: str, before: Sequence[TrialSummary], after: Sequence[TrialSummary], *, scripted: bool = False
) -> Changes:
    old, new = (
        grouped([t.unsteered for t in trials if not t.unsteered.infrastructure], solved)
        for trials in (before, after)
    )
    if not (both := [problem for problem in old if problem in new]):
        return Changes(name, (), (), 0, None, None, None, scripted)
    old, new = ({problem: side[problem] for problem in both} for side in (old, new))
    method = ByProblem() if len(both) > 1 else ByTrial()
    return Changes(
        name,
        tuple(problem for problem in both if fmean(new[problem]) > fmean(old[problem])),
        tuple(problem for problem in both if fmean(new[problem]) < fmean(old[problem])),
        len(both),
        method.rate(old),
        method.rate(new),
        method.rate_difference(new, old),
        scripted,
    )


def show_changes(
    first: str, second: str, variants: Sequence[Changes], refused: Mapping[str, str], out: Console
) -> None:
    """`first` and `second` are the runs' names. `refused` says why each problem was not paired."""
    rows = [
        [
            Cell(variant.name, "scripted" if variant.scripted else ""),
            Cell(f"{variant.problems:,}"),
            cells.rate_cell(variant.before),
            cells.rate_cell(variant.after),
            *(
                cells.difference_cells(variant.difference, cells.points, more_is_better=True)
                if variant.difference
                else [cells.MISSING, Cell("nothing to pair", tone="faint")]
            ),
        ]
        for variant in variants
    ]
    intro = f"Solved trials in {code(first)} and then in {code(second)}, on the problems that both have."
    headings = ["Variant", "Problems", "Before", "After", "Difference", "Finding"]
    show_section(Section("changes", "Two runs compared", intro, headings, rows), out)
    for variant in variants:
        for word, problems, style in (("gained", variant.gained, "green"), ("lost", variant.lost, "red")):
            if problems:
                hanging(out, text(f"{variant.name} {word}: ", style), text(", ".join(problems)))
    for problem, reason in refused.items():
        hanging(out, text("not paired: ", "yellow"), text(f"{problem}: {reason}"))
