"""Where the marks of the charts go. Places are percentages, so that the page can scale them."""

import math
from typing import NamedTuple

from harness.report.content import cells
from harness.report.content.cells import Cell
from harness.report.content.figures import token_rows
from harness.report.sample import TOKEN_KINDS
from harness.report.variants import Comparison


class Bar(NamedTuple):
    name: Cell
    role: str
    widths: dict[str, float]  # by kind of token
    total: Cell


class Point(NamedTuple):
    name: Cell
    cost: Cell
    success: Cell
    x: tuple[float, float, float]  # low, value, high
    y: tuple[float, float, float]


class Scatter(NamedTuple):
    cost: str
    success: str
    ticks: list[tuple[float, str]]
    points: list[Point]
    left_out: list[str]


def token_bars(comparison: Comparison) -> list[Bar]:
    rows = [(variant, *row) for variant in comparison.variants for row in token_rows(variant)]
    longest = max((means.total.value for _, _, means in rows), default=0)
    return [
        Bar(
            Cell(variant.name, "scripted" if variant.scripted else ""),
            role,
            {kind: 100 * getattr(means, kind).value / longest for kind in TOKEN_KINDS},
            Cell(
                cells.tokens(means.total.value),
                f"{cells.percent(means.cache_read.value / means.total.value)} cache read",
            ),
        )
        for variant, role, means in rows
        if means.total.value
    ]


def cost_chart(comparison: Comparison) -> Scatter | None:
    """In the unit that most variants were measured in; in time if none has dollars or tokens."""
    variants = comparison.variants
    unit: cells.Unit
    label, unit, costs = max(
        ("Cost", cells.dollars, [v.usd for v in variants]),
        ("Tokens", cells.tokens, [v.total_tokens for v in variants]),
        key=lambda axis: sum(cost is not None for cost in axis[2]),
    )
    if not any(costs):
        label, unit, costs = "Time", cells.duration, [v.seconds for v in variants]
    rates = [v.success if comparison.hidden_checks else v.completion for v in variants]
    drawn = [(v, cost, rate) for v, cost, rate in zip(variants, costs, rates, strict=True) if cost and rate]
    largest = max((cost.high or cost.value for _, cost, _ in drawn), default=0)
    if largest <= 0:
        return None
    step = _round_step(largest / 4)
    steps = math.floor(largest / step) + 1
    scale = 100 / (step * steps)
    points = []
    for variant, cost, rate in drawn:
        low = cost.value if cost.low is None else cost.low
        across = (scale * low, scale * cost.value, scale * (cost.high or cost.value))
        up = (100 * rate.value,) * 3
        if rate.is_telling:
            up = (100 * rate.low, 100 * rate.value, 100 * rate.high)
        name = Cell(variant.name, "scripted" if variant.scripted else "")
        spent = cells.estimate_cell(cost, unit, variant.counted)
        points.append(Point(name, spent, cells.rate_cell(rate), across, up))
    ticks = [(100 * place / steps, unit(step * place) if place else "0") for place in range(steps + 1)]
    shown = {point.name.text for point in points}
    left_out = [variant.name for variant in variants if variant.name not in shown]
    return Scatter(label, "success" if comparison.hidden_checks else "completion", ticks, points, left_out)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
