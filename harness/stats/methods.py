"""The two ways to estimate a figure, behind one interface: from trials of one problem, or from problems."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from harness.stats import by_problem, intervals
from harness.stats.by_problem import Groups, ProblemBootstrap
from harness.stats.intervals import Bootstrap, Difference, Estimate, Rate, Resampled, pass_all_k, pass_at_k

LARGEST_K = 10


class PassK(Struct, frozen=True):
    k: int
    at_least_one: float  # pass@k
    all: float  # pass^k
    at_least_one_low: float
    at_least_one_high: float
    all_low: float
    all_high: float


class Measured(Struct, frozen=True):
    """A variant's values of one figure. With `successes`, the figure is what one of those costs."""

    variant: str
    values: Groups
    successes: Groups | None = None


class Method(Protocol):
    def rate(self, groups: Groups) -> Rate: ...

    def rate_difference(self, ours: Groups, base: Groups) -> Difference | None: ...

    def pass_k(self, groups: Groups, k: int) -> PassK: ...

    def estimate(self, figure: Measured) -> Estimate: ...

    def difference(self, ours: Measured, base: Measured) -> Difference | None: ...


class ByTrial:
    """For a run of one problem."""

    def __init__(self) -> None:
        self._bootstraps: dict[str, Bootstrap] = {}

    def rate(self, groups: Groups) -> Rate:
        values = _pooled(groups)
        return intervals.wilson(round(sum(values)), len(values))

    def rate_difference(self, ours: Groups, base: Groups) -> Difference:
        return intervals.rate_difference(self.rate(ours), self.rate(base))

    def pass_k(self, groups: Groups, k: int) -> PassK:
        """Both chances rise with the rate, so the ends of its interval give theirs."""
        rate = self.rate(groups)
        some, every = pass_at_k(rate.count, rate.total, k), pass_all_k(rate.count, rate.total, k)
        some_ends = min(some, 1 - (1 - rate.low) ** k), max(some, 1 - (1 - rate.high) ** k)
        return PassK(k, some, every, *some_ends, min(every, rate.low**k), max(every, rate.high**k))

    def estimate(self, figure: Measured) -> Estimate:
        return self._resampled(figure).estimate

    def difference(self, ours: Measured, base: Measured) -> Difference:
        return intervals.resampled_difference(self._resampled(ours), self._resampled(base))

    def _resampled(self, figure: Measured) -> Resampled:
        bootstrap = self._bootstraps.setdefault(figure.variant, Bootstrap(seed=figure.variant))
        if figure.successes is None:
            return bootstrap.mean(_pooled(figure.values))
        return bootstrap.ratio(_pooled(figure.values), _pooled(figure.successes))


class ByProblem:
    """For a suite. Variants are compared on the problems that both have."""

    def __init__(self) -> None:
        self._bootstrap = ProblemBootstrap()

    def rate(self, groups: Groups) -> Rate:
        return by_problem.rate(groups)

    def rate_difference(self, ours: Groups, base: Groups) -> Difference | None:
        return by_problem.rate_difference(ours, base)

    def pass_k(self, groups: Groups, k: int) -> PassK:
        tries = [(round(sum(values)), len(values)) for values in groups.values()]
        draws = min(total for _, total in tries) / k
        some, every = (
            by_problem.mean_share([chance(count, total, k) for count, total in tries], draws)
            for chance in (pass_at_k, pass_all_k)
        )
        return PassK(k, some[0], every[0], *some[1:], *every[1:])

    def estimate(self, figure: Measured) -> Estimate:
        if figure.successes is None:
            return by_problem.mean(figure.values)
        return self._bootstrap.per_success(figure.values, figure.successes)

    def difference(self, ours: Measured, base: Measured) -> Difference | None:
        successes = None
        if ours.successes and base.successes:
            successes = (ours.successes, base.successes)
        return self._bootstrap.difference(ours.values, base.values, successes)


def every_pass_k(method: Method, groups: Groups) -> tuple[PassK, ...]:
    """For each k that every problem has enough trials for."""
    most = min(map(len, groups.values()), default=0)
    return tuple(method.pass_k(groups, k) for k in range(1, min(most, LARGEST_K) + 1))


def _pooled(groups: Groups) -> Sequence[float]:
    return [value for values in groups.values() for value in values]
