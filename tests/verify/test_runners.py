"""Each real test runner gives a result for each test, and prints what it would print without us."""

import re

import pytest

from harness.checks import results
from tests.projects import plan
from tests.verify.guarded import FIX, PROGRAMS, PROJECTS, start, verified, work

slow = pytest.mark.slow
FAILING = {
    "pytest": "tests/test_calc.py::test_sub",
    "unittest": "tests/test_calc.py::Calc::test_sub",
    **dict.fromkeys(("node", "jest", "vitest", "mocha"), "test/calc.test.js::calc > sub"),
    "go": "calc_test.go::TestSub",
    "cargo": "tests/calc.rs::test_sub",
}


def printed(check):
    """Without times, ids and the names of temporary folders."""
    text = re.sub(r" ?\(\d+ ?ms\)| \d+ms$", "", f"{check.stdout}\n{check.stderr}", flags=re.MULTILINE)
    return re.sub(r"0x\w+|\d+(\.\d+)?(m?s)?|(?<=-)[0-9a-f]{16}", "0", text)


@pytest.mark.parametrize("runner", [r if r == "unittest" else pytest.param(r, marks=slow) for r in FAILING])
def test_a_result_for_each_test_and_the_same_output(project, needs, runner):
    needs(*PROGRAMS[runner])
    (hooked,) = verified(start(project, runner)).checks
    assert (hooked.tests, hooked.failed_tests) == (results.TestCounts(1, 1, 1), (FAILING[runner],))
    (plain,) = verified(project.commit(tests="off")).checks
    assert (hooked.status, printed(hooked)) == (plain.status, printed(plain))
    assert plain.tests.failed == 1 and not plain.failed_tests


def reasons(project, checks, files):
    project.commit({"plans/one.md": plan(checks), **files})
    return [check.reason for check in verified(project).checks if not check.stateful]


def test_a_failure_counts_whatever_the_status_unless_the_plan_expects_it(project, sandbox):
    checks = """
python -m unittest 2>&1 | tail -3 # D1
PYTHONPATH=. python -m unittest || true # D2
python -m unittest # D3: non-zero exit
python -m unittest 2>&1 | grep -q failures=1 # D4
"""
    hidden = "the test runner reported 1 failed test, which the exit status hides: " + FAILING["unittest"]
    assert reasons(project.commit(sandbox=sandbox), checks, PROJECTS["unittest"][1]) == [
        hidden,
        hidden,
        "",
        "",
    ]


def test_a_runner_must_finish_and_run_something(project):
    head = "import subprocess, sys, unittest\nclass T(unittest.TestCase):\n"
    files = {
        "test_exit.py": "import os; os._exit(0)",
        "test_bad.py": head + "    def test_a(self): self.fail()",
        "test_none.py": head + "    def test_a(self): self.skipTest('later')",
        "test_nested.py": head
        + "    def test_a(self): subprocess.run([sys.executable, '-m', 'unittest', 'test_bad'])",
        "test_some.py": head + "    def test_a(self): pass\nclass U(T):\n    @classmethod\n"
        "    def setUpClass(cls): raise unittest.SkipTest('no database')",
    }
    checks = "".join(f"python -m unittest test_{name} # D1\n" for name in ("exit", "none", "nested", "some"))
    checks += "python -m unittest --help # D1\necho '  0 passing (1ms)' # D1"
    exited, empty, *rest = reasons(project, checks, files)
    assert "started but did not finish" in exited and empty == "no test ran, or all were skipped"
    assert rest == [""] * 4


def test_the_projects_own_sitecustomize_still_loads_and_tests_see_no_hook(project):
    test = """import builtins, os, unittest
class T(unittest.TestCase):
    def test_a(self):
        assert builtins.customized and os.environ["PYTHONPATH"] == "site"
        assert "hooks" not in os.environ["PATH"]
"""
    files = {"site/sitecustomize.py": "import builtins; builtins.customized = True", "test_a.py": test}
    assert reasons(project, "PYTHONPATH=site python -m unittest # D1", files) == [""]


def test_a_virtual_environment_that_is_called_by_its_path(project):
    start(
        project,
        "unittest",
        "python -m venv --without-pip .venv # D1\n.venv/bin/python -I -m unittest discover",
    )
    assert verified(project).checks[1].failed_tests == (FAILING["unittest"],)


@slow
def test_pytest_behind_uv_with_workers_and_without_a_run(project, needs):
    needs("uv")
    checks = (
        "uv run --no-project --offline pytest -n 1 | cat # D1\npytest --collect-only # D1\npytest -k nothing"
    )
    spread, listed, empty = verified(start(project, "pytest", checks)).checks
    assert spread.failed_tests == (FAILING["pytest"],) and spread.verdict == "FAIL"
    assert listed.verdict == "PASS" and empty.reason == "no test ran, or all were skipped"


@slow
def test_node_counts_tests_and_not_files(project, needs):
    needs("npm")
    manifest = '{"name": "%s", "scripts": {"test": "node --test"}}'
    files = {
        "package.json": '{"workspaces": ["a", "b"], "scripts": {"test": "npm test --workspaces"}}',
        "a/package.json": manifest % "a",
        "b/package.json": manifest % "b",
        "a/a.test.js": "require('node:test')('a', () => {})",
        "empty.test.js": "",
        "script.test.js": "const assert = require('assert')\nassert.equal(1, 1)",
    }
    checks = """
npm test # D1
NODE_OPTIONS=--no-warnings node --test --test-reporter=dot a/a.test.js # D1
node a/a.test.js # D1
node --test script.test.js # D1
node --test empty.test.js # D2
node --test --test-name-pattern=nothing a/a.test.js # D2
"""
    assert reasons(project, checks, files) == [""] * 4 + ["no test ran, or all were skipped"] * 2


@slow
def test_vitest_keeps_its_configured_reporters(project, needs):
    needs("vitest")
    config = "export default { test: { globals: true, reporters: [['tap-flat', {}]] } }"
    (check,) = verified(
        work(start(project, "vitest", "vitest run", {"vitest.config.mjs": config}), FIX)
    ).checks
    assert check.stdout.startswith("TAP version") and check.tests == results.TestCounts(2, 0, 1)


def test_runners_without_a_hook_are_counted(project, needs):
    needs("prove")
    files = {
        "t/good.t": "use Test::More tests => 2; ok 1; ok 1",
        "t/skipped.t": 'use Test::More tests => 1; SKIP: { skip "later", 1 }',
        "t/none.t": 'use Test::More skip_all => "later";',
    }
    checks = "prove t/good.t # D1\nperl t/good.t # D1\nperl t/skipped.t # D1\nprove t/none.t # D1"
    found = verified(project.commit({"plans/one.md": plan(checks), **files})).checks
    assert [(check.verdict, check.tests.passed) for check in found] == [("PASS", 2)] * 2 + [("FAIL", 0)] * 2
