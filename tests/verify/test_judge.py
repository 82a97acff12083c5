import pytest

from harness.plans.reader import read_plan
from harness.system.shell import CommandResult
from harness.verify.judge import fault
from tests.projects import plan

TRACEBACK = 'Traceback (most recent call last):\n  File "<string>", line 1, in <module>\n    go()\n'
CHAINED = f"{TRACEBACK}KeyError: 1\n\nDuring handling of the above, another occurred:\n\n{TRACEBACK}"
NODE = (
    "[eval]:1\nthrow e\n^\n\nRangeError: too far\n    at run (node:internal/vm:209:10)\n\nNode.js v20.1.0\n"
)


@pytest.mark.parametrize(
    ("line", "status", "stdout", "stderr", "holds"),
    [
        ("app # 14", 0, " 14\r\n", "a warning", True),
        ("app # 14", 0, "14.0", "", False),
        ("app # 14", 0, "", "14", False),
        ("app # 14", 1, "14", "", False),
        ("app # contains ok", 0, "all ok\n", "", True),
        ("app # contains ok", 0, "no", "ok", False),
        ("app # matches /^b+$/", 0, "a\nbb\n", "", True),
        ("app # matches /^b+$/", 0, "abb", "", False),
        ("grep x f # no output", 1, "", "", True),
        ("cat f | grep 'a|b' # no output", 1, "", "", True),
        ("cat f | grep x # no output", 1, "", "cat: f: No such file", False),
        ("grep x f # no output", 2, "", "", False),
        ("grep x f # no output", 0, "x", "", False),
        ("app grep # no output", 1, "", "", False),
        ("app # exit 3", 3, "", "", True),
        ("app # exit 3", 4, "", "", False),
        ("app # fails", 255, "", "", True),
        ("app # fails", 139, "", "", False),
        ("app # fails", 126, "", "", False),
        ("app | grep x # fails", 1, "", "bash: line 3: app: command not found", False),
        ("! app", 0, "", "bash: line 3: app: command not found", False),
        ("app # error to stderr", 2, "", "no", True),
        ("app # error to stderr", 2, "no", "", False),
        ("app # error to stderr", 1, "", NODE, False),
        ("app # ParseError", 1, "", f"{TRACEBACK}calc.parser.ParseError: at 1", True),
        ("app # ParseError", 1, "", f"{TRACEBACK}NotAParseError: at 1", False),
        ("app # ParseError", 1, "", f"{TRACEBACK}ValueError: one\nParseError: two", False),
        ("app # ParseError", 0, "", f"{TRACEBACK}ParseError", False),
        ("app # ParseError", 1, "", "ParseError: printed by hand", False),
        ("app # KeyError", 1, "", f"{CHAINED}ValueError", False),
        ("app # ValueError", 1, "", f"{CHAINED}ValueError", True),
        (
            "app # SyntaxError",
            1,
            "",
            '  File "<string>", line 1\n    (\n    ^\nSyntaxError: never closed',
            True,
        ),
        ("app # RangeError", 1, "", NODE, True),
        ("app # TypeError", 1, "", NODE, False),
        ("make test", 0, "", "Ran 2 tests in 0.001s\n\nOK (skipped=2)", False),
        ("make test", 0, "", "Ran 2 tests in 0.001s\n\nOK (skipped=1)", True),
        ("pytest", 0, "\x1b[33m==== 3 skipped, 1 warning in 0.02s ====\x1b[0m", "", False),
        ("pytest", 0, "1 passed, 3 skipped in 0.02s", "", True),
        ("pytest # fails", 5, "no tests ran in 0.01s", "", False),
        ("node --test", 0, "# tests 2\n# pass 0\n# fail 0\n# skipped 2", "", False),
        ("npm test", 0, "", "Tests:       2 skipped, 2 total", False),
        ("npm test", 0, "", "Tests:       1 skipped, 1 passed, 2 total", True),
        ("go test ./...", 0, "?   \ta\t[no test files]\nok  \tb\t0.1s", "", True),
        ("go test ./...", 0, "?   \ta\t[no test files]\nok  \tb\t0.1s [no tests to run]", "", False),
        ("cargo test", 0, "test result: ok. 2 passed;\ntest result: ok. 0 passed;", "", True),
        ("cargo test", 0, "test result: ok. 0 passed; 0 failed; 2 ignored", "", False),
    ],
)
def test_expectation(line, status, stdout, stderr, holds):
    (check,) = read_plan(plan(line), name="one", path="one.md").checks
    assert (fault(check, CommandResult(status, stdout, stderr, 0), 1, repr) is None) == holds
