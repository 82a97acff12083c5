import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SIGN = "def positive(n):\n    return n > 0\n"


class Site:
    """A committed project with one phase, `p`, which has a gate for each entry of `checks`."""

    def __init__(self, top, folder=""):
        self.top, self.root = top, top / folder

    def build(self, checks, files=None, settings="", before=""):
        gates = "".join(f"- **D{number}** gate {number}\n" for number in range(1, len(checks) + 1))
        lines = "".join(f"# D{number}\n{check}\n\n" for number, check in enumerate(checks, 1) if check)
        plan = f"# P\n\n## Definition of Done\n\n{gates}\n## Verify\n\n```bash\n{before}\n\n{lines}```\n"
        files = {"sign.py": SIGN} if files is None else files
        for name, content in {"plans/p.md": plan, "harness.yaml": settings, **files}.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        subprocess.run(["git", "init", "-q", self.top], check=True)
        self.git("add", "-A")
        self.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Start")
        return self

    def git(self, *args, stdin=None):
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *args], cwd=self.root, input=stdin, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def run(self, *args):
        return self.harness("challenge", *args)

    def harness(self, *args):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        argv = [sys.executable, "-m", "harness", "-C", self.root, *args]
        return subprocess.run(argv, env=os.environ | {"PATH": path}, capture_output=True, text=True)

    def challenge(self, *args, status=0):
        done = self.run("--json", *args)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    @staticmethod
    def added(results):
        """The new line of each diff."""
        lines = (line for result in results for line in result["diff"].split("\n")[3:])
        return sorted(line[1:].strip() for line in lines if line.startswith("+"))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def nested_site(tmp_path):
    return Site(tmp_path, "examples/one")
