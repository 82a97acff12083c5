"""Estimates over many problems. Repeats of one problem are alike, so it is the problems that are counted."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean

from msgspec.structs import replace

from harness.stats.intervals import (
    ENOUGH_TRIALS,
    Bootstrap,
    Difference,
    Estimate,
    Rate,
    Resampled,
    called,
    resampled_difference,
    student_t,
    wilson_ends,
)

Groups = Mapping[str, Sequence[float]]  # by problem: a value for each trial, and at least one

POWER = 0.8
# The variance of a problem's difference, where no run has shown it: luck for each repeat, and the rest.
_ASSUMED_LUCK, _ASSUMED_REST = 0.3, 0.05


def rate(groups: Groups) -> Rate:
    """Each problem weighs the same, however often it was tried."""
    value, low, high = mean_share(_means(groups), _repeats(groups))
    count, total = round(sum(map(sum, groups.values()))), _trials(groups)
    return Rate(count, total, value, low, high, len(groups))


def mean_share(shares: Sequence[float], repeats: float) -> tuple[float, float, float]:
    """The mean of the problems' shares, and Wilson's interval for as many trials as their spread is worth."""
    size, value = len(shares), fmean(shares)
    if size < 2:
        return value, 0.0, 1.0
    spread = _variance(shares)
    worth = size * value * (1 - value) / spread if spread > 1e-12 else size
    return value, *wilson_ends(value, min(max(worth, size), size * repeats), student_t(size - 1))


def rate_difference(ours: Groups, base: Groups) -> Difference | None:
    """A paired t interval. Two made-up problems, one each way, keep it wide where the real ones all agree."""
    ours, base = _paired(ours, base)
    if not ours:
        return None
    gaps = _gaps(ours, base)
    value = fmean(gaps)
    if len(gaps) < ENOUGH_TRIALS:
        return Difference(value, "too-few-trials")
    padded = _padded(gaps, _repeats(ours, base))
    centre, half = fmean(padded), student_t(len(padded) - 1) * math.sqrt(_variance(padded) / len(padded))
    return called(value, max(-1.0, min(value, centre - half)), min(1.0, max(value, centre + half)))


def mean(groups: Groups) -> Estimate:
    """Student's interval for the problems' means. Costs are skewed, so its top is taken on a log scale."""
    means = _means(groups)
    value, size = fmean(means), len(means)
    if size < ENOUGH_TRIALS or math.isclose(min(means), max(means)):
        return Estimate(value, _trials(groups))
    half = student_t(size - 1) * math.sqrt(_variance(means) / size)
    return Estimate(value, _trials(groups), max(0.0, value - half), value * math.exp(half / value))


class ProblemBootstrap:
    """Resamples problems. All figures and variants share the draws, which is what pairs them."""

    def __init__(self) -> None:
        self._bootstrap = Bootstrap(seed="problems")

    def per_success(self, costs: Groups, successes: Groups) -> Estimate:
        return replace(self._resampled(costs, successes).estimate, total=_trials(costs))

    def difference(
        self, ours: Groups, base: Groups, successes: tuple[Groups, Groups] | None = None
    ) -> Difference | None:
        ours, base = _paired(ours, base)
        wins = [{name: side[name] for name in ours} for side in successes] if successes else [None, None]
        if not ours or any(side is not None and not any(_means(side)) for side in wins):
            return None
        return resampled_difference(self._resampled(ours, wins[0]), self._resampled(base, wins[1]))

    def _resampled(self, costs: Groups, successes: Groups | None) -> Resampled:
        if successes is None:
            return self._bootstrap.mean(_means(costs))
        return self._bootstrap.ratio(_means(costs), _means(successes))


def gap_variance(ours: Groups, base: Groups) -> float | None:
    """How much the difference of two rates varies between problems; None if too few show it."""
    ours, base = _paired(ours, base)
    if len(ours) < ENOUGH_TRIALS:
        return None
    return _variance(_padded(_gaps(ours, base), _repeats(ours, base)))


def problems_needed(gap: float, repeats: float, variance: float | None = None) -> int:
    """How many problems `rate_difference` takes to find a true gap of this size four times in five."""
    assumed = _ASSUMED_LUCK / repeats + _ASSUMED_REST
    # Problems that differ by `gap` on average cannot vary less than whole trials allow.
    variance = max(assumed if variance is None else variance, gap * (1 / repeats - gap))
    margin, size = NormalDist().inv_cdf(POWER), ENOUGH_TRIALS
    while True:
        padded = ((size - 1) * variance + 2 / repeats + 2 * gap**2) / (size + 1)
        needed = student_t(size + 1) * math.sqrt(padded * (size + 2)) + margin * math.sqrt(variance * size)
        if gap * size >= needed:
            return size
        size += 1


def _paired(ours: Groups, base: Groups) -> tuple[Groups, Groups]:
    names = ours.keys() & base.keys()
    return {name: ours[name] for name in names}, {name: base[name] for name in names}


def _gaps(ours: Groups, base: Groups) -> list[float]:
    return [mine - theirs for mine, theirs in zip(_means(ours), _means(base), strict=True)]


def _padded(gaps: Sequence[float], repeats: float) -> list[float]:
    return [*gaps, repeats**-0.5, -(repeats**-0.5)]


def _trials(groups: Groups) -> int:
    return sum(map(len, groups.values()))


def _means(groups: Groups) -> list[float]:
    return [fmean(groups[name]) for name in sorted(groups)]


def _repeats(*sides: Groups) -> float:
    """The harmonic mean, as the problems with the fewest repeats bring the most noise."""
    sizes = [len(values) for groups in sides for values in groups.values()]
    return len(sizes) / math.fsum(1 / size for size in sizes)


def _variance(values: Sequence[float]) -> float:
    centre = fmean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)
