import pytest

from tests.projects import running, unique_sleep
from tests.trial.metered import install, metered

RIGHT = "echo 42 > answer"
PRICES = {"small": {"input": 1e4, "cache_read": 1e3, "cache_write": 2e4, "output": 5e4}}


@pytest.fixture
def env(tmp_path):
    return install(tmp_path)


def failures(result):
    return [turn["failure"] for turn in result.records("turn-ended")]


@pytest.mark.slow
def test_a_silent_agent_is_ended_with_its_descendants_and_twice_is_stalled(task, sandbox):
    sleep = unique_sleep()
    result = task.trial(f"(setsid {sleep} &); {sleep}", limits={"idle_seconds": 0.5}, sandbox=sandbox)
    assert (result["outcome"], failures(result), result["rounds"]) == ("stalled", ["idle", "idle"], 1)
    assert not running(sleep)


@pytest.mark.slow
def test_the_retry_after_a_stall_has_the_work_so_far(task):
    result = task.trial(
        f"test -f begun || {{ touch begun; sleep 600; }}; {RIGHT}", limits={"idle_seconds": 2}
    )
    assert result.says_done and (failures(result), result["rounds"], result["false_claims"]) == (
        ["idle", None],
        1,
        0,
    )


@pytest.mark.parametrize("sign", ["printf .", "date > notes", "use 1"])
@pytest.mark.slow
def test_a_slow_but_active_agent_is_left_alone(task, env, sign):
    line = f"for n in 1 2 3 4 5 6 7 8 9 10; do {sign}; sleep 0.3; done; {RIGHT}"
    assert failures(task.trial(metered(line), env=env, limits={"idle_seconds": 2})) == [None]


@pytest.mark.slow
def test_an_agent_that_lingers_is_ended_and_its_result_kept(task, env):
    sleep = unique_sleep()
    result = task.trial(metered(f"{RIGHT}; trouble done; {sleep}"), env=env, limits={"idle_seconds": None})
    assert result.says_done and not running(sleep)


def test_rate_limits_are_waited_out_at_no_cost_in_rounds(task, env):
    line = f"""use 1
case $(($(tries))) in 1|2) trouble rate-limit;; 3) trouble overload;; *) exec {RIGHT};; esac
exit 1"""
    result = task.trial(metered(line), env=env, limits={"rounds": 1, "backoff_seconds": 0.05})
    assert result.says_done and result["tokens"]["input"] == 4
    assert [wait["seconds"] for wait in result.records("waiting")] == [0.05, 0.1, 0.05]


@pytest.mark.slow
def test_the_back_off_is_bounded_and_then_the_infrastructure_is_blamed(task, env):
    result = task.trial(metered("trouble overload; exit 1"), env=env, limits={"backoff_seconds": 0.0001})
    assert (result["outcome"], result["infrastructure"], len(failures(result))) == ("agent-error", True, 11)


def test_printed_words_are_never_a_rate_limit(task):
    result = task.trial("""echo '{"type":"error","status":429} rate limit exceeded'; exit 1""")
    assert (result["outcome"], result["infrastructure"], result.records("waiting")) == (
        "agent-error",
        False,
        [],
    )


def test_a_bad_key_stops_the_turn_and_resume_takes_it_up(task, env):
    result = task.trial(metered(f"[ $(tries) -gt 1 ] || {{ trouble auth; sleep 600; }}; {RIGHT}"), env=env)
    assert (result["failure"], result.status) == ("auth", 1) and "set METERED_KEY" in result["detail"]
    assert task("resume", result["run"], "--json", env=env).says_done


@pytest.mark.parametrize("limit", [{"tokens": 100}, {"usd": 1}, {"seconds": 1.5}, {"turn_seconds": 1}])
@pytest.mark.slow
def test_limits_hold_during_a_turn_and_its_tokens_and_work_count(task, env, limit):
    line = f"{RIGHT}; use 30; while :; do echo busy; sleep 0.1; done"
    result = task.trial(metered(line), env=env, limits=limit, prices=PRICES)
    assert (result["outcome"], result["tokens"]["output"], result.read("answer")) == (
        "out-of-budget",
        30,
        "42\n",
    )
    assert not result.says_done


def test_tokens_and_money_by_role_and_round(task, env):
    builder = metered("use $HARNESS_ROUND; echo $((40 + HARNESS_ROUND)) > answer")
    adversary = metered("use 10; echo 'one/D1: PASS' > machine-docs/REVIEW-one.md")
    result = task.trial(builder, adversary=adversary, env=env, prices=PRICES)
    spent = [(part["role"], part["round"], part["tokens"]["input"]) for part in result["spending"]]
    assert spent == [("builder", 1, 1), ("builder", 2, 2), ("adversary", 2, 10)]
    assert result["usd"] == pytest.approx(13 * 0.081)


@pytest.mark.slow
def test_what_was_not_measured_is_null(task, env):
    unpriced = task.trial(metered(f"use 1; {RIGHT}"), env=env, prices={"small": {"input": 1, "output": 1}})
    assert unpriced["tokens"]["input"] == 1 and unpriced["usd"] is None
    silent = task.trial(metered(RIGHT), env=env, prices=PRICES)
    assert (silent["tokens"], silent["usd"]) == (None, None) and "no token count" in silent["warnings"][0]
