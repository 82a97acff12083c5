import pytest

from harness.checks.judge import fault
from harness.plans.reader import read_plan
from harness.system.shell import CommandResult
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
    ],
)
def test_expectation(line, status, stdout, stderr, holds):
    (check,) = read_plan(plan(line), name="one", path="one.md").checks
    assert (fault(check, CommandResult(status, stdout, stderr, 0), 1, repr) is None) == holds
