import json
import os
import subprocess

import pytest

from harness.app.hook.install import install
from tests.projects import plan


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
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Go on."):
        return self.send("UserPromptSubmit", prompt=text)

    def stop(self, files=None, **fields):
        """The agent writes these files, and would stop."""
        self.project.write(files or {})
        return self.send("Stop", **fields)

    def another(self):
        return AgentSession(self.project, "two")


@pytest.fixture
def session(project):
    """Not yet started, in a project whose first phase fails."""
    install(project.root, "claude")
    plans = {"plans/a.md": plan("cat answer # D1: 42"), "plans/b.md": plan("test -e later # D1")}
    return AgentSession(project.commit({"answer": "0", **plans}))
