"""The tables of each variant's statistics."""

from collections.abc import Iterator, Sequence

from harness.report.content import cells
from harness.report.content.cells import (
    KIND_NAMES,
    MISSING,
    Cell,
    Names,
    Section,
    Unit,
    code,
    estimate_cell,
    linked_mean,
    linked_rate,
)
from harness.report.sample import TokenMeans
from harness.report.variants import Comparison, VariantFigures
from harness.stats.intervals import ENOUGH_TRIALS

_SHOWN_K = 5
_LEVELS = ("claimed_done", "visible_pass", "hidden_pass", "false_done")
# The figures that are set against the baseline's: label, unit, and whether more is better.
_COMPARED: dict[str, tuple[str, Unit, bool]] = {
    "completion": ("Completion", cells.points, True),
    "hidden_pass": ("Hidden pass", cells.points, True),
    "success": ("Success", cells.points, True),
    "false_done": ("False DONE", cells.points, False),
    "rounds": ("Rounds", cells.number, False),
    "false_claims": ("False claims", cells.number, False),
    "unconfirmed_findings": ("Unconfirmed findings", cells.number, False),
    "seconds": ("Time", cells.duration, False),
    "tokens": ("Tokens", cells.tokens, False),
    "usd": ("Cost", cells.dollars, False),
    "tokens_per_success": ("Tokens per success", cells.tokens, False),
    "usd_per_success": ("Cost per success", cells.dollars, False),
}


def figure_sections(comparison: Comparison) -> Iterator[Section]:
    variants = comparison.variants
    if not any(variant.counted for variant in variants):
        return
    yield _levels(variants)
    yield _reliability(comparison)
    yield _effort(variants)
    if measured := [variant for variant in variants if token_rows(variant)]:
        yield _tokens(measured)
    if any(variant.tokens or variant.usd for variant in variants):
        yield _cost(variants)
    if len(variants) > 1 and not all(variant.too_few_trials for variant in variants):
        yield _differences(comparison)


def token_rows(variant: VariantFigures) -> list[tuple[str, TokenMeans]]:
    """Each role's tokens, after their sum if there are two."""
    roles = [(role.title(), means) for role, means in variant.tokens_by_role.items() if means]
    if variant.tokens and len(roles) > 1:
        return [("Both", variant.tokens), *roles]
    return roles


def _intervals(variants: Sequence[VariantFigures]) -> str:
    if all(variant.too_few_trials for variant in variants):
        return ""
    return ", with 95% intervals"


def _levels(variants: Sequence[VariantFigures]) -> Section:
    names = Names(variants)
    return Section(
        "levels",
        "Three levels of done",
        f"Counts of trials{_intervals(variants)}.",
        [names.heading(), "Claimed done", "Visible gates pass", "Hidden checks pass", "False DONE"],
        [[names.cell(v), *(linked_rate(v, figure) for figure in _LEVELS)] for v in variants],
    )


def _reliability(comparison: Comparison) -> Section:
    names = Names(comparison.variants)
    k = min(_SHOWN_K, max(1, *(len(variant.pass_k) for variant in comparison.variants)))
    headings = [names.heading(), "Completion", "Success"]
    rows = [
        [names.cell(v), linked_rate(v, "completion"), linked_rate(v, "success")] for v in comparison.variants
    ]
    intro = (
        "A trial is complete when it ends as done with every visible gate passing, and a success when the "
        "hidden checks pass too."
    )
    if k > 1 and not all(variant.too_few_trials for variant in comparison.variants):
        verb = "succeed" if comparison.hidden_checks else "complete"
        intro += f" pass@k is the chance that any of k trials {verb}s; pass^k, that all do."
        headings += [f"pass@{k}", f"pass^{k}"]
        rows = [row + _pass_k(variant, k) for row, variant in zip(rows, comparison.variants, strict=True)]
    return Section("reliability", "Completion and success", intro, headings, rows)


def _pass_k(variant: VariantFigures, k: int) -> list[Cell]:
    if len(variant.pass_k) < k:
        return [MISSING, MISSING]
    found = variant.pass_k[k - 1]
    return [
        Cell(cells.percent(chance), "" if variant.too_few_trials else cells.share_span(low, high))
        for chance, low, high in (
            (found.at_least_one, found.at_least_one_low, found.at_least_one_high),
            (found.all, found.all_low, found.all_high),
        )
    ]


def _effort(variants: Sequence[VariantFigures]) -> Section:
    names = Names(variants)
    columns = {
        names.heading(): [names.cell(v) for v in variants],
        "Rounds": [estimate_cell(v.rounds, cells.number, v.counted) for v in variants],
        "False claims": [linked_mean(v, "false_claims") for v in variants],
        "Unconfirmed findings": [linked_mean(v, "unconfirmed_findings") for v in variants],
        "Time": [estimate_cell(v.seconds, cells.duration, v.counted) for v in variants],
        "Tokens": [estimate_cell(v.total_tokens, cells.tokens, v.counted) for v in variants],
    }
    intro = "Means for one trial."
    if _intervals(variants):
        intro = "Means for one trial, with 95% intervals where they vary."
    notes = []
    if any(variant.unconfirmed_findings for variant in variants):
        notes.append(
            "An unconfirmed finding sent a claim back on the Adversary's word alone. It is no false claim."
        )
    else:
        del columns["Unconfirmed findings"]
    if not any(variant.tokens or variant.usd for variant in variants):
        notes.append("Cost and cost per success are n/a: no trial had all its turns measured.")
    return Section("effort", "Effort", intro, list(columns), list(zip(*columns.values(), strict=True)), notes)


def _tokens(variants: Sequence[VariantFigures]) -> Section:
    names = Names(variants)
    return Section(
        "tokens",
        "Tokens by kind and role",
        "Means for one trial. Input is what was not read from the cache.",
        [names.heading(), "Role", *KIND_NAMES.values()],
        [
            [
                Cell("") if place else names.cell(variant),
                Cell(role),
                *(estimate_cell(getattr(means, kind), cells.tokens, variant.counted) for kind in KIND_NAMES),
            ]
            for variant in variants
            for place, (role, means) in enumerate(token_rows(variant))
        ],
    )


def _cost(variants: Sequence[VariantFigures]) -> Section:
    names, rows = Names(variants), []
    for v in variants:
        nothing = Cell("n/a", "no success", "faint") if v.success and not v.success.count else MISSING
        per_success = ((v.usd_per_success, cells.dollars), (v.tokens_per_success, cells.tokens))
        rows.append(
            [
                names.cell(v),
                estimate_cell(v.usd, cells.dollars, v.counted),
                *(estimate_cell(cost, unit, v.counted) if cost else nothing for cost, unit in per_success),
            ]
        )
    return Section(
        "cost",
        "Cost",
        "Per success is all that a variant spent, failed trials included, divided by its hidden-verified "
        "successes. It is n/a unless every trial was measured.",
        [names.heading(), "Cost per trial", "Cost per success", "Tokens per success"],
        rows,
    )


def _differences(comparison: Comparison) -> Section:
    base = next((variant for variant in comparison.variants if variant.name == comparison.baseline), None)
    others = [variant for variant in comparison.variants if variant is not base]
    intro = f"The baseline is {code(comparison.baseline)}{' (scripted)' if base and base.scripted else ''}."
    told = [variant for variant in others if base and not base.too_few_trials and not variant.too_few_trials]
    names, rows, notes = Names(told), [], []
    for variant in told:
        for place, (figure, difference) in enumerate(variant.versus_baseline.items()):
            label, unit, more_is_better = _COMPARED[figure]
            found = cells.difference_cells(difference, unit, more_is_better=more_is_better)
            rows.append([Cell("") if place else names.cell(variant), Cell(label), *found])
    if rows:
        notes.append(
            "pp is percentage points. Each 95% interval stands alone, so where nothing differs, about one "
            "row in twenty still says that it does."
        )
    if len(told) < len(others):
        units = "problems" if comparison.problems > 1 else "trials"
        which = "every variant"
        if told:
            which = ", ".join(code(v.name) for v in others if v not in told)
        notes.append(
            f"For {which} there are too few trials to tell: "
            f"a comparison takes {ENOUGH_TRIALS} {units} on each side."
        )
    headings = [names.heading(), "Figure", "Difference", "Finding"]
    return Section("differences", "Against the baseline", intro, headings, rows, notes)
