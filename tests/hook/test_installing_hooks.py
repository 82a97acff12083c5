"""`harness hook install` and `uninstall`, and what `doctor` says of them."""

import json
import shlex
import subprocess
import sys

import pytest

from harness.app.hook.clis import CLIS, command_line
from harness.app.hook.doctor import diagnose_hooks
from harness.app.hook.install import install, installed_lines, uninstall
from harness.errors import HarnessError
from harness.project.project import Project

THEIRS = {"type": "command", "command": "say fertig ✓"}


@pytest.mark.parametrize("agent", CLIS)
def test_installing_twice_changes_nothing_and_uninstalling_leaves_nothing(tmp_path, agent):
    assert install(tmp_path, agent) and not install(tmp_path, agent)
    assert set(installed_lines(tmp_path, agent)) >= {"start", "prompt", "stop"}
    assert uninstall(tmp_path, agent) and not uninstall(tmp_path, agent)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("indent", "ending", "encoding"), [(2, "\n", "utf-8"), ("\t", "\r\n", "utf-8-sig")])
def test_the_users_settings_are_kept_byte_for_byte_and_through_a_link(tmp_path, indent, ending, encoding):
    settings = {"z": 1, "hooks": {"AfterAgent": [{"matcher": "*", "hooks": [THEIRS]}], "Other": []}, "a": [2]}
    before = f"{json.dumps(settings, indent=indent, ensure_ascii=False)}\n".replace("\n", ending).encode(
        encoding
    )
    (real := tmp_path / "real.json").write_bytes(before)
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").symlink_to(real)
    install(tmp_path, "gemini")
    install(tmp_path, "gemini", 900)
    theirs, ours = json.loads(real.read_bytes())["hooks"]["AfterAgent"]
    assert theirs["hooks"] == [THEIRS] and [entry["timeout"] for entry in ours["hooks"]] == [900_000]
    uninstall(tmp_path, "gemini")
    assert real.read_bytes() == before


@pytest.mark.parametrize(
    ("agent", "text", "message"),
    [
        ("claude", '{\n"a": 1\n"b": 2}', "settings.json:3"),
        ("gemini", "{\n// mine\n}", "settings.json:2.*comment"),
        ("codex", "[]", "objects"),
        ("codex", '{"hooks": {"Stop": {}}}', "hooks.Stop"),
        ("claude", '{"hooks": {"Stop": [], "Stop": []}}', "`Stop` stands twice"),
        ("opencode", "export const Mine = 1", "another plug-in"),
    ],
)
def test_a_file_that_cannot_be_understood_is_left_alone(project, agent, text, message):
    project.write({CLIS[agent].file: text})
    with pytest.raises(HarnessError, match=message):
        install(project.root, agent)
    assert project.read(CLIS[agent].file) == text


@pytest.mark.parametrize("agent", ["claude", "cursor"])
def test_a_line_that_calls_the_hook_among_other_commands_is_the_users(project, agent):
    entry = {"command": f"make lint && harness hook run {agent} stop # \ud83d"}
    hooks = {"Stop": [{"hooks": [entry]}]} if agent == "claude" else {"stop": [entry]}
    project.write({CLIS[agent].file: json.dumps({"version": 1, "hooks": hooks})})
    assert "make lint" in project("hook", "install", agent).stdout
    assert project.read(CLIS[agent].file).count(f"{agent} stop") == 1
    uninstall(project.root, agent)
    assert json.loads(project.read(CLIS[agent].file))["hooks"] == hooks


def test_install_says_what_is_left_to_do(project):
    said = project("hook", "install", "codex").stdout
    assert ".codex/hooks.json" in said and "approve" in said


def test_the_line_tells_the_user_when_there_is_no_harness():
    line = command_line("gemini", "stop", 600, "/no where/python")
    done = subprocess.run(line, shell=True, env={"PATH": "/nowhere"}, capture_output=True, check=True)
    assert "nothing was verified" in json.loads(done.stdout)["systemMessage"]


@pytest.fixture
def diagnosis(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def diagnose():
        (found,) = diagnose_hooks(Project.find(project.root))
        return found.ok, found.detail

    return diagnose


def test_doctor_runs_the_installed_line_and_no_other(planned, project, diagnosis, monkeypatch):
    assert diagnosis() == (True, "it runs, and the focus is a")
    written = project.read(file := CLIS["claude"].file)
    project.write({file: written.replace("|| echo", "; touch ran; echo")})
    assert "edited" in diagnosis()[1] and not (project.root / "ran").exists()
    project.write({file: written.replace(shlex.quote(sys.executable), "/gone/python")})
    monkeypatch.setenv("PATH", "/nowhere")
    assert "finds no harness" in diagnosis()[1]


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}'),
        ("claude", "../.claude/settings.json", '{"disableAllHooks": true}'),
        ("gemini", "../.gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false"),
        ("copilot", ".github/copilot/settings.json", '{"disableAllHooks": true}'),
    ],
)
def test_doctor_notices_a_hook_that_is_switched_off(project, diagnosis, agent, file, text):
    install(project.write({file: text}).root, agent)
    assert diagnosis() == (False, f"it is switched off in {file.replace('..', '~')}")
