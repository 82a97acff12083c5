import itertools
import random

import pytest
from scipy import stats

from harness.stats.intervals import (
    Bootstrap,
    Difference,
    Estimate,
    pass_all_k,
    pass_at_k,
    rate_difference,
    resampled_difference,
    student_t,
    tail,
    wilson,
)


def sample(size, seed, centre=100):
    chance = random.Random(seed)
    return [centre * chance.lognormvariate(0, 0.4) for _ in range(size)]


def scipy_interval(samples, statistic, **options):
    level = 1 - 2 * tail(min(map(len, samples)))
    found = stats.bootstrap(samples, statistic, method="percentile", confidence_level=level, rng=0, **options)
    low, high = found.confidence_interval
    return pytest.approx((low, high), abs=0.07 * (high - low))


@pytest.mark.parametrize("total", [1, 2, 5, 29, 263])
def test_wilson_agrees_with_scipy(total):
    for count in {0, 1, total // 3, total - 1, total}:
        rate = wilson(count, total)
        expected = stats.binomtest(count, total).proportion_ci(method="wilson")
        assert (rate.low, rate.high) == pytest.approx(tuple(expected), abs=1e-12)
    assert (wilson(0, total).low, wilson(total, total).high) == (0, 1)


@pytest.mark.parametrize(
    ("first", "second", "interval", "finding"),
    [  # Newcombe's own examples (Statistics in Medicine 17, 1998), method 10
        ((56, 70), (48, 80), (0.0524, 0.3339), "higher"),
        ((9, 10), (3, 10), (0.1705, 0.8090), "higher"),
        ((0, 10), (0, 20), (-0.1611, 0.2775), "no-detectable-difference"),
        ((10, 10), (0, 20), (0.6791, 1.0), "higher"),
    ],
)
def test_a_difference_of_rates_agrees_with_published_values(first, second, interval, finding):
    difference = rate_difference(wilson(*first), wilson(*second))
    assert (difference.low, difference.high) == pytest.approx(interval, abs=1e-4)
    assert difference.finding == finding
    mirrored = rate_difference(wilson(*second), wilson(*first))
    assert (mirrored.low, mirrored.finding) == (-difference.high, finding.replace("higher", "lower"))


def test_even_opposite_rates_are_not_called_from_few_trials():
    assert rate_difference(wilson(4, 4), wilson(0, 100)) == Difference(1, "too-few-trials")


@pytest.mark.parametrize(("successes", "k"), list(itertools.product(range(7), (1, 3, 6))))
def test_pass_k_is_the_share_of_all_subsets(successes, k):
    subsets = list(itertools.combinations([True] * successes + [False] * (6 - successes), k))
    assert pass_at_k(successes, 6, k) == pytest.approx(sum(map(any, subsets)) / len(subsets))
    assert pass_all_k(successes, 6, k) == pytest.approx(sum(map(all, subsets)) / len(subsets))


@pytest.mark.parametrize("freedom", [4, 5, 9, 30, 999])
def test_student_t_agrees_with_scipy(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=1e-3)


def test_bootstrap_intervals_agree_with_scipy():
    costs, others, wins = sample(60, 1), sample(40, 2, centre=150), [n % 3 > 0 for n in range(60)]
    mean, other = Bootstrap("a").mean(costs), Bootstrap("b").mean(others)
    assert (mean.estimate.low, mean.estimate.high) == scipy_interval([costs], lambda x, axis: x.mean(axis))

    ratio = Bootstrap("a").ratio(costs, wins).estimate
    assert ratio.value == pytest.approx(sum(costs) / 40)
    expected = scipy_interval([costs, wins], lambda x, y, axis: x.sum(axis) / y.sum(axis), paired=True)
    assert (ratio.low, ratio.high) == expected

    difference = resampled_difference(mean, other)
    expected = scipy_interval([costs, others], lambda x, y, axis: x.mean(axis) - y.mean(axis))
    assert (difference.low, difference.high) == expected
    assert difference.finding == "lower"


@pytest.mark.parametrize(("size", "covered"), [(5, 0.91), (10, 0.93)])
def test_how_often_the_interval_holds_the_true_mean(size, covered):
    bootstrap, truth = Bootstrap("coverage"), 100 * stats.lognorm(0.4).mean()
    estimates = [bootstrap.mean(sample(size, seed)).estimate for seed in range(500)]
    share = sum(estimate.low <= truth <= estimate.high for estimate in estimates) / len(estimates)
    assert share == pytest.approx(covered, abs=0.011)


def test_the_seed_decides_the_draws():
    values = sample(9, 1)
    assert Bootstrap("a").mean(values) == Bootstrap("a").mean(values) != Bootstrap("b").mean(values)


@pytest.mark.parametrize("values", [[3], [1, 9], [1, 2, 3, 4], [0.1] * 50])
def test_few_or_equal_values_get_no_interval(values):
    estimate = Bootstrap("a").mean(values).estimate
    assert (estimate.low, estimate.high) == (None, None)


def test_differences_without_spread_or_without_trials_are_not_called():
    mean = Bootstrap("a").mean
    assert resampled_difference(mean([4] * 9), mean([3] * 9)) == Difference(1, "no-variation")
    assert resampled_difference(mean([3] * 9), mean([3] * 7)) == Difference(0, "no-detectable-difference")
    assert resampled_difference(mean([900, 901]), mean(sample(9, 1))).finding == "too-few-trials"


def test_a_rare_success_has_no_upper_bound():
    rare = Bootstrap("a").ratio([2] * 8, [True] + [False] * 7)
    assert rare.estimate == Estimate(16, 8, rare.estimate.low, None)
    assert 2 <= rare.estimate.low < 16
    assert resampled_difference(rare, rare).finding == "too-few-trials"
