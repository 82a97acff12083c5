"""The shapes that a report is made of, and how figures and names are written in them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from harness.report.variants import VariantFigures
from harness.stats.intervals import Conclusion, Difference, Estimate, Rate
from harness.system.text import one_line

Unit = Callable[[float], str]
NOT_MEASURED = "n/a"
KIND_NAMES = {"input": "Input", "cache_read": "Cache read", "cache_write": "Cache write", "output": "Output"}
CONCLUSIONS: dict[Conclusion, str] = {
    "higher": "higher",
    "lower": "lower",
    "no-detectable-difference": "no detectable difference",
    "too-few-trials": "too few trials to tell",
    "no-variation": "no interval: all trials alike",
}


Tone = Literal["", "good", "bad", "warn", "faint"]
CLOSING_SECTIONS = ("origin", "setups", "live")  # on how the run was made, not on its results


class Cell(NamedTuple):
    """Its text is untrusted and whole: each format escapes it, and shortens or folds it."""

    text: str
    aside: str = ""  # an interval or a remark, shown more quietly
    tone: Tone = ""
    rate: Rate | None = None  # for formats that can draw it
    link: str = ""  # the trials behind it, as a fragment of report.html's address


MISSING = Cell(NOT_MEASURED, tone="faint")


@dataclass(frozen=True)
class Section:
    """Headings and paragraphs are our own words, and anything else in them goes through `code`."""

    key: str
    title: str
    intro: str = ""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    notes: Sequence[str] = ()
    command: str = ""  # a shell line, shown last


@dataclass(frozen=True)
class Report:
    title: str
    headline: str
    cautions: Sequence[Cell]  # their text is a paragraph
    sections: Sequence[Section]
    link: str = ""  # to the false DONEs that the headline counts
    quote: str = ""  # why a single trial ended, in the words of whoever ended it


def trials_link(**choices: str) -> str:
    """Chooses trials by `variant`, `problem`, `result` and `warning`, and opens the first."""
    return urlencode({**choices, "open": "first"})


def code(content: str) -> str:
    """Untrusted text as a code span of a paragraph."""
    return f"`{one_line(content).replace('`', chr(39))}`"


def spans(paragraph: str) -> list[tuple[str, bool]]:
    """The pieces of a paragraph, and whether each is code."""
    return [(piece, place % 2 == 1) for place, piece in enumerate(paragraph.split("`"))]


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def points(share: float) -> str:
    return f"{percent(share).removesuffix('%')} pp"


def number(value: float) -> str:
    if value < 1:
        return f"{value:.2g}"
    return f"{value:,.1f}".removesuffix(".0")


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 1000:
        return f"{seconds:.{1 if seconds < 100 else 0}f} s"
    return f"{seconds / 60:,.0f} min"


def tokens(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    if value < 10:
        return number(value)
    return f"{value:.0f}"


def dollars(value: float) -> str:
    if 0 < value < 0.00005:
        return "<$0.0001"
    if 0 < value < 0.1:
        return f"${value:.4f}"
    return f"${value:,.2f}"


def measured(value: float | None, unit: Unit) -> Cell:
    if value is None:
        return MISSING
    return Cell(unit(value))


def share_span(low: float, high: float) -> str:
    return f"{percent(low).removesuffix('%')}–{percent(high)}"


def rate_cell(rate: Rate | None, link: str = "", *, is_bad: bool = False) -> Cell:
    """`link` leads to the trials that it counts."""
    if rate is None:
        return MISSING
    cell = Cell(f"{rate.count}/{rate.total}")
    if rate.is_telling:
        cell = cell._replace(aside=share_span(rate.low, rate.high), rate=rate)
    if rate.count:
        cell = cell._replace(link=link, tone="bad" if is_bad else "")
    return cell


def linked_rate(variant: VariantFigures, figure: str) -> Cell:
    link = trials_link(variant=variant.name, result=figure)
    return rate_cell(getattr(variant, figure), link, is_bad=figure in ("false_done", "stopped_by_guard"))


def linked_mean(variant: VariantFigures, figure: str) -> Cell:
    """The mean of a count. It leads to the trials in which that is not 0."""
    estimate = getattr(variant, figure)
    cell = estimate_cell(estimate, number, variant.counted)
    if estimate and estimate.value:
        return cell._replace(link=trials_link(variant=variant.name, result=figure))
    return cell


def estimate_cell(estimate: Estimate | None, unit: Unit, counted: int) -> Cell:
    if estimate is None:
        return MISSING
    asides = []
    if estimate.low is not None:
        high = "∞" if estimate.high is None else unit(estimate.high)
        asides.append(_span(unit(estimate.low), high, "–"))
    if estimate.total < counted:
        asides.append(f"{estimate.total} of {counted} trials")
    return Cell(unit(estimate.value), ", ".join(asides))


def difference_cells(difference: Difference, unit: Unit, *, more_is_better: bool) -> list[Cell]:
    def signed(value: float) -> str:
        if value < 0:
            return f"−{unit(-value)}"
        return f"+{unit(value)}" if value else unit(0)

    low, high = difference.low, difference.high
    interval = "" if low is None or high is None else _span(signed(low), signed(high), " to ")
    tone: Tone = "faint"
    if difference.finding in ("higher", "lower"):
        tone = "bad"
        if (difference.finding == "higher") == more_is_better:
            tone = "good"
    return [Cell(signed(difference.value), interval), Cell(CONCLUSIONS[difference.finding], tone=tone)]


def _span(low: str, high: str, link: str) -> str:
    """A unit that both ends share is written once."""
    figure, _, unit = low.partition(" ")
    if unit and high.endswith(f" {unit}"):
        low = figure
    return f"{low}{link}{high}"


def gate_list(gates: Iterable[str]) -> str:
    """ "parse/D1, D2; eval/D3"."""
    phases: dict[str, list[str]] = {}
    for gate in gates:
        phase, _, name = gate.rpartition("/")
        phases.setdefault(phase, []).append(name)
    return "; ".join(f"{phase}/{', '.join(names)}" for phase, names in phases.items())


class Names:
    """Labels the scripted rows of a table: in the heading if all are, or else one by one."""

    def __init__(self, variants: Sequence[VariantFigures]) -> None:
        self._all = all(variant.scripted for variant in variants)

    def heading(self, noun: str = "Variant") -> str:
        if self._all:
            return f"{noun} (scripted)"
        return noun

    def cell(self, variant: VariantFigures, name: str | None = None) -> Cell:
        return Cell(name or variant.name, "scripted" if variant.scripted and not self._all else "")
