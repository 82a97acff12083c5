"""The answer that a benchmark is run for: which variant did best, at what cost, and on which problems."""

from collections.abc import Iterator, Mapping, Sequence

from harness.report.content import cells
from harness.report.content.cells import Cell, Names, Section, code, measured, trials_link
from harness.report.sample import solved
from harness.report.variants import Comparison, VariantFigures
from harness.stats.by_problem import POWER
from harness.system.text import count
from harness.trial.journal.summary import TrialSummary


def answer(comparison: Comparison) -> str:
    """A sentence on the first in the ranking; none where too few trials leave it to chance."""
    ranking = comparison.ranking
    if len(ranking) < 2 or any(variant.too_few_trials for variant in ranking):
        return ""
    first, *others = ranking
    close = [variant for variant in others if not _is_behind(variant)]
    if len(close) == len(others):
        return "No variant solves detectably more than another."
    name = code(first.name) + " (scripted)" * first.scripted
    if not close:
        return f"{name} solves detectably more than every other variant."
    return f"{name} ranks first, with no detectable difference from {count(len(close), 'other variant')}."


def problems_note(needed: Mapping[int, int], repeats: int, *, assumed: bool) -> str:
    gaps = sorted(needed, reverse=True)
    sizes = ", ".join(f"{needed[gap]:,} problems for {gap} points" for gap in gaps)
    basis = "with the noise that is usual" if assumed else "with the noise of this run"
    return (
        f"To see a true gap between two variants {POWER:.0%} of the time, at {count(repeats, 'repeat')} and "
        f"{basis}, it takes about {sizes}."
    )


def ranking_sections(comparison: Comparison, repeats: int) -> Iterator[Section]:
    if not (ranking := comparison.ranking):
        return
    names, telling = Names(ranking), any(v.score and v.score.is_telling for v in ranking)
    columns: dict[str, list[Cell]] = {
        "Rank": [Cell(str(v.rank)) for v in ranking],
        names.heading(): [names.cell(v) for v in ranking],
        "Solved": [_solved(v) for v in ranking],
        "False DONE": [_false_dones(v) for v in ranking],
        "Cost": [measured(v.usd.value if v.usd else None, cells.dollars) for v in ranking],
        "Tokens": [measured(v.tokens.total.value if v.tokens else None, cells.tokens) for v in ranking],
        "Time": [measured(v.seconds.value if v.seconds else None, cells.duration) for v in ranking],
    }
    if telling and len(ranking) > 1:
        columns["Against the first"] = [_against_first(v) for v in ranking]
    columns = {name: column for name, column in columns.items() if set(column) != {cells.MISSING}}
    intro = "A trial has solved its problem when it ends as done and every check passes"
    intro += ", the hidden ones too." if comparison.hidden_checks else "."
    if telling:
        intro += (
            " Intervals are 95%, and count problems." if comparison.problems > 1 else " Intervals are 95%."
        )
    notes = ["Cost, tokens and time are means for one trial." if len(columns) > 5 + telling else ""]
    if comparison.problems_needed:
        assumed = len(ranking) < 2 or not telling
        notes.append(problems_note(comparison.problems_needed, repeats, assumed=assumed))
    rows = list(zip(*columns.values(), strict=True))
    yield Section("ranking", "Ranking", intro, list(columns), rows, list(filter(None, notes)))


def problem_sections(comparison: Comparison, trials: Sequence[TrialSummary]) -> Iterator[Section]:
    """A row for each problem. Those that tell the variants apart come first."""
    variants = comparison.ranking
    if comparison.problems < 2 or not variants:
        return
    grid: dict[str, dict[str, list[TrialSummary]]] = {}
    for trial in trials:
        grid.setdefault(trial.problem, {}).setdefault(trial.variant, []).append(trial)
    rows = [
        [Cell(problem), *(_tried(problem, v.name, row.get(v.name, [])) for v in variants)]
        for problem, row in grid.items()
    ]
    rows.sort(key=lambda row: len({cell[:2] for cell in row[1:] if cell.tone != "faint"}) < 2)
    headings = ["Problem", *(code(v.name) + " (scripted)" * v.scripted for v in variants)]
    intro = (
        "Solved trials, of those that count, and how many were false DONEs. "
        "The problems on which the variants differ come first."
    )
    yield Section("problems", "Problems by variant", intro, headings, rows)


def _is_behind(variant: VariantFigures) -> bool:
    return variant.versus_first is not None and variant.versus_first.finding == "lower"


def _solved(variant: VariantFigures) -> Cell:
    cell = cells.rate_cell(variant.score)
    return cell._replace(text=cells.percent(cell.rate.value)) if cell.rate else cell


def _false_dones(variant: VariantFigures) -> Cell:
    cell = cells.rate_cell(variant.false_done, alarm=trials_link(variant=variant.name, result="false"))
    return cell._replace(aside="", rate=None)


def _against_first(variant: VariantFigures) -> Cell:
    if not variant.versus_first:
        return Cell("")
    return Cell(cells.CONCLUSIONS[variant.versus_first.finding], tone="" if _is_behind(variant) else "faint")


def _tried(problem: str, variant: str, trials: Sequence[TrialSummary]) -> Cell:
    counted = [trial for trial in trials if not trial.infrastructure]
    link = trials_link(variant=variant, problem=problem) if trials else ""
    if not counted:
        return Cell("not carried out", tone="faint", link=link)
    wins, false = sum(map(solved, counted)), sum(trial.false_done for trial in counted)
    aside = f"{false} false" if false else ""
    return Cell(
        f"{wins}/{len(counted)}", aside, "good" if wins == len(counted) else "bad" if false else "", link=link
    )
