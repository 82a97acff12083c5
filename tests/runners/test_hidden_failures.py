"""Failures that a runner's status hides, and hooks that must neither break a run nor pass it blindly."""

import json

import pytest

from tests.projects import plan
from tests.runners.samples import CARGO, NEW_CONDA, NEW_NPM, NEW_PYTHON, UNITTEST

slow = pytest.mark.slow
FAILING_CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.fail()\n"


def verified(project, commands, files):
    lines = "\n".join(f"{command} # D1" for command in commands)
    project.commit({"plans/one.md": plan(lines), **files}, install=[])
    return project.verify("--no-write")["phases"][0]["checks"]


def failed_tests(project, commands, files):
    checks = verified(project, commands, files)
    assert [check["verdict"] for check in checks] == ["FAIL"] * len(commands)
    return [check["failed_tests"] for check in checks]


def test_a_script_that_answers_in_tap_must_pass_a_test(project):
    files = {"tap.sh": 'echo 1..1; echo "ok 1 $1"'}
    skipped, passed = verified(project, ["sh tap.sh '# SKIP later'", "sh tap.sh fine"], files)
    assert (skipped["reason"], passed["verdict"]) == ("no test ran, or all were skipped", "PASS")


def test_junit_xml_that_the_check_wrote(project):
    report = """<testsuite><testcase classname="shop.CartTest" name="empty"/>
<testcase classname="shop.CartTest" name="retried"><flakyFailure/></testcase>
<testcase classname="shop.CartTest" name="total"><failure message="expected 3"/></testcase></testsuite>"""
    files = {
        "src/test/java/shop/CartTest.java": "",
        "old/test-results/TEST-stale.xml": report.replace("total", "stale"),
        "gradlew": f"mkdir -p build/test-results; echo '{report}' > build/test-results/TEST-cart.xml",
    }
    (check,) = verified(project, ["sh gradlew test"], files)
    assert check["failed_tests"] == ["src/test/java/shop/CartTest.java::shop.CartTest::total"]
    assert (check["verdict"], check["tests"]["passed"]) == ("FAIL", 2)


def test_a_version_that_the_hook_does_not_know(project, needs):
    needs("node")
    files = {
        "tools/package.json": json.dumps({"version": "99.0.0"}),
        "tools/vitest": "console.log(`      Tests  1 ${process.argv.slice(2)} (1)`)",
    }
    passed, failed = verified(project, ["node tools/vitest passed", "node tools/vitest failed"], files)
    assert (passed["verdict"], passed["stdout"].strip()) == ("PASS", "Tests  1 passed (1)")
    assert failed["verdict"] == "FAIL"


@slow
def test_node_notices_skipped_subtests_and_an_early_exit(project, needs):
    needs("node")
    head = 'const test = require("node:test");'
    files = {
        "a.test.js": head + 'test("a", () => {})',
        "b.test.js": head + 'test("b", () => process.exit(0)); test("c", () => {})',
        "c.js": head + 'test("d", (t) => t.test("e", { skip: true }))',
    }
    early, skipped = verified(project, ["node --test", "node --test c.js"], files)
    assert early["failed_tests"] == ["b.test.js::ended early"]
    assert skipped["reason"] == "no test ran, or all were skipped"


@slow
def test_the_newest_node_without_a_process_for_each_file(project, tools):
    tools(NEW_CONDA)
    files = {"a.test.js": 'require("node:test")("a", () => {})'}
    checks = verified(project, ["node a.test.js", "node --test --test-isolation=none"], files)
    assert [(check["verdict"], check["tests"]["passed"]) for check in checks] == [("PASS", 1)] * 2


@slow
def test_vitest_with_an_unhandled_rejection_and_a_missing_snapshot(project, tools):
    tools(NEW_NPM, NEW_CONDA)
    files = {
        "vitest.config.mjs": "export default { test: { globals: true, reporters: ['tap-flat'] } }",
        "a.test.js": 'test("a", async () => { expect(1).toMatchSnapshot(); Promise.reject(new Error("late"));'
        "await new Promise((done) => setTimeout(done, 20)) })",
    }
    (check,) = verified(project, ["vitest run || true"], files)
    assert check["failed_tests"] == ["a.test.js::snapshots", "a.test.js::unhandled error"]
    assert check["stdout"].startswith("TAP version")


@slow
def test_other_runners_of_python(project, tools):
    tools(NEW_PYTHON, NEW_CONDA)
    runner = """import sys
from sympy.testing.runtests import PyTestReporter, SymPyTests
tests = SymPyTests(PyTestReporter())
tests._testfiles = ["plain.py"]
sys.exit(not tests.test())"""
    files = {"test_a.py": FAILING_CASE, "bin/test": runner, "plain.py": "def test_b(): assert False"}
    commands = ["nose2 2>&1 | tail -1", "python bin/test | tail -1"]
    assert failed_tests(project, commands, files) == [["test_a.py::T::test_a"], ["plain.py::test_b"]]


@slow
def test_the_projects_coverage_does_not_count_the_hooks(project, tools):
    tools(NEW_PYTHON, NEW_CONDA)
    files = UNITTEST.files | {
        "shop.py": "def discount(price, percent): return 180",
        "a.test.js": 'require("node:test")("a", () => {})',
    }
    commands = ["coverage run -m unittest && coverage report", "node --test --experimental-test-coverage"]
    python, node = verified(project, commands, files)
    assert python["stdout"].endswith("100%") and "hooks" not in python["stdout"]
    assert node["verdict"] == "PASS" and ".cjs" not in node["stdout"]


@slow
def test_cargo_keeps_the_projects_own_runner(project, needs):
    needs("cargo")
    files = CARGO.files | {
        ".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'sh checker'\n",
        "checker": 'echo checked; exec "$@"',
        "src/label.rs": "#[test]\nfn label() { panic!() }\n",
    }
    (check,) = verified(project, ["cargo test --lib 2>&1 | grep checked"], files)
    assert (check["verdict"], check["stdout"], check["tests"]["failed"]) == ("FAIL", "checked", 1)


def test_a_named_module_that_crashes_as_it_loads_is_a_regression_of_its_file(project):
    project.commit(UNITTEST.files, checks={"tests": "python -m unittest tests.test_shop tests.test_label"})
    findings = project.write({"shop.py": "raise ValueError('no rates')\n"})("check", "--json")["findings"]
    (regression,) = [finding for finding in findings if finding["kind"] == "regression"]
    assert regression["path"] == "tests/test_shop.py" and "no rates" in str(regression)
