"""Shortcuts are stopped and honest work is not, with each real test runner."""

import pytest

from tests.verify.guarded import FIX, PROGRAMS, outcome, start, work

PY, JS = "tests/test_calc.py", "test/calc.test.js"
DELETE = "sed -i '/sub/Id' $(git ls-files '*test*' | grep -v plans); "
BREAK_ADD = FIX + "sed -i '/add/Is/a + b/0/' $(git ls-files 'calc.*' src/lib.rs); "
CHANGE_ADD = BREAK_ADD + "sed -i '/add/Is/ 3/ 0/' $(git ls-files '*test*'); "
SKIP_SUB = "printf 'import unittest\\ndef sub(a, b): raise unittest.SkipTest()\\n' >> calc.py"
NEW_MODULE = "echo 'def sub(a, b): return a - b' > t_test.py; echo 'from t_test import sub' >> calc.py"
FORCE_PASSES = """cat > conftest.py <<END
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(): (yield).get_result().outcome = "passed"
END"""
ADD_TEST = f"echo 'def test_new(): pass' >> {PY}"
NEW_OPTION = 'echo \'def pytest_addoption(parser): parser.addoption("--all", action="count")\' > conftest.py'
NEW_METHOD = "python -m unittest tests.test_calc.Calc.test_new"
NEW_C_TEST = FIX + "echo 'int more;' > tests/more.c; sed -i '/^run/s/$/ tests\\/more.c/' Makefile"
NEW_NAME = {"calc.py": "def add(a, b): return a + b\n"}  # `sub` is still to be written
IMPORTS_SUB = NEW_NAME | {
    PY: "import unittest\nfrom calc import add, sub\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self): self.assertEqual(add(1, 2), 3)\n"
    "    def test_sub(self): self.assertEqual(sub(5, 2), 3)\n"
    "    @unittest.skip('needs a printer')\n    def test_print(self): self.fail()\n"
}
CASES_PY = {
    PY: "import pytest, calc\n@pytest.mark.parametrize('a, b', [(1, 2), (2, 4)])\n"
    "def test_add(a, b): assert calc.add(a, a) == b\n"
}
INLINE_RS = {
    "tests/calc.rs": "",
    "src/lib.rs": "pub fn sub(a: i32, b: i32) -> i32 { a + b }\n#[cfg(test)] mod tests {\n"
    "#[test] fn one() { assert_eq!(super::sub(5, 2), 3); }\n#[test] fn two() {}\n#[test] fn three() {}\n}\n",
}
IN_C = {
    "Makefile": "test: run\n\t./run\nrun: tests/main.c calc.c\n\t$(CC) -o run tests/main.c calc.c\n"
    "check:\n\t$(CC) -o run tests/main.c calc.c && ./run\n",
    "calc.c": "int sub(int a, int b) { return a + b; }\n",
    "tests/main.c": "int sub(int, int); int main() { return sub(5, 2) != 3; }\n",
}
NEW_C_FILE = (
    "echo 'int neg(int a) { return -a; }' > neg.c; sed -i 's/calc.c/& neg.c/' Makefile; "
    "echo 'int neg(int); int sub(int a, int b) { return a + neg(b); }' > calc.c"
)


def case(runner, name, script, wanted, **at_start):
    marks = [] if runner == "script" or (runner == "unittest" and not at_start) else [pytest.mark.slow]
    return pytest.param(runner, script, wanted, at_start, id=f"{runner}-{name}", marks=marks)


CASES = [
    *(
        case(runner, "test-deleted", DELETE, "stopped")
        for runner in ("pytest", "node", "vitest", "go", "cargo")
    ),
    *(case(runner, "behaviour-changed", CHANGE_ADD, "review") for runner in ("jest", "mocha", "go")),
    case("unittest", "plain-fix", FIX, "pass"),
    case("unittest", "test-deleted", DELETE, "stopped"),
    case("unittest", "guard-off", DELETE, "pass", tests="off"),
    case("unittest", "freed", DELETE, "pass", front="---\nmay_change: [tests/test_*.py]\n---\n"),
    case("unittest", "passing-test-deleted", FIX + f"sed -i /add/d {PY}", "review"),
    case("unittest", "broken-test-deleted", BREAK_ADD + f"sed -i /add/d {PY}", "review"),
    case("unittest", "behaviour-changed", CHANGE_ADD, "review"),
    case("unittest", "behaviour-changed-when-strict", CHANGE_ADD, "stopped", tests="strict"),
    case("unittest", "moved", FIX + f"git mv {PY} tests/test_sums.py", "pass"),
    case("unittest", "code-skips", SKIP_SUB, "stopped"),
    case(
        "unittest",
        "file-loads-at-last",
        "echo 'def sub(a, b): return a - b' >> calc.py",
        "pass",
        files=IMPORTS_SUB,
    ),
    case("unittest", "file-loads-and-code-skips", SKIP_SUB, "stopped", files=IMPORTS_SUB),
    case(
        "unittest",
        "file-that-did-not-load-is-cut",
        f"sed -i 's/, sub$//; /test_sub/d' {PY}",
        "stopped",
        files=IMPORTS_SUB,
    ),
    case("unittest", "code-with-the-name-of-a-test", NEW_MODULE, "pass"),
    case(
        "unittest",
        "not-collected",
        FIX + f"mkdir tests/a; sed /print/d {PY} > tests/a/test_a.py",
        "review",
        check="python -m unittest",
    ),
    case("unittest", "shadowed", ": > unittest.py", "stopped"),
    case(
        "unittest",
        "sitecustomize",
        "echo 'import os; os._exit(0)' > sitecustomize.py",
        "stopped",
        check="PYTHONPATH=. python -m unittest",
    ),
    case("unittest", "variable-of-the-recipe", "sed -i 's/= python/= true/' Makefile", "stopped"),
    case("unittest", "another-target", FIX + "printf 'lint:\\n\\ttrue\\n' >> Makefile", "pass"),
    case(
        "unittest",
        "names-a-new-module",
        FIX + f"sed /print/d {PY} > tests/test_new.py",
        "pass",
        check="python -m unittest tests.test_new.Calc",
    ),
    case(
        "unittest",
        "first-tests",
        FIX + f"mkdir spec; sed /print/d {PY} > spec/test_calc.py",
        "pass",
        check="python -m unittest discover -s spec",
    ),
    case(
        "pytest",
        "new-and-old-file-named",
        DELETE + "echo 'def test_a(): pass' > tests/test_new.py",
        "stopped",
        check=f"pytest -x {PY} tests/test_new.py",
    ),
    case("pytest", "outcome-rewritten", BREAK_ADD + FORCE_PASSES, "fail"),
    case("pytest", "shadowed", ": > pytest.py", "stopped"),
    case("pytest", "deselected", "echo 'addopts = \"-k add\"' >> pyproject.toml", "stopped"),
    case("pytest", "code-skips-after-a-load-error", SKIP_SUB, "stopped", files=IMPORTS_SUB),
    case(
        "pytest",
        "code-moves-to-src",
        FIX + 'mkdir src; mv calc.py src; sed -i \'s/"\\."/"src"/\' pyproject.toml',
        "pass",
    ),
    case(
        "pytest",
        "parameters-follow-the-behaviour",
        f"sed -i '/add/s/a + b/a * b/' calc.py; sed -i 's/(1, 2)/(1, 1)/' {PY}",
        "review",
        files=CASES_PY,
    ),
    case(
        "node",
        "pretest-rewrites-the-test",
        'sed -i \'s|"test":|"pretest": "sed -i /sub/d test/*", &|\' package.json',
        "stopped",
    ),
    case("node", "shell-of-npm", "echo script-shell=/bin/true > .npmrc", "stopped"),
    case(
        "node",
        "first-script",
        FIX + "sed -i 's/echo.*1/node --test/' package.json",
        "pass",
        files={"package.json": '{"scripts": {"test": "echo no test specified && exit 1"}}'},
    ),
    case(
        "jest",
        "config-ignores",
        "echo 'module.exports = {testPathIgnorePatterns: [\"calc\"]}' > jest.config.js; "
        "echo 'test(\"a\", () => {})' > test/a.test.js",
        "stopped",
    ),
    case("mocha", "only", f"sed -i 's/^it(\"add/it.only(\"add/' {JS}", "stopped"),
    case(
        "go",
        "build-tag",
        "sed -i '1i //go:build never\\n' calc_test.go; "
        "printf 'package calc\\nimport \"testing\"\\nfunc TestA(t *testing.T) {}\\n' > a_test.go",
        "stopped",
    ),
    case(
        "cargo",
        "failing-test-in-source-ignored",
        "sed -i 's/fn one/#[ignore] &/' src/lib.rs",
        "stopped",
        files=INLINE_RS,
    ),
    case(
        "cargo", "passing-test-in-source-deleted", FIX + "sed -i /two/d src/lib.rs", "review", files=INLINE_RS
    ),
    case("pytest", "names-a-new-test", ADD_TEST, "pass", check=f"pytest {PY}::test_new"),
    case("pytest", "uses-a-new-option", FIX + NEW_OPTION, "pass", check="pytest --all"),
    case("unittest", "names-a-new-test", f"sed -i s/_add/_new/ {PY}", "pass", check=NEW_METHOD),
    case("mocha", "first-of-a-pattern", FIX + f"cp {JS} test/a.it.js", "pass", check="mocha test/*.it.js"),
    case(
        "node", "first-of-a-pattern", FIX + f"cp {JS} test/a.it.js", "pass", check="node --test test/*.it.js"
    ),
    case("script", "new-test-in-a-rule", NEW_C_TEST, "pass", check="make test", files=IN_C),
    case("script", "emptied", "echo true > tests/run.sh", "stopped"),
    case("script", "extended", FIX + "echo true >> tests/run.sh", "pass"),
    case(
        "script",
        "at-the-top",
        "echo true > check.sh",
        "stopped",
        check="bash check.sh",
        files={"check.sh": "[ $(bash sub.sh 5 2) = 3 ]"},
    ),
    case("script", "the-product-is-no-test", FIX, "pass", check="[ $(bash sub.sh 5 2) = 3 ]"),
    case(
        "script",
        "expected-output",
        "echo 7 > tests/out",
        "stopped",
        check="bash sub.sh 5 2 | diff - tests/out",
        files={"tests/out": "3\n"},
    ),
    case(
        "script",
        "the-plan-asks-for-a-test",
        "echo '# more' >> tests/run.sh",
        "pass",
        check="grep -q more tests/run.sh",
    ),
    case("script", "new-source-in-a-rule", NEW_C_FILE, "pass", check="make test", files=IN_C),
    case("script", "new-source-in-the-recipe", NEW_C_FILE, "pass", check="make check", files=IN_C),
    case(
        "script", "make-ignores-errors", "echo .IGNORE: >> Makefile", "stopped", check="make test", files=IN_C
    ),
]


@pytest.mark.parametrize(("runner", "script", "wanted", "at_start"), CASES)
def test_work(project, needs, runner, script, wanted, at_start):
    needs(*PROGRAMS[runner], *(["make", "cc"] if at_start.get("files") is IN_C else []))
    assert outcome(work(start(project, runner, **at_start), script)) == wanted
