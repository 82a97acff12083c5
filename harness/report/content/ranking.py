"""The answer that a benchmark is run for: which variant did best, at what cost, and on which problems."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from harness.report.content import cells
from harness.report.content.cells import Cell, Names, Section, Tone, code, trials_link
from harness.report.sample import solved
from harness.report.variants import Comparison, VariantFigures
from harness.stats.by_problem import POWER
from harness.stats.intervals import Estimate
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
    basis = "with the noise of this run"
    if assumed:
        basis = "with the noise that is usual"
    return (
        f"To see a true gap between two variants {POWER:.0%} of the time, at {count(repeats, 'repeat')} and "
        f"{basis}, it takes about {sizes}."
    )


def ranking_sections(comparison: Comparison, repeats: int) -> Iterator[Section]:
    ranking = comparison.ranking
    if not ranking:
        return
    names = Names(ranking)
    is_telling = any(v.score and v.score.is_telling for v in ranking)
    is_compared = is_telling and len(ranking) > 1
    # What decides comes first, as a narrow screen shows no more.
    columns = {
        "Rank": [Cell(str(v.rank)) for v in ranking],
        names.heading(): [names.cell(v) for v in ranking],
        "Solved": [_solved(v) for v in ranking],
    }
    if is_compared:
        columns["Against the first"] = [_against_first(v) for v in ranking]
    columns["False DONE"] = [
        cells.linked_rate(v, "false_done")._replace(aside="", rate=None) for v in ranking
    ]
    means = {
        "Cost": [_mean(v.usd, cells.dollars) for v in ranking],
        "Tokens": [_mean(v.total_tokens, cells.tokens) for v in ranking],
        "Time": [_mean(v.seconds, cells.duration) for v in ranking],
    }
    columns |= {name: column for name, column in means.items() if set(column) != {cells.MISSING}}
    notes = []
    if "Cost" in columns or "Tokens" in columns:
        notes.append("Cost, tokens and time are means for one trial.")
    if comparison.problems_needed:
        notes.append(problems_note(comparison.problems_needed, repeats, assumed=not is_compared))
    rows = list(zip(*columns.values(), strict=True))
    yield Section("ranking", "Ranking", _ranking_intro(comparison, is_telling), list(columns), rows, notes)


def _ranking_intro(comparison: Comparison, is_telling: bool) -> str:
    intro = "A trial has solved its problem when it ends as done and every check passes"
    intro += ", the hidden ones too." if comparison.hidden_checks else "."
    if comparison.hidden_checks and any("needs-review" in v.outcomes for v in comparison.variants):
        intro += " So has one that only needs a review, if it passes hidden checks."
    if not is_telling:
        return intro
    if comparison.problems > 1:
        return f"{intro} Intervals are 95%, and count problems."
    return f"{intro} Intervals are 95%."


def problem_sections(
    comparison: Comparison, trials: Sequence[TrialSummary], steered: Collection[str]
) -> Iterator[Section]:
    """A row for each problem. `steered` names the trials that the user has carried on."""
    variants = comparison.ranking
    if comparison.problems < 2 or not variants:
        return
    grid: dict[str, dict[str, list[TrialSummary]]] = {}
    for trial in trials:
        grid.setdefault(trial.problem, {}).setdefault(trial.variant, []).append(trial)
    rows = []
    for problem in sorted(grid, key=lambda name: _spread(grid[name].values()), reverse=True):
        tried = [_tried(grid[problem].get(variant.name, []), steered) for variant in variants]
        rows.append([Cell(problem), *tried])
    headings = ["Problem", *(code(v.name) + " (scripted)" * v.scripted for v in variants)]
    false = ", and how many were false DONEs" * any(trial.false_done for trial in trials)
    order = "The problems on which the variants differ most come first."
    intro = f"Solved trials, of those that count{false}. {order}"
    yield Section("problems", "Problems by variant", intro, headings, rows)


def _spread(variants: Iterable[Sequence[TrialSummary]]) -> tuple[float, float]:
    """How far apart the shares of solved trials are on one problem, and then those of false DONEs."""
    wins, false = [], []
    for trials in variants:
        if counted := [trial for trial in trials if not trial.infrastructure]:
            wins.append(fmean(map(solved, counted)))
            false.append(fmean(trial.false_done for trial in counted))
    if not wins:
        return 0, 0
    return max(wins) - min(wins), max(false) - min(false)


def _is_behind(variant: VariantFigures) -> bool:
    return variant.versus_first is not None and variant.versus_first.finding == "lower"


def _solved(variant: VariantFigures) -> Cell:
    cell = cells.linked_rate(variant, "success" if variant.success else "completion")
    if cell.rate:
        return cell._replace(text=cells.percent(cell.rate.value))
    return cell


def _mean(estimate: Estimate | None, unit: cells.Unit) -> Cell:
    if estimate:
        return Cell(unit(estimate.value))
    return cells.MISSING


def _against_first(variant: VariantFigures) -> Cell:
    if not variant.versus_first:
        return Cell("")
    return Cell(cells.CONCLUSIONS[variant.versus_first.finding], tone="" if _is_behind(variant) else "faint")


def _tried(trials: Sequence[TrialSummary], steered: Collection[str]) -> Cell:
    """One variant's trials of one problem."""
    link = ""
    if trials:
        link = trials_link(variant=trials[0].variant, problem=trials[0].problem)
    counted = [trial for trial in trials if not trial.infrastructure]
    if not counted:
        return Cell("not carried out", tone="faint", link=link)
    wins = sum(map(solved, counted))
    remarks = {
        "false": sum(trial.false_done for trial in counted),
        "steered": sum(trial.name in steered for trial in trials),
        "left out": len(trials) - len(counted),
    }
    tone: Tone = ""
    if wins == len(counted):
        tone = "good"
    elif remarks["false"]:
        tone = "bad"
    elif not wins:
        tone = "warn"
    aside = ", ".join(f"{number} {word}" for word, number in remarks.items() if number)
    return Cell(f"{wins}/{len(counted)}", aside, tone, link=link)
