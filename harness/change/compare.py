"""What has become of each test of the start.

There are three reports: `start`, `old` (the start's test files on the work's code) and `new` (the work).
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harness.checks.results import TestStatus
from harness.checks.runners.base import TestResult
from harness.checks.runners.report import TestReport
from harness.checks.test_files import is_foreign, is_test_file


class Finding(NamedTuple):
    test: TestResult  # with its status at the start
    old_form: TestStatus | None
    now: TestStatus | None
    in_source: bool = False  # it lies in a source file, so it cannot be put back

    @property
    def change(self) -> Literal["edited", "removed", "skipped"]:
        return "removed" if self.now is None else "skipped" if self.now == "skipped" else "edited"

    def is_allowed(self, *, strict: bool) -> bool:
        """Whether a warning is enough."""
        if self.old_form == "passed":
            return True
        edited = (self.old_form, self.now) == ("failed", "passed")
        return self.test.status == "passed" and (self.in_source or (edited and not strict))


def compare(start: TestReport, old: TestReport, new: TestReport, *, old_failed: bool) -> Iterator[Finding]:
    """`old_failed` says that the check failed with the old tests. One that did not report has then failed."""
    tests = [test for test in start.tests.values() if test.status != "skipped"]
    tests += _first_reported(start, old)
    cases = Counter(_last(test.function) for test in tests)
    passing = Counter(_last(test.function) for test in tests if test.status == "passed")
    in_old, in_new = _Lookup(old, start), _Lookup(new, start)
    for test in tests:
        if test.group:
            found = old.tests.get(test.id)
            if found and not (found.status == "skipped" and is_test_file(found.skipped_by)):
                yield Finding(test, found.status, _status_of_group(test, new))
            continue
        in_source = not is_test_file(test.file)
        old_form = in_old.status(test, cases) or ("failed" if old_failed and not in_source else None)
        now = in_new.status(test, passing if test.status == "passed" else cases)
        if now != "passed" or not (old_form == "passed" or in_source):
            yield Finding(test, old_form, now, in_source)


def _first_reported(start: TestReport, old: TestReport) -> Iterator[TestResult]:
    """Tests that the start did not get to, each with the status that it must be taken to have had."""
    broken = {test.file for test in start.tests.values() if test.group and test.status == "failed"}
    all_broken = not start.runners or start.unfinished or not all(map(is_test_file, broken))
    files = {test.file for test in start.tests.values()}
    functions = {(test.file, test.function) for test in start.tests.values()}
    for test in old.tests.values():
        if test.id in start.tests or (test.status == "skipped" and not _skipped_by_the_code(test)):
            continue
        unknown = test.file in broken or (all_broken and (test.file, test.function) not in functions)
        # Where the start knows a file's tests, they speak for it.
        if (unknown and test.file not in files - broken) if test.group else is_test_file(test.file):
            yield replace(test, status="failed" if unknown else "passed")


def _status_of_group(group: TestResult, report: TestReport) -> TestStatus | None:
    statuses = {test.status for test in report.tests.values() if test.file == group.file}
    return "passed" if "passed" in statuses else "skipped" if statuses else None


class _Lookup:
    """Finds a test in a report, though it may have moved or have other parameters."""

    def __init__(self, report: TestReport, start: TestReport) -> None:
        self._tests = report.tests
        added = (test for test in report.tests.values() if test.id not in start.tests and not test.group)
        self._added = {_last(test.name): test.status for test in added}
        self._passing = Counter(_last(t.function) for t in report.tests.values() if t.status == "passed")

    def status(self, test: TestResult, cases: Counter[str]) -> TestStatus | None:
        """`cases` says how many cases of each function must pass to make up for one that is gone."""
        if test.id in self._tests:
            return self._tests[test.id].status
        function = _last(test.function)
        if test.function != test.name and self._passing[function] >= cases[function]:
            return "passed"
        return self._added.get(_last(test.name))


def _last(name: str) -> str:
    """Without the classes, modules or suites around it."""
    return re.sub(r"^[^\[]*(::| > )", "", name)


def _skipped_by_the_code(test: TestResult) -> bool:
    place = test.skipped_by
    return bool(place) and not (place.startswith("/") or is_foreign(place) or is_test_file(place))
