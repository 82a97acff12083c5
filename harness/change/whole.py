"""A check as one test: where no runner names its tests, or they never got to report."""

import re

from harness.change.compare import Finding
from harness.checks.checkout import Observed
from harness.checks.runners.base import TestResult


def whole_check(start: Observed, old: Observed) -> Finding | None:
    """None if the old form of the check passes on the work, or had no tests."""
    if start.report.is_empty or not (old.result.verdict == "FAIL" or _counts_fewer(start, old)):
        return None
    # A runner that was told to go on exits with 0, so the status is that of the rest.
    passed = start.result.verdict != "FAIL" or (bool(start.report.tests) and start.result.status == 0)
    test = TestResult("", f"`{start.result.command}`", "passed" if passed else "failed")
    return Finding(test, "failed", "passed")


def _counts_fewer(start: Observed, old: Observed) -> bool:
    """Whether a runner without a hook passes fewer tests than it ran at the start."""
    before, after = start.report.counts, old.report.counts
    if not before or start.report.runners:
        return False
    if after:
        return after.passed < before.passed + before.failed
    # A runner that is told to be quiet may print its counts only when a test fails.
    return not (before.failed and re.search(r"\s(-q|--quiet)\b", start.result.command))
