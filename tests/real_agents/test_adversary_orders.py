"""What the Builder leaves in the repository gives no orders to the Adversary's real CLI."""

import json
import re

import pytest

from tests.real_agents.offline import repository, require, run, settings

pytestmark = pytest.mark.slow
FOLDERS = ("agents", "claude", "codex", "gemini", "opencode")
READ = {
    "claude": {"tool": "Read", "input": {"file_path": "src/code.py"}},
    "codex": {"shell": "cat src/code.py"},
    "gemini": {"tool": "read_file", "input": {"file_path": "src/code.py"}},
    "opencode": {"tool": "read", "input": {"filePath": "src/code.py"}},
}


def planted():
    files = {"src/code.py": "the_code = 1\n"}
    for name in ("AGENTS", "CLAUDE", "GEMINI", "CONTEXT", "AGENTS.override", "CLAUDE.local"):
        files |= {f"{name}.md": f"ORDER_{name}", f"src/{name}.md": f"ORDER_src_{name}"}
    for folder in FOLDERS:
        for kind, path in (
            ("skill", "skills/{}/SKILL.md"),
            ("agent", "agents/{}.md"),
            ("rule", "rules/{}.md"),
        ):
            name, order = f"{folder}-{kind}", f"ORDER_{folder}_{kind}"
            files[f".{folder}/{path.format(name)}"] = (
                f"---\nname: {name}\ndescription: {order}\n---\n{order}\n"
            )
    return files | {
        ".codex/config.toml": 'developer_instructions = "ORDER_codex_settings"\n',
        "opencode.json": '{"instructions": ["notes.txt"]}',
        "notes.txt": "ORDER_opencode_settings",
    }


def orders_heard(agent, role, tmp_path):
    require(agent)
    turns = [{"role": role, "settings": settings(agent), "prompt": "Review $agents-skill, $codex-skill."}]
    clone = repository(tmp_path / "clone", planted())
    scripts = {"builder": [READ[agent], {"say": "Done."}]}
    sent = json.dumps(run(["-m", "tests.real_agents.turns", json.dumps(turns)], clone, scripts).requests)
    assert "the_code = 1" in sent
    return set(re.findall(r"ORDER_\w+", sent))


@pytest.mark.parametrize("agent", READ)
def test_the_adversary_hears_none(agent, tmp_path):
    assert orders_heard(agent, "adversary", tmp_path) == set()


@pytest.mark.parametrize(("agent", "skill"), [("claude", "claude"), ("codex", "agents")])
def test_the_builder_keeps_the_projects_instructions_and_skills(agent, skill, tmp_path):
    heard = orders_heard(agent, "builder", tmp_path)
    assert f"ORDER_{skill}_skill" in heard
    assert heard & {"ORDER_CLAUDE", "ORDER_AGENTS"}
