"""Starts real CLIs the only way that tests may: from .tools, in an empty home, with no network."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.real_agents.server import KEY, PORT

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools/bin"
# When the driver ends, so does its pid namespace and all that is in it.
NAMESPACE = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-net", "--unshare-pid"]


class Cli(NamedTuple):
    program: str
    model: str
    key: str
    route: str = ""
    ending: dict = {"say": "All done."}  # noqa: RUF012


CLIS = {
    "claude": Cli("claude", "claude-sonnet-4-6", "ANTHROPIC_API_KEY"),
    "codex": Cli("codex", "gpt-5.5", "OPENAI_API_KEY", "/v1"),
    "gemini": Cli("gemini", "gemini-2.5-pro", "GEMINI_API_KEY"),
    "opencode": Cli("opencode", "scripted", "OPENAI_API_KEY", "/v1"),
    "mini-swe-agent": Cli(
        "mini", "scripted", "OPENAI_API_KEY", "/v1", {"shell": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
    ),
}


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str
    requests: list
    unused: dict

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def served(self):
        total = Counter()
        for request in self.requests:
            total.update(request.get("tokens", {}))
        return dict(total)


def settings(agent, script="builder", **more):
    endpoint = f"http://127.0.0.1:{PORT}/{script}{CLIS[agent].route}"
    given = {"agent": agent, "model": CLIS[agent].model, "endpoint": endpoint, "env": [CLIS[agent].key]}
    return {**given, "scripted": True, **more}


def require(*agents):
    programs = {agent: cli.program for agent, cli in CLIS.items()}
    missing = [agent for agent in agents if not (TOOLS / programs.get(agent, agent)).exists()]
    reason = f"{missing[0]} is not in .tools: run scripts/install-agent-clis" if missing else _no_namespace()
    if reason:
        (pytest.fail if os.environ.get("HARNESS_REQUIRE_CLIS") == "1" else pytest.skip)(reason)


@functools.cache
def _no_namespace():
    if shutil.which("bwrap") and subprocess.run([*NAMESPACE, "true"], check=False).returncode == 0:
        return None
    return "real CLIs run only without a network, and bubblewrap cannot make a namespace here"


def environment(folder, key=KEY):
    """With an empty home beside the folder."""
    home = folder.parent / "user-home"
    home.mkdir(exist_ok=True)
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    path = [TOOLS, Path(sys.executable).parent, node, "/usr/bin", "/bin"]
    env = {"PATH": os.pathsep.join(map(str, path)), "HOME": str(home), "LANG": "C.UTF-8"}
    return env | {"PYTHONPATH": str(ROOT), **{cli.key: key for cli in CLIS.values()}}


def run(argv, folder, scripts, key=KEY, **variables):
    """Run `argv` in `folder` beside the scripted server."""
    env = environment(folder, key) | variables
    done = subprocess.run(
        [*NAMESPACE, "--die-with-parent", sys.executable, "-m", "tests.real_agents.driver"],
        input=json.dumps({"scripts": scripts, "argv": [sys.executable, *argv], "cwd": str(folder)}),
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return Result(**json.loads(done.stdout))


def repository(folder, files):
    """A new repository with these files in its first commit."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run(git + step, check=True)
    return folder


def files_with(text, folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]
