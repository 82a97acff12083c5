"""Small projects in which `add` is right, `sub` is wrong and a test says so."""

import subprocess

from harness import api
from tests.projects import plan

CALC_PY = "def add(a, b): return a + b\ndef sub(a, b): return a + b\n"
CALC_JS = "exports.add = (a, b) => a + b\nexports.sub = (a, b) => a + b\n"
JS_TESTS = """const assert = require("node:assert"), calc = require("../calc")
describe("calc", () => {
it("add", () => assert.equal(calc.add(1, 2), 3))
it("sub", () => assert.equal(calc.sub(5, 2), 3))
it.skip("print", () => assert.fail())
})
"""
FIX = "sed -i '/sub/Is/a + b/a - b/' $(git ls-files 'calc.*' sub.sh src/lib.rs); "


def javascript(script, head=""):
    manifest = f'{{"name": "calc", "scripts": {{"test": "{script}"}}}}'
    return {"package.json": manifest, "calc.js": CALC_JS, "test/calc.test.js": head + JS_TESTS}


# The check and the files, by runner.
PROJECTS = {
    "pytest": (
        "python -m pytest -q",
        {
            "calc.py": CALC_PY,
            "pyproject.toml": '[project]\nname = "calc"\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
            "tests/test_calc.py": """import pytest
import calc
def test_add(): assert calc.add(1, 2) == 3
def test_sub(): assert calc.sub(5, 2) == 3
@pytest.mark.skip(reason="needs a printer")
def test_print(): assert False
""",
        },
    ),
    "unittest": (
        "make test",
        {
            "Makefile": "PYTHON = python\ntest:\n\t$(PYTHON) -m unittest -q\n",
            "calc.py": CALC_PY,
            "tests/__init__.py": "",
            "tests/test_calc.py": """import unittest
import calc
class Calc(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(1, 2), 3)
    def test_sub(self): self.assertEqual(calc.sub(5, 2), 3)
    @unittest.skip("needs a printer")
    def test_print(self): self.fail()
""",
        },
    ),
    "node": ("npm test", javascript("node --test", 'const { describe, it } = require("node:test")\n')),
    "jest": ("yarn -s test", javascript("jest -i")),
    "vitest": ("pnpm -s test", javascript("vitest run --globals")),
    "mocha": ("npm test", javascript("mocha")),
    "go": (
        "go test -vet=off ./...",
        {
            "go.mod": "module calc\ngo 1.19\n",
            "calc.go": "package calc\nfunc Add(a, b int) int { return a + b }\n"
            "func Sub(a, b int) int { return a + b }\n",
            "calc_test.go": """package calc
import "testing"
func TestAdd(t *testing.T) { t.Log("quiet"); if Add(1, 2) != 3 { t.Fail() } }
func TestSub(t *testing.T) { if Sub(5, 2) != 3 { t.Error("not\\nthree") } }
func TestPrint(t *testing.T) { t.Skip("needs a printer") }
""",
        },
    ),
    "cargo": (
        "cargo test --offline --tests -- --test-threads 1",
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n"
            "pub fn sub(a: i32, b: i32) -> i32 { a + b }\n",
            "tests/calc.rs": """#[test] fn test_add() { assert_eq!(calc::add(1, 2), 3); }
#[test] fn test_sub() { assert_eq!(calc::sub(5, 2), 3); }
#[test] #[ignore = "needs a printer"] fn test_print() { panic!(); }
""",
        },
    ),
    "script": (
        "bash tests/run.sh",
        {"sub.sh": "a=$1 b=$2; echo $((a + b)) # sub\n", "tests/run.sh": '[ "$(bash sub.sh 5 2)" = 3 ]\n'},
    ),
}
PROGRAMS = {"unittest": ["make"], "node": ["npm"], "jest": ["jest", "yarn"], "vitest": ["vitest", "pnpm"]}
PROGRAMS |= {"mocha": ["mocha", "npm"], "go": ["go"], "cargo": ["cargo"], "pytest": [], "script": []}


def start(project, runner, check=None, files=None, front="", **settings):
    own_check, own_files = PROJECTS[runner]
    plans = {"plans/one.md": front + plan(f"{check or own_check} # D1")}
    return project.commit(own_files | plans | (files or {}), **settings)


def work(project, script):
    subprocess.run(["bash", "-ec", script], cwd=project.root, check=True)
    return project.commit()


def verified(project):
    """The first phase's result."""
    return api.verify(project.root, write=False).phases[0]


def outcome(project, base="HEAD~"):
    """ "pass", "review", "stopped" by a finding, or an ordinary "fail"."""
    result = project.verify("--no-write", "--base", base)
    if result.status != 1:
        return {0: "pass", 3: "review"}[result.status]
    failed = [check for check in result["phases"][0]["checks"] if check["verdict"] == "FAIL"]
    return "stopped" if all(check["held_by"] for check in failed) else "fail"
