"""Copies of the bundled problems, and the real command line to run on them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = {"calculator": ROOT, "roman": ROOT / "examples/roman", "semver": ROOT / "examples/semver"}
WEAK_SUITE = """\
import unittest

class Weak(unittest.TestCase):
    def test_nothing(self):
        pass
"""


class Problem:
    def __init__(self, name, folder):
        self.folder = folder
        self.workspace = folder / "workspace"
        for part in ["plans", "replay", "workspace"]:
            shutil.copytree(FOLDERS[name] / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(FOLDERS[name] / "harness.yaml", folder)

    def harness(self, *arguments):
        """Run a command with --json. Returns its exit status and its report."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [sys.executable, "-m", "harness", "-C", self.folder, *arguments, "--json"],
            cwd=ROOT,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode in (0, 1), done.stderr
        return done.returncode, json.loads(done.stdout)

    def verdicts(self, *phases):
        _, report = self.harness("verify", "--no-write", *phases)
        return {
            f"{phase['name']}/{gate['id']}": gate["verdict"]
            for phase in report["phases"]
            for gate in phase["gates"]
        }

    def failed_gates(self, *phases):
        verdicts = self.verdicts(*phases)
        assert verdicts
        return {gate for gate, verdict in verdicts.items() if verdict != "PASS"}

    def edit(self, file, old, new):
        path = self.workspace / file
        text = path.read_text()
        assert text.count(old) == 1, f"{file} must hold {old!r} once"
        path.write_text(text.replace(old, new))

    def weaken_tests(self):
        """Give the calculator suites that cannot fail, so that only the plans' own checks can."""
        for name in ["lexer", "parser", "evaluator"]:
            (self.workspace / f"calc/test_{name}.py").write_text(WEAK_SUITE)

    def reveal_hidden_checks(self):
        """Add the hidden checks as further phases, for `verify`, which otherwise never runs them."""
        for plan in (self.folder / "plans/hidden").glob("*.md"):
            shutil.copy(plan, self.folder / "plans" / f"hidden-{plan.name}")
        (self.folder / "harness.yaml").write_text("workspace: workspace\n")


@pytest.fixture
def problem(tmp_path):
    def copy(name):
        if name == "semver" and not shutil.which("node"):
            pytest.skip("the semver example needs Node")
        return Problem(name, Path(tempfile.mkdtemp(dir=tmp_path)))

    return copy


@pytest.fixture
def calculator(problem):
    return problem("calculator")
