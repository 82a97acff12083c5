"""Each real CLI with the hook installed, against a scripted model."""

import json

import pytest

from harness.app.hook.clis import CLIS
from harness.app.hook.install import install
from tests.projects import plan
from tests.real_agents import offline

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("agent", CLIS)
def test_it_writes_wrong_code_is_sent_back_mends_it_and_stops(tmp_path, agent):
    offline.require(agent)
    project = offline.repository(tmp_path / "project", {"plans/sum.md": plan("sh sum.sh # D1: 4200")})
    install(project, agent)
    steps = [
        {"shell": "echo 'expr 4000 + 100' > sum.sh"},
        {"say": "Done."},
        {"shell": "echo 'expr 4000 + 200' > sum.sh"},
        {"say": "Mended."},
    ]
    argv = ["-m", "tests.real_agents.hooked", json.dumps(offline.settings(agent))]
    result = offline.run(argv, project, {"builder": steps})
    assert result.status == 0 and result.unused == {"builder": []}, result.stderr
    first, second, third, _ = (json.dumps(request["body"]) for request in result.requests)
    assert "The phase in focus is sum" in first
    assert "command: sh sum.sh" not in second and "command: sh sum.sh" in third and "4100" in third
    if agent != "codex":  # `codex exec` does not print what a hook tells the user
        assert "1 of 1 gate passed" in result.stdout + result.stderr
