"""Estimates with 95% intervals. Where the data cannot carry an interval, there is none."""

import math
import random
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from statistics import NormalDist
from typing import Literal, NamedTuple

from msgspec import Struct

CONFIDENCE = 0.95
RESAMPLES = 2000
# Below this, a bootstrap has too few values to draw from, and no difference is called.
ENOUGH_TRIALS = 5
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_FEW_DEGREES = (12.706, 4.303, 3.182)  # Student's t where the series below is too rough

Conclusion = Literal["higher", "lower", "no-detectable-difference", "too-few-trials", "no-variation"]


class Rate(Struct, frozen=True):
    """A share of trials, with its Wilson interval."""

    count: int
    total: int
    value: float
    low: float
    high: float
    problems: int = 1  # with more than one, `value` is the mean of their rates

    @property
    def is_telling(self) -> bool:
        """Whether it rests on enough for its interval to be worth reading."""
        return (self.problems if self.problems > 1 else self.total) >= ENOUGH_TRIALS


class Estimate(Struct, frozen=True):
    """A mean or a ratio, with its bootstrap interval."""

    value: float
    total: int  # the trials that it rests on
    low: float | None = None  # None: too few trials, or all of them alike
    high: float | None = None  # None beside a `low`: no upper bound


class Difference(Struct, frozen=True):
    """A variant's figure less the baseline's."""

    value: float
    finding: Conclusion
    low: float | None = None
    high: float | None = None


class Resampled(NamedTuple):
    """An estimate with the draws behind it, which a difference needs."""

    estimate: Estimate
    draws: Sequence[float] = ()  # none if there are too few trials


def wilson(count: int, total: int) -> Rate:
    return Rate(count, total, count / total, *wilson_ends(count / total, total, _Z))


def wilson_ends(share: float, size: float, critical: float) -> tuple[float, float]:
    weight = critical**2 / size
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding must not move an end that is exactly 0 or 1.
    return centre - half if share else 0.0, centre + half if share < 1 else 1.0


def rate_difference(rate: Rate, base: Rate) -> Difference:
    """Newcombe's interval. A bootstrap would have no width at 0% and 100%, where these rates often are."""
    value = rate.value - base.value
    if min(rate.total, base.total) < ENOUGH_TRIALS:
        return Difference(value, "too-few-trials")
    below = math.hypot(rate.value - rate.low, base.high - base.value)
    above = math.hypot(rate.high - rate.value, base.value - base.low)
    return called(value, value - below, value + above)


def pass_at_k(successes: int, total: int, k: int) -> float:
    """The chance that at least one of k trials succeeds, estimated without bias."""
    return 1 - pass_all_k(total - successes, total, k)


def pass_all_k(successes: int, total: int, k: int) -> float:
    """pass^k: the chance that all of k trials succeed, estimated without bias."""
    return math.comb(successes, k) / math.comb(total, k)


class Bootstrap:
    """Resamples one variant's trials. Drawing is the slow part, so all its figures share the draws."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._picks: dict[int, list[itemgetter[tuple[float, ...]]]] = {}

    def mean(self, values: Sequence[float]) -> Resampled:
        size = len(values)
        return _resampled(math.fsum(values) / size, size, [total / size for total in self._totals(values)])

    def ratio(self, costs: Sequence[float], successes: Sequence[float]) -> Resampled:
        """All that was spent, for each success. There must be one; a draw without any costs infinity."""
        pairs = zip(self._totals(costs), self._totals(successes), strict=True)
        draws = [cost / wins if wins else math.inf for cost, wins in pairs]
        return _resampled(math.fsum(costs) / sum(successes), len(costs), draws)

    def _totals(self, values: Sequence[float]) -> list[float]:
        size = len(values)
        if size < ENOUGH_TRIALS:
            return []
        if min(values) == max(values):
            return [math.fsum(values)] * RESAMPLES
        if size not in self._picks:
            choose, places = random.Random(self._seed).choices, list(range(size))
            self._picks[size] = [itemgetter(*choose(places, k=size)) for _ in range(RESAMPLES)]
        return [sum(pick(values)) for pick in self._picks[size]]


def resampled_difference(sample: Resampled, base: Resampled) -> Difference:
    value = sample.estimate.value - base.estimate.value
    if not sample.draws or not base.draws:
        return Difference(value, "too-few-trials")
    draws = [ours - theirs for ours, theirs in zip(sample.draws, base.draws, strict=True)]
    size = min(sample.estimate.total, base.estimate.total)
    # Infinity less infinity could be anything, so it counts against both ends.
    low = _ends([-math.inf if math.isnan(draw) else draw for draw in draws], size)[0]
    high = _ends([math.inf if math.isnan(draw) else draw for draw in draws], size)[1]
    if math.isinf(low) or math.isinf(high):
        return Difference(value, "too-few-trials")
    if math.isclose(low, high, abs_tol=1e-12) or sample.estimate.low is base.estimate.low is None:
        alike = math.isclose(sample.estimate.value, base.estimate.value)
        if alike:
            return Difference(0.0, "no-detectable-difference")
        return Difference(value, "no-variation")
    return called(value, low, high)


@cache
def tail(size: int) -> float:
    """The share of draws left out at each end. Cutting 2.5% is too narrow for small samples."""
    return NormalDist().cdf(-math.sqrt(size / (size - 1)) * student_t(size - 1))


def student_t(freedom: int) -> float:
    """The two-sided critical value, by its series in 1/freedom; good to 0.001."""
    if freedom <= len(_FEW_DEGREES):
        return _FEW_DEGREES[freedom - 1]
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / freedom**power for power, term in enumerate(terms))


def _ends(draws: Sequence[float], size: int) -> tuple[float, float]:
    ordered, cut = sorted(draws), int(tail(size) * len(draws))
    return ordered[cut], ordered[-1 - cut]


def _resampled(value: float, size: int, draws: Sequence[float]) -> Resampled:
    low, high = _ends(draws, size) if draws else (value, value)
    if math.isclose(low, high):  # an interval without width would pose as certainty
        return Resampled(Estimate(value, size), draws)
    return Resampled(Estimate(value, size, low, None if math.isinf(high) else high), draws)


def called(value: float, low: float, high: float) -> Difference:
    finding: Conclusion = "no-detectable-difference"
    if low > 0:
        finding = "higher"
    elif high < 0:
        finding = "lower"
    return Difference(value, finding, low, high)
