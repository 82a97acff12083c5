"""All that the test runners of one check reported."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.checks.results import TestCounts
from harness.checks.runners.base import TestResult
from harness.checks.runners.known import RUNNERS
from harness.checks.runners.summaries import summaries, total

_WEIGHT = {"skipped": 0, "passed": 1, "failed": 2}


class _Event(Struct):
    """A line that a hook wrote. A session is one run of one runner."""

    session: str
    begin: str = ""  # the runner's name
    test: TestResult | None = None
    finished: bool = False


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


def read_report(lines: bytes, output: str, checkout: str) -> TestReport:
    """From what the hooks wrote, and for runners without one from what the check printed."""
    sessions: dict[str, list[_Event]] = {}
    for line in lines.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a process may be ended in mid-line
            event = msgspec.json.decode(line, type=_Event)
            sessions.setdefault(event.session, []).append(event)
    found: dict[str, dict[str, TestResult]] = {}
    unfinished = []
    for first, *events in sessions.values():
        if first.begin in RUNNERS:
            merged = found.setdefault(first.begin, {})
            for test in _numbered(_placed(event.test, checkout) for event in events if event.test):
                merged[test.id] = max(merged.get(test.id, test), test, key=lambda t: _WEIGHT[t.status])
            unfinished += [] if any(event.finished for event in events) else [first.begin]
    tests = {
        test.id: replace(test, function=RUNNERS[name].function(test.name))
        for name, merged in found.items()
        for test in _numbered(RUNNERS[name].results(list(merged.values()), output))
    }
    seen = Counter(test.status for test in tests.values())
    counts = [TestCounts(seen["passed"], seen["failed"], seen["skipped"])] if found else []
    if not tests:  # beside a test, a summary may be that of a runner which the test started
        hooked = {*found, *(["tap"] if "node" in found else [])}
        counts += [printed for name, printed in summaries(output).items() if name not in hooked]
    return TestReport(
        tuple(found), tuple(dict.fromkeys(unfinished)), tests, total(counts) if counts else None
    )


def _placed(test: TestResult, checkout: str) -> TestResult:
    """The same result wherever the checkout lies."""

    def relative(path: str) -> str:
        return "." if path == checkout else path.removeprefix(f"{checkout}/")

    name = test.name.replace(checkout, ".").replace(os.path.dirname(checkout), "..")  # noqa: PTH120
    return replace(test, file=relative(test.file), name=name, skipped_by=relative(test.skipped_by))


def _numbered(tests: Iterable[TestResult]) -> Iterator[TestResult]:
    """Some runners let tests share a title."""
    seen: Counter[str] = Counter()
    for test in tests:
        seen[test.id] += 1
        yield test if seen[test.id] == 1 else replace(test, name=f"{test.name} ({seen[test.id]})")
