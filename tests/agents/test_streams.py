"""What each CLI's stdout means."""

import json

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.agents.base import Action, Finished, Session, Trouble
from tests.agents.samples import AGENTS, agent, mini, trajectory, turn, write

ALARMING = "unexpected status 401: API key not valid; 429 rate limit; overloaded"


@pytest.fixture
def play(tmp_path):
    def play(name, *lines, status=0):
        stream = agent(name).stream(turn(tmp_path))
        fed = [stream.feed(line if isinstance(line, str) else json.dumps(line)) for line in lines]
        return [event for events in fed for event in events] + stream.close(status)

    return play


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def result(usd=0.25, basis="list", **fields):
    spent = {"big": {"costUSD": usd, "costBasis": basis}}
    done = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 99}
    return {**done, "model_usage_since_last_result": spent, **fields}


def step(reason, usd):
    return {"type": "step_finish", "part": {"reason": reason, "cost": usd}}


TALK = {
    "claude": [
        {"type": "assistant", "session_id": "s1", "message": {"content": [{"text": ALARMING}]}},
        result(result=ALARMING),
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "s1"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": ALARMING}},
        {"type": "turn.completed"},
    ],
    "gemini": [
        {"type": "init", "session_id": "s1"},
        {"type": "message", "role": "assistant", "content": ALARMING},
        {"type": "result", "status": "success"},
    ],
    "opencode": [{"type": "text", "sessionID": "s1", "part": {"text": ALARMING}}, step("stop", 0)],
}


@pytest.mark.parametrize("name", TALK)
def test_what_the_agent_says_is_never_trouble(name, play):
    usd = 0.25 if name == "claude" else None
    assert play(name, "a banner", *TALK[name]) == [Session("s1"), Action(ALARMING), Finished(ALARMING, usd)]


@pytest.mark.parametrize("name", AGENTS)
def test_exiting_well_is_not_finishing(name, play):
    assert not only(Finished, play(name, *TALK.get(name, [])[:-1]))


def test_a_session_id_that_could_pass_for_an_option_is_dropped(play):
    assert play("claude", {"session_id": "--settings"}) == []


@pytest.mark.parametrize(
    ("status", "name", "kind"),
    [
        (401, "authentication_failed", "auth"),
        (429, "?", "rate-limit"),
        (529, "?", "overload"),
        (None, "?", "overload"),
    ],
)
def test_claudes_first_retry_tells_the_trouble(status, name, kind, play):
    retry = {"subtype": "api_retry", "error_status": status, "error": name, "retry_delay_ms": 1500}
    [trouble] = play("claude", {"type": "system", **retry})
    assert (trouble.kind, trouble.retry_after) == (kind, 1.5)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"is_error": True, "api_error_status": 429}, "rate-limit"),
        ({"is_error": True, "api_error_status": 400}, "no-start"),
        ({"subtype": "error_max_turns", "result": ALARMING}, "error"),
    ],
)
def test_a_failed_claude_result_is_no_finish(fields, kind, play):
    assert [event.kind for event in play("claude", result(**fields))] == [kind]


def test_claude_without_a_login_is_an_auth_failure(play):
    notice = {"type": "assistant", "error": "authentication_failed"}
    assert play("claude", notice, result(is_error=True, result="Log in")) == [Trouble("auth", "Log in")]


def test_claude_finishes_only_after_its_background_subagent(play):
    started = {"type": "system", "subtype": "task_started", "task_type": "local_agent", "task_id": "k"}
    ended = {"type": "system", "subtype": "task_notification", "task_id": "k"}
    assert play("claude", started, result(0.25), ended, result(0.5)) == [Finished("Done.", 0.75)]
    assert play("claude", started, result(), status=1) == []


@pytest.mark.parametrize(
    "fields", [{"basis": "unknown"}, {"usd": 0}, {"model_usage_since_last_result": None}]
)
def test_claudes_guessed_or_accumulated_cost_is_not_taken(fields, play):
    assert play("claude", result(**fields)) == [Finished("Done.", None)]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Reconnecting... 1/5 (unexpected status 401 Unauthorized: no)", "auth"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "rate-limit"),
        ("unexpected status 503 Service Unavailable: upstream status 401", "overload"),
        ("You've hit your usage limit.", "rate-limit"),
        ("the prompt has 401 parts", "error"),
    ],
)
def test_codex_errors(message, kind, play):
    events = play(
        "codex", {"type": "error", "message": message}, {"type": "turn.failed", "error": {"message": message}}
    )
    assert events == [Trouble(kind, message)] * 2


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (145, "no", "auth"),
        (144, "API key not valid", "auth"),
        (173, "no", "rate-limit"),
        (17, "no", "overload"),
        (1, "no", "error"),
    ],
)
def test_gemini_errors_come_from_the_exit_status(status, message, kind, play):
    failed = {"type": "result", "status": "error", "error": {"message": message}}
    assert play("gemini", failed, status=status) == [Trouble(kind, message)]


def test_opencode_errors(play):
    data = {"message": "later", "statusCode": 429, "responseHeaders": {"retry-after": "7"}}
    events = play("opencode", step("tool-calls", 1), {"type": "error", "error": {"data": data}})
    assert events == [Trouble("rate-limit", "later", 7)]


def test_opencodes_cost_needs_a_price_for_every_step_and_no_subagent(play):
    task = {"type": "tool_use", "part": {"tool": "task"}}
    assert play("opencode", step("tool-calls", 0.5), step("length", 0.25)) == [Finished("", 0.75)]
    assert play("opencode", step("tool-calls", 0), step("stop", 0.25)) == [Finished("", None)]
    assert play("opencode", task, step("stop", 0.25))[-1] == Finished("", None)


@pytest.mark.parametrize(
    ("ending", "usd", "event"),
    [
        ("Submitted", 0.25, Finished("", 0.75)),
        ("Submitted", 0.0, Finished("", None)),
        ("AuthenticationError", 0.0, Trouble("auth", "why")),
        ("RateLimitError", 0.0, Trouble("rate-limit", "why")),
        ("LimitsExceeded", 0.0, Trouble("error", "why")),
    ],
)
def test_minis_outcome_is_in_its_trajectory(ending, usd, event, play, tmp_path):
    argv = agent("mini-swe-agent", model="a/b").launch(turn(tmp_path)).argv
    write(
        tmp_path / argv[argv.index("-o") + 1], trajectory(mini(0, usd=0.5), mini(1, usd=usd), ending=ending)
    )
    assert play("mini-swe-agent", "RateLimitError", "Submitted") == [event]


def test_a_mini_that_dies_at_once_does_not_inherit_the_last_outcome(play, tmp_path):
    adapter = agent("mini-swe-agent", model="a/b")
    write(adapter.transcripts(tmp_path / "home") / "1.json", trajectory(mini(0)))
    adapter.launch(turn(tmp_path))
    assert play("mini-swe-agent", status=1) == []


KEYS = "type subtype message content error item part data state result cost session_id status errors changes"
NAMES = (
    "assistant system result api_retry error item.completed file_change message step_finish tool_use \ud800"
)
LEAVES = st.none() | st.integers() | st.floats() | st.sampled_from(NAMES.split())
JUNK = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=10,
)


@settings(deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(NAMES.split()), st.dictionaries(st.sampled_from(KEYS.split()[1:]), JUNK), st.text())
def test_no_line_makes_a_stream_raise(play, kind, fields, text):
    for name in AGENTS:
        assert msgspec.json.encode(play(name, {"type": kind, **fields}, text, "[" * 5000))
