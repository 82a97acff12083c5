"""All that the test runners of one check reported."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.checks.results import TestCounts
from harness.checks.runners import failures, measures
from harness.checks.runners.base import TestResult
from harness.checks.runners.events import Event, Reported, read_events, relative
from harness.checks.runners.known import RUNNERS
from harness.checks.runners.summaries import summaries, total

_WEIGHT = {"skipped": 0, "passed": 1, "failed": 2}


class TestReport(Struct, frozen=True):
    runners: tuple[str, ...] = ()  # those that reported through a hook
    unfinished: tuple[str, ...] = ()
    tests: dict[str, TestResult] = {}
    counts: TestCounts | None = None
    selected: bool = False  # some test files were left out, as was asked
    lines: dict[str, tuple[int, ...]] = {}  # those that ran, for each asked file that could be measured
    uses: dict[str, tuple[str, ...]] = {}  # by test file, the files that it loaded or read; "*" is any
    calls: dict[str, tuple[str, ...]] = {}  # by test file, the files whose functions may have run for it
    unseen: tuple[str, ...] = ()  # runners that ran, and gave no result for each test

    @property
    def one_by_one(self) -> bool:
        """Whether `tests` holds every test that ran."""
        return bool(self.runners) and not self.unseen

    @property
    def failed(self) -> list[str]:
        return [name for name, test in self.tests.items() if test.status == "failed"]

    @property
    def is_empty(self) -> bool:
        """A runner finished, and had run no test."""
        return bool(self.counts and not (self.counts.passed or self.counts.failed or self.unfinished))


NO_REPORT = TestReport()


def read_report(lines: bytes, output: str, checkout: str, tracked: Sequence[str] = ()) -> TestReport:
    """From what the hooks wrote, and for runners without one from what the check printed.

    `tracked` are the files of the source. They are needed only if lines or uses were asked for.
    """
    events = read_events(lines)
    sessions = _sessions(events)
    heard = [session for session in sessions if not session.aside]
    tests = _tests(heard, output, checkout)
    printed = _printed_counts(sessions, output, has_tests=bool(tests))
    counts = list(printed.values())
    if heard:
        seen = Counter(test.status for test in tests.values())
        counts.append(TestCounts(seen["passed"], seen["failed"], seen["skipped"]))
    report = TestReport(
        runners=_names(session.runner for session in heard),
        unfinished=_names(session.runner for session in heard if not session.finished),
        tests=tests,
        counts=total(counts) if counts else None,
        selected=any(event.selected for event in events),
        unseen=_names([*(session.runner for session in sessions if session.aside), *printed]),
    )
    if not tracked or report.unfinished or report.unseen:
        return report
    return _with_measures(report, events, checkout, set(tracked))


class _Session:
    """One run of one runner."""

    def __init__(self, events: list[Event]) -> None:
        self.runner = events[0].begin
        self.tests = [event.test for event in events if event.test]
        self.finished = any(event.finished for event in events)
        self.aside = any(event.aside for event in events)
        self.output = "".join(event.output for event in events)


def _sessions(events: list[Event]) -> list[_Session]:
    grouped: dict[str, list[Event]] = {}
    for event in events:
        grouped.setdefault(event.session, []).append(event)
    return [_Session(own) for own in grouped.values() if own[0].begin in RUNNERS]


def _tests(sessions: list[_Session], output: str, checkout: str) -> dict[str, TestResult]:
    """A test that ran in several sessions has its weightiest result."""
    found: dict[str, dict[str, TestResult]] = {}
    for session in sessions:
        merged = found.setdefault(session.runner, {})
        for test in _numbered(_placed(test, checkout) for test in session.tests):
            if test.id not in merged or _WEIGHT[test.status] > _WEIGHT[merged[test.id].status]:
                merged[test.id] = test
    tests = {}
    for name, merged in found.items():
        runner = RUNNERS[name]
        for test in _numbered(runner.results(list(merged.values()), output)):
            tests[test.id] = replace(test, function=runner.function(test.name))
    return tests


def _printed_counts(sessions: list[_Session], output: str, *, has_tests: bool) -> dict[str, TestCounts]:
    """For the runners that gave no result for each test."""
    hooked = {session.runner for session in sessions if not session.aside}
    if "node" in hooked:
        hooked.add("tap")
    found = {name: counts for name, counts in summaries(output).items() if name not in hooked}
    if has_tests:  # beside a test, a summary may be that of a runner which the test started
        aside = {session.runner for session in sessions if session.aside}
        found = {name: counts for name, counts in found.items() if name in aside}
    return found | summaries("\n".join(session.output for session in sessions))


def _with_measures(report: TestReport, events: list[Event], checkout: str, tracked: set[str]) -> TestReport:
    tests = [test for test in report.tests.values() if test.file in tracked]
    ran = {test.file for test in tests if test.status != "skipped" and not test.group}
    uses, calls = measures.used_files(events, checkout, {test.file for test in tests}, tracked)
    lines = measures.executed_lines(events, checkout, ran, tracked)
    return replace(report, lines=lines, uses=uses, calls=calls)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _placed(test: Reported, checkout: str) -> TestResult:
    """The same result wherever the checkout lies."""
    name = test.name.replace(checkout, ".").replace(os.path.dirname(checkout), "..")  # noqa: PTH120
    file, skipped_by = relative(test.file, checkout), relative(test.skipped_by, checkout)
    result = TestResult(file, name, test.status, test.group, skipped_by, line=test.line)
    result = replace(result, expected_failure=test.expected_failure, labels=test.labels)
    if test.status != "failed":
        return result
    message = failures.message(test.errors, checkout)
    return replace(result, message=message, missing_name=failures.only_names_are_missing(test.errors))


def _numbered(tests: Iterable[TestResult]) -> Iterator[TestResult]:
    """Some runners let tests share a title."""
    seen: Counter[str] = Counter()
    for test in tests:
        seen[test.id] += 1
        yield test if seen[test.id] == 1 else replace(test, name=f"{test.name} ({seen[test.id]})")
