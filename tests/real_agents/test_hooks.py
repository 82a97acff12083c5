"""Each real CLI with the hook installed, against a scripted model."""

import json

import pytest

from harness.app.hook.install import install
from tests.projects import plan
from tests.real_agents import offline

pytestmark = pytest.mark.slow


def play(tmp_path, program, steps, also=()):
    offline.require(program)
    project = offline.repository(tmp_path / "project", {"plans/sum.md": plan("sh sum.sh # D1: 4200")})
    for agent in (program.removesuffix("2"), *also):
        install(project, agent)
    settings = offline.settings(program if program in offline.CLIS else "opencode")
    if program == "opencode2":
        steps = [{"tool": "shell", "input": {"command": s["shell"]}} if "shell" in s else s for s in steps]
    result = offline.run(
        ["-m", "tests.real_agents.hooked", json.dumps(settings), program], project, {"builder": steps}
    )
    assert result.status == 0 and result.unused == {"builder": []}, result.stdout + result.stderr
    return result


WRONG = [{"shell": "echo 'expr 4000 + 100' > sum.sh"}, {"say": "Done."}]


@pytest.mark.parametrize("program", ["claude", "codex", "gemini", "opencode", "opencode2", "copilot"])
def test_it_writes_wrong_code_is_sent_back_mends_it_and_stops(tmp_path, program):
    result = play(
        tmp_path, program, [*WRONG, {"shell": "echo 'expr 4000 + 200' > sum.sh"}, {"say": "Mended."}]
    )
    first, second, third, _ = (json.dumps(request["body"]) for request in result.requests)
    assert "The phase in focus is sum" in first
    assert "command: sh sum.sh" not in second and "command: sh sum.sh" in third and "4100" in third
    if program not in ("codex", "copilot"):  # these show what a hook tells the user only in their interface
        assert "1 of 1 gate passed" in result.stdout + result.stderr


def test_copilot_runs_the_hook_once_and_its_reply_is_read_from_the_transcript(tmp_path):
    giving_up = [{"shell": "echo 'expr 1' > sum.sh"}, {"say": "## BLOCKED\n\nThe sum is not known."}]
    result = play(tmp_path, "copilot", [*WRONG, *giving_up], also=["claude"])
    assert len(result.requests) == 4
    assert json.dumps(result.requests[-1]["body"]).count("command: sh sum.sh") == 1
