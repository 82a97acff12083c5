"""Real CLIs in `verify --adversary` and `draft`. The model is scripted, and its first reply is of no use."""

import json

import pytest

from tests.real_agents.offline import CLIS, repository, require, run, settings
from tests.real_agents.test_trials import asked, turn

pytestmark = pytest.mark.slow
PLAN = "## Acceptance Criteria\n\n- `hello.txt` greets.\n"


def second_try(tmp_path, agent, reply, *args):
    require(agent)
    options = json.dumps({"variants": {"real": {"builder": settings(agent)}}})
    files = {"plans/greet.md": PLAN, "hello.txt": "hello", "harness.yaml": options}
    script = [CLIS[agent].ending, *turn(agent, {"machine-docs/REVIEW-greet.md": reply}, commit=False)]
    result = run(
        ["-m", "harness", *args, "--json"], repository(tmp_path / "project", files), {"builder": script}
    )
    assert result.status == 0 and "sent back" in asked(result, "builder")[1], result.stdout + result.stderr
    return result


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_review(agent, tmp_path):
    result = second_try(tmp_path, agent, "greet/D1: PASS\n", "verify", "--adversary", agent)
    assert (
        result.json["done"] and result.json["judgements"]["greet"]["tokens"].items() >= result.served.items()
    )


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_draft(agent, tmp_path):
    reply = "## D1\n```bash\ncat hello.txt  # prints hello\n```\n"
    result = second_try(tmp_path, agent, reply, "draft", "greet", "--agent", agent)
    assert result.json["gates"][0]["state"] == "holds already"
    assert result.json["tokens"].items() >= result.served.items()
