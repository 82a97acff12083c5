"""Agents' sessions, as far as a hook sees them."""

import json
import os
import subprocess

from harness.app.hook import install as installer
from tests.projects import git

ADD, SUB = "def add(a, b):\n    return a + b\n", "def sub(a, b):\n    return a - b\n"
SUITE = {"checks": {"tests": "python -m unittest"}, "install": []}


def unit(name, result):
    """A test file which says that `calc.NAME(3, 2)` gives this."""
    check = f"self.assertEqual(calc.{name}(3, 2), {result})"
    head = "import unittest\nimport calc\n\nclass T(unittest.TestCase):"
    return {f"test_{name}.py": f"{head}\n    def test_{name}(self):\n        {check}\n"}


def calc(*functions):
    return {"calc.py": "\n\n\n".join(functions)}


CALC = calc(ADD, SUB) | unit("add", 5) | unit("sub", 1) | {".gitignore": "__pycache__/\n"}
BROKEN = calc(ADD, SUB.replace("-", "*"))
README = {"README.md": "Words.\n"}


def install(project, agent, *timeout):
    """Without the command, which would cost every test a start-up."""
    installer.install(project.root, agent, *timeout)


def told(answer):
    """What the user is told, when the agent may stop."""
    assert set(answer) <= {"systemMessage"}, answer
    return answer.get("systemMessage", "")


def colleague(project):
    """Gives the project an upstream. What is returned makes a commit there, in the user's own name."""
    origin, clone = project.root.with_name("origin.git"), project.root.with_name("colleague")
    project.git("clone", "-q", "--bare", ".", origin)
    project.git("remote", "add", "origin", origin)
    project.git("fetch", "-q")
    project.git("branch", "-qu", "origin/main")
    project.git("clone", "-q", origin, clone)

    def push(edit):
        git(clone, "pull", "-q")
        subprocess.run(edit, shell=True, cwd=clone, check=True)
        git(clone, "commit", "-qam", "A colleague's change", "--allow-empty")
        git(clone, "push", "-q")

    return push


class AgentSession:
    """Calls the installed lines as Claude Code does."""

    def __init__(self, project, name="one"):
        self.project, self.name = project, name

    def send(self, event, env=None, **fields):
        hooks = json.loads(self.project.read(".claude/settings.json"))["hooks"]
        sent = {"session_id": self.name, "cwd": str(self.project.root), "hook_event_name": event, **fields}
        done = subprocess.run(
            hooks[event][0]["hooks"][0]["command"],
            shell=True,
            input=json.dumps(sent),
            env=os.environ | {"CLAUDE_PROJECT_DIR": str(self.project.root)} | (env or {}),
            cwd=sent["cwd"],
            capture_output=True,
            text=True,
            check=True,
        )
        answer = json.loads(done.stdout or "{}")
        message = answer.get("systemMessage", "")
        assert len(message.splitlines()) <= 3 and "the hook failed" not in message, message
        return answer

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Go on.", **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def stop(self, files=None, **fields):
        """The agent writes these files, removes those that are None, and would stop."""
        for name, content in (files or {}).items():
            if content is None:
                (self.project.root / name).unlink()
            else:
                self.project.write({name: content})
        return self.send("Stop", **fields)

    def turn(self, files=None, **fields):
        self.prompt()
        return self.stop(files, **fields)

    def another(self, name="two"):
        return AgentSession(self.project, name)
