"""What a check gave. These records are stored in journals, so fields are only ever added."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["PASS", "FAIL", "UNCHECKED"]
CheckOrigin = Literal["plan", "claim", "reproducer"]

TestStatus = Literal["passed", "failed", "skipped"]


class TestCounts(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class ChangedTest(Struct, frozen=True):
    """A test of the base that no longer runs, or no longer passes, in the form that it had there."""

    test: str
    change: Literal["edited", "removed", "skipped"]  # what has become of it
    at_start: TestStatus
    old_form: TestStatus | None  # on the new code; None if it did not report
    files: tuple[str, ...]  # the changed test files that bear on it
    verdict: Verdict  # UNCHECKED while it waits for a review
    message: str  # the test, the change and what to do, in whole sentences


class CheckResult(Struct, frozen=True):
    command: str
    gates: tuple[str, ...]
    expect: str
    verdict: Verdict
    reason: str  # empty for a PASS
    path: str
    line: int
    origin: CheckOrigin = "plan"
    stateful: bool = False
    status: int | None = None
    stdout: str = ""  # an excerpt, printable and without secrets
    stderr: str = ""
    seconds: float = 0.0
    ran: bool = True  # False if its checkout could not be prepared, or a service did not start
    tests: TestCounts | None = None  # if a test runner reported
    failed_tests: tuple[str, ...] = ()  # by name, where the runner is recognised
    changed_tests: tuple[ChangedTest, ...] = ()
    held_by: tuple[str, ...] = ()  # the ids of the open findings that keep it from passing, as it did itself
    unreported: tuple[str, ...] = ()  # those of `failed_tests` that were asked for, and gave no result

    @property
    def stopped_by_guard(self) -> bool:
        """Its tests passed, and only what became of the base's tests fails it."""
        return not self.failed_tests and any(test.verdict == "FAIL" for test in self.changed_tests)
