"""`--max-usd` and `--max-tokens`. The `metered` agent's `use 10` is 40 tokens."""

import pytest

from tests.bench.suites import said, trials, write_suite
from tests.projects import agent
from tests.trial.metered import install, metered

PRICES = {"small": dict.fromkeys(("input", "output", "cache_read", "cache_write"), 10_000)}  # a cent a token


@pytest.fixture
def bench(project, tmp_path):
    env = install(tmp_path)

    def run(*args, **settings):
        write_suite(project, "abc").commit(**settings)
        return project(*args, "--json", env=env)

    return run


def counted(result):
    return [variant["counted"] for variant in result["variants"]]


@pytest.mark.slow
def test_a_cap_stops_between_problems_and_resume_goes_on(bench):
    variants = {"cheap": {"builder": metered("use 10")}, "dear": {"builder": metered("use 20")}}
    stopped = bench("bench", "suite", "--max-usd", "2", variants=variants, prices=PRICES)
    assert (stopped.status, counted(stopped)) == (1, [1, 1]) and "$1.2 of the cap of $2" in said(stopped)
    raised = bench("resume", stopped["run"], "--max-usd", "9", "--max-tokens", "300")
    assert counted(raised) == [2, 2] and "240 tokens" in said(raised)
    bare = bench("resume", stopped["run"])
    assert (bare.status, counted(bare)) == (1, [2, 2]) and "--no-caps" in said(bare)
    lifted = bench("resume", stopped["run"], "--no-caps")
    assert (lifted.status, counted(lifted)) == (0, [3, 3])


@pytest.mark.slow
def test_a_runaway_turn_is_stopped_and_the_variants_stay_balanced(bench):
    variants = {"calm": {"builder": metered("use 10")}, "wild": {"builder": metered("use 99; sleep 600")}}
    result = bench("bench", "suite", "--max-tokens", "100", variants=variants)
    assert counted(result) == [0, 0]
    assert [t["tokens"]["input"] for t in trials(result) if t["tokens"]] == [10, 99]


@pytest.mark.parametrize(
    ("builder", "message"),
    [(agent("true"), "reports no usage"), (metered("true"), "under `prices`"), ("idle", "none of these")],
)
def test_a_cap_that_cannot_be_measured_is_refused(bench, project, builder, message):
    result = bench("bench", "suite", "--max-usd", "1", variants={"v": {"builder": builder}})
    assert result.status == 2 and message in said(result) and not (project.root / "runs").exists()


def test_a_model_that_turns_out_to_have_no_price_stops_the_run(bench):
    prices = {"other": PRICES["small"]}
    result = bench(
        "bench", "suite", "--max-usd", "9", variants={"v": {"builder": metered("use 1")}}, prices=prices
    )
    assert counted(result) == [1] and "cannot be measured" in said(result)


def test_raising_one_cap_keeps_the_other(bench):
    variants = {"v": {"builder": metered("use 10")}}
    caps = ("--max-usd", "0.9", "--max-tokens", "50")
    stopped = bench("bench", "suite", *caps, variants=variants, prices=PRICES)
    raised = bench("resume", stopped["run"], "--max-tokens", "500")
    assert (counted(stopped), counted(raised)) == ([1], [2]) and "of the cap of $0.9" in said(raised)
