"""A hint reaches a real CLI in its own conversation. The model is scripted."""

import json

import pytest

from tests.real_agents.offline import repository, require, run, settings
from tests.real_agents.test_trials import GREETING, asked, turn

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_a_blocked_agent_goes_on_in_its_conversation(agent, tmp_path):
    require(agent)
    options = json.dumps({"variants": {"real": {"builder": settings(agent)}}})
    project = repository(tmp_path / "project", {"plans/greet.md": GREETING, "harness.yaml": options})
    question = turn(agent, {"machine-docs/STATUS-greet.md": "## BLOCKED\nIn which language?\n"})
    first = run(["-m", "harness", "run", "--json"], project, {"builder": question})
    assert first.json["outcome"] == "blocked"

    resume = ["-m", "harness", "resume", first.json["run"], "--json", "--hint", "In English"]
    second = run(resume, project, {"builder": turn(agent, {"hello.txt": "hello"})})

    assert second.json["outcome"] == "complete"
    assert all(words in asked(second, "builder")[0] for words in ("committed-42", "In English"))
    served = {kind: first.served[kind] + second.served[kind] for kind in first.served}
    assert {kind: second.json["tokens"][kind] for kind in served} == served
