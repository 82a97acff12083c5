"""Counts of tests, from the summaries that runners print. They serve where no hook has reported."""

import re
from collections import Counter

from harness.checks.results import TestCounts

# What each pattern's first group holds is counted by the words in it.
_SUMMARIES = (
    ("unittest", r"^Ran (\d+ tests? in \S+\n\n(?:OK|FAILED|NO TESTS RAN).*)"),
    ("pytest", r"^=* ?(\d+ (?:passed|failed|skipped|deselected|x[fp]a|warning|error)[\w, ]*) in [\d.]+s\b"),
    ("pytest", r"^=* ?no tests ran in [\d.]+s()"),
    ("node", r"^((?:[#ℹ] (?:pass|fail|cancelled|skipped|todo) \d+\n){2,})"),
    ("jest", r"^Tests: +(.*\d+ total)$|^No tests found\b"),
    ("vitest", r"^ +Tests +(\d+ .*\(\d+\)|no tests)$|^No test files found\b"),
    ("mocha", r"^ +(\d+ passing \(\w+\)(?:\n +\d+ (?:pending|failing))*)"),
    ("cargo", r"^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored)"),
    ("nextest", r"^ +Summary \[.*\] [\d/]+ tests? run: (.*)"),
    ("bun", r"^((?: +\d+ (?:pass|skip|todo|fail|filtered out)\n){2,})(?:.*\n){0,4}Ran \d+ tests? across"),
    ("sympy", r"^=* ?tests finished: ([\w, \n]*?),?\s+in [\d.]+ seconds"),
    ("gradle", r"^(\d+ tests? completed, \d+ (?:failed|skipped).*)"),
    ("maven", r"(Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)(?:, Flakes: \d+)?$"),
    ("maven", r"^\[INFO\] (?:Tests are skipped|No tests to run)"),
    ("rspec", r"^(\d+ examples?, \d+ failures?.*)"),
    ("minitest", r"^(\d+ (?:runs|tests), \d+ assertions, \d+ failures.*)"),
    ("exunit", r"^(\d+ tests?, \d+ failures?.*)"),
    ("phpunit", r"^OK \((\d+ tests?), |^(Tests: \d+, Assertions: .*)|^No tests executed!"),
    ("prove", r"^Files=\d+, (Tests=\d+),"),
)
_COUNTED = r"((?:un)?expected \w+|[A-Za-z]+)(?:=|: )(\d+)|[#ℹ] (\w+) (\d+)|(\d+) ([a-z]+)"
_KINDS = {
    "total": "test tests example examples runs run",
    "passed": "pass passed passing xpassed",
    "failed": "fail failed failing failure failures error errors cancelled unexpected exceptions timed",
    "skipped": "skip skipped skips pending todo ignored xfailed excluded incomplete expected",
}


def summaries(output: str) -> dict[str, TestCounts]:
    """By runner, each summed over all its runs. `output` has no escape sequences."""
    found: dict[str, list[TestCounts]] = {}
    for runner, pattern in _SUMMARIES:
        for summary in re.finditer(pattern, output, re.MULTILINE):
            found.setdefault(runner, []).append(_counts(next(filter(None, summary.groups()), "")))
    if re.search(r"^(ok  |\?   |FAIL)\t|^\t\S+\t+coverage: ", output, re.MULTILINE):
        found["go"] = [_go(output)]
    tap = tap_counts(output)
    if tap and "node" not in found:
        found["tap"] = [tap]
    return {runner: total(counts) for runner, counts in found.items()}


def total(counts: list[TestCounts]) -> TestCounts:
    return TestCounts(
        sum(c.passed for c in counts), sum(c.failed for c in counts), sum(c.skipped for c in counts)
    )


def _counts(summary: str) -> TestCounts:
    seen: Counter[str] = Counter()
    for found in re.finditer(_COUNTED, summary):
        number, word = sorted(filter(None, found.groups()))
        for kind, words in _KINDS.items():
            seen[kind] += int(number[:12]) * (word.lower().split()[0] in words.split())
    passed = seen["passed"] or max(0, seen["total"] - seen["failed"] - seen["skipped"])
    return TestCounts(passed, seen["failed"], seen["skipped"])


def _go(output: str) -> TestCounts:
    """Without -v, Go names only the tests that fail, and a package stands for its tests that pass."""
    tests = Counter(re.findall(r"^--- (PASS|FAIL|SKIP): ", output, re.MULTILINE))
    packages = 0 if "=== RUN" in output else len(re.findall(r"^ok  \t(?!.*\[no test)", output, re.MULTILINE))
    return TestCounts(tests["PASS"] + packages, tests["FAIL"], tests["SKIP"])


def tap_counts(output: str) -> TestCounts | None:
    """None unless it has a plan, and a test or a plan for none."""
    lines = re.findall(r"^(ok|not ok)\b(.*# *(?i:skip|todo))?", output, re.MULTILINE)
    plan = re.search(r"^1\.\.(\d+) *(#.*)?$", output, re.MULTILINE)
    if not plan or not (lines or plan[1] == "0"):
        return None
    tests = Counter("skipped" if directive else word for word, directive in lines)
    return TestCounts(tests["ok"], tests["not ok"], tests["skipped"])
