"""The intervals for suites, on simulated problems whose true rates are known."""

import math
import random
from statistics import NormalDist, fmean

import pytest

from harness.stats import by_problem
from harness.stats.intervals import wilson
from harness.stats.methods import ByProblem, ByTrial, Measured

RUNS = 600
SIZES = [5, 10, 20, 50]
REPEATS = {"one": [1], "three": [3], "unequal": [1, 1, 2, 5, 8]}
# How able the agent is, how much problems differ, and how much an agent's own luck with a problem does.
WORLDS = [(0, 0.5, 0), (0, 3, 1.5), (2.5, 2, 0), (4, 4, 1.5)]
QUANTILES = [NormalDist().inv_cdf((place + 0.5) / 2000) for place in range(2000)]


def chance(logit):
    return 1 / (1 + math.exp(-logit))


def truth(ability, spread, own, of=lambda rate: rate):
    return fmean(of(chance(ability + math.hypot(spread, own) * z)) for z in QUANTILES)


def simulate(dice, size, repeats, abilities, spread, own):
    sides = [{} for _ in abilities]
    for problem in range(size):
        ease = dice.gauss(0, spread)
        for side, ability in zip(sides, abilities, strict=True):
            rate = chance(ability + ease + dice.gauss(0, own))
            side[str(problem)] = [dice.random() < rate for _ in range(dice.choice(repeats))]
    return sides


@pytest.mark.slow
@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("size", SIZES)
def test_coverage_and_false_findings(size, repeats):
    dice = random.Random(size)
    for ability, *world in WORLDS:
        rate, gap = truth(ability, *world), truth(ability, *world) - truth(ability - 1, *world)
        held = held_gap = false = 0
        for _ in range(RUNS):
            ours, twin, weaker = simulate(
                dice, size, REPEATS[repeats], [ability, ability, ability - 1], *world
            )
            found, apart = by_problem.rate(ours), by_problem.rate_difference(ours, weaker)
            held += found.low <= rate <= found.high
            held_gap += apart.low <= gap <= apart.high
            false += by_problem.rate_difference(ours, twin).finding != "no-detectable-difference"
        print(f"{held / RUNS:.3f} {held_gap / RUNS:.3f} {false / RUNS:.3f}")
        assert min(held, held_gap) / RUNS >= 0.9 and false / RUNS <= 0.07


def test_pooling_the_trials_would_not_cover():
    dice, pooled, counted = random.Random(0), 0, 0
    for _ in range(200):
        found = by_problem.rate(*simulate(dice, 10, [5], [0], 4, 0))
        plain = wilson(found.count, found.total)
        pooled += plain.low <= 0.5 <= plain.high
        counted += found.low <= 0.5 <= found.high
    assert pooled < 160 and counted >= 180


@pytest.mark.parametrize("size", [5, 20])
def test_the_interval_of_pass_at_k_covers(size):
    dice, true = random.Random(1), truth(0, 2, 0, lambda rate: 1 - (1 - rate) ** 3)
    found = [ByProblem().pass_k(*simulate(dice, size, [3, 5], [0], 2, 0), 3) for _ in range(300)]
    assert fmean(one.at_least_one_low <= true <= one.at_least_one_high for one in found) >= 0.9
    assert fmean(one.at_least_one for one in found) == pytest.approx(true, abs=0.03)


def test_pass_k_of_one_problem_has_the_rates_interval_at_one():
    found, rate = ByTrial().pass_k({"p": [1, 1, 0, 0, 0]}, 1), wilson(2, 5)
    assert (found.at_least_one_low, found.all_high) == pytest.approx((rate.low, rate.high))


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_problems_said_to_be_needed_find_the_gap(repeats):
    dice, gap = random.Random(2), truth(0.7, 2, 1) - truth(-0.7, 2, 1)
    size = by_problem.problems_needed(gap, repeats)
    runs = (simulate(dice, size, [repeats], [0.7, -0.7], 2, 1) for _ in range(200))
    assert 0.7 <= fmean(by_problem.rate_difference(*run).finding == "higher" for run in runs) <= 0.92


def test_a_problem_weighs_the_same_however_often_it_was_tried():
    assert by_problem.rate({"easy": [1] * 9, "hard": [0]}).value == 0.5
    assert ByProblem().estimate(Measured("v", {"cheap": [1] * 9, "dear": [9]})).value == 5


def test_pairing_finds_a_small_cost_among_problems_that_differ_widely():
    base = {str(n): [10.0**n] for n in range(3)} | {str(n): [n * 7.0] for n in range(3, 12)}
    ours = {name: [cost + 1 + int(name) % 2] for name, (cost,) in base.items()} | {"only ours": [1e9]}
    found = ByProblem().difference(Measured("a", ours), Measured("b", base))
    assert (found.value, found.finding) == (pytest.approx(1.5), "higher")


@pytest.mark.slow
@pytest.mark.parametrize("size", [5, 20])
def test_costs_that_do_not_differ_are_seldom_said_to(size):
    dice, method, false, held = random.Random(3), ByProblem(), 0, 0
    for _ in range(300):
        scales = {str(n): dice.lognormvariate(0, 0.6) for n in range(size)}
        ours, base = (
            Measured(v, {name: [scale * dice.lognormvariate(0, 0.3)] for name, scale in scales.items()})
            for v in "ab"
        )
        false += method.difference(ours, base).finding != "no-detectable-difference"
        found = method.estimate(ours)
        held += found.low <= math.exp((0.6**2 + 0.3**2) / 2) <= found.high
    print(held / 300, false / 300)
    assert false / 300 <= 0.07 and held / 300 >= (0.9 if size > 5 else 0.85)  # as the manual says
