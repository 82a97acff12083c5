"""Real CLIs under their adapters alone: the cases in which a CLI's own totals are wrong."""

import json

import pytest

from tests.real_agents.offline import files_with, repository, require, run, settings
from tests.real_agents.server import KEY

pytestmark = pytest.mark.slow
DONE = {"say": "All done."}


@pytest.fixture
def play(tmp_path):
    def play(agent, turns, steps, files=None, **scripts):
        require(agent)
        clone = repository(tmp_path / "clone", files or {"README": ""})
        orders = [{**turn, "settings": settings(agent, args=turn.get("args", []))} for turn in turns]
        scripts["builder"] = steps
        result = run(["-m", "tests.real_agents.turns", json.dumps(orders)], clone, scripts)
        assert result.json[-1]["tokens"] == result.served
        assert not any(result.unused.values())
        assert files_with(KEY, tmp_path) == []
        return result

    return play


def finishes(turn):
    return [event for event in turn["events"] if event["event"] == "Finished"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_killed_turn_is_counted_and_resumed(agent, play):
    steps = [{"shell": "touch started; sleep 8"}, DONE]
    result = play(agent, [{"kill_at": "started"}, {"prompt": "Carry on."}], steps)
    killed, resumed = result.json
    assert killed["tokens"] == result.requests[0]["tokens"]
    assert not finishes(killed)
    assert finishes(resumed)[-1]["text"] == "All done."
    assert "touch started" in json.dumps(result.requests[-1]["body"])


SUBAGENT = {"description": "help", "prompt": "Help."}


def test_claudes_subagent_compaction_and_fork(play):
    helper = {
        "tool": "Agent",
        "input": {**SUBAGENT, "subagent_type": "general-purpose", "run_in_background": False},
    }
    turns = [{}, {"prompt": "/compact"}, {"args": ["--fork-session"]}]
    result = play("claude", turns, [helper, DONE, DONE, {"say": "<summary>Work.</summary>"}, DONE])
    # Dollars for a million tokens, from the list that the CLI has built in.
    prices = {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}
    listed = sum(prices[kind] * count for kind, count in result.served.items()) / 1e6
    assert sum(finishes(turn)[-1]["usd"] for turn in result.json) == pytest.approx(listed)


def test_codexs_subagent_that_inherits_the_conversation(play, tmp_path):
    helper = {"tool": "multi_agent_v1.spawn_agent", "input": {"message": "Help.", "fork_context": True}}
    wait = {"shell": "until grep -rq 'task_[c]omplete' ~/.codex/sessions; do sleep 0.1; done"}
    play("codex", [{}], [{"shell": "true"}, helper, wait, DONE], subagent=[DONE])
    assert len(list(tmp_path.rglob("rollout-*.jsonl"))) == 2


def test_opencodes_subagent_and_fork(play):
    helper = {"tool": "task", "input": {**SUBAGENT, "subagent_type": "general"}}
    result = play("opencode", [{}, {"args": ["--fork"]}], [helper, DONE, DONE, DONE])
    assert "Help." in json.dumps(result.requests[-1]["body"])


def test_claude_may_use_its_file_tools(play, tmp_path):
    write = {"tool": "Write", "input": {"file_path": "a.txt", "content": "one"}}
    edit = {"tool": "Edit", "input": {"file_path": "a.txt", "old_string": "one", "new_string": "two"}}
    play("claude", [{}], [write, edit, DONE])
    assert (tmp_path / "clone/a.txt").read_text() == "two"
