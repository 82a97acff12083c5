"""Asks the test runners of a check what they ran, and holds the check to their answer."""

import re
from itertools import count as numbers
from pathlib import Path

from harness.checks.calls import Calls, calls_of
from harness.checks.commands import is_harmless
from harness.checks.model import Check
from harness.checks.output import plain
from harness.checks.project_files import ProjectFiles
from harness.checks.runners import RUNNERS, hookup
from harness.checks.runners.report import NO_REPORT, TestReport, read_report
from harness.checks.test_files import sounds_like_tests
from harness.system.shell import CommandResult
from harness.system.text import count


class Watcher:
    """A check that cannot start a runner is left alone. Without a `folder` for hooks, it reads summaries."""

    def __init__(
        self, files: ProjectFiles | None = None, folder: Path | None = None, go_on: bool = False
    ) -> None:
        self.folder, self._files, self._go_on = folder, files or ProjectFiles(), go_on
        self._calls: dict[str, Calls] = {}
        self._reports: dict[int, str] = {}  # their names, by the identity of the check
        self._numbers = numbers()

    def prefix(self, check: Check, checkout: Path) -> str:
        """Shell text to put before the check."""
        if not (self.folder and self._calls_of(check)):
            return ""
        name = self._reports.setdefault(id(check), f"report-{next(self._numbers)}")
        go_on = self._go_on and not _may_expect_failure(check)
        return hookup.switch_on(self.folder, checkout, name, go_on=go_on)

    def review(
        self, check: Check, outcome: CommandResult, checkout: Path, reason: str | None
    ) -> tuple[TestReport, str | None]:
        """What the runners reported, and why the check fails. `reason` is what its expectation says."""
        calls = self._calls_of(check)
        if not calls:
            return NO_REPORT, reason
        lines = hookup.fetch(self.folder, self._reports[id(check)]) if self.folder else b""
        report = read_report(lines, plain(f"{outcome.stdout}\n{outcome.stderr}"), str(checkout))
        asks_for_no_run = _asks_for_no_run(check, calls, report)
        if (
            outcome.status is not None
            and report.is_empty
            and not (asks_for_no_run or _expects_no_test(check))
        ):
            return report, "no test ran, or all were skipped"
        if self.folder and not _may_expect_failure(check):
            reason = reason or _hidden_fault(report)
        if report.counts and report.counts.passed < (least := check.expect.min_tests):
            reason = reason or f"{count(report.counts.passed, 'test')} passed, expected at least {least}"
        return report, reason

    def _calls_of(self, check: Check) -> Calls | None:
        """None if it cannot start a runner."""
        if check.stateful or (is_harmless(check.command) and not check.expect.min_tests):
            return None
        if check.command not in self._calls:
            self._calls[check.command] = calls_of(check.command, self._files)
        calls = self._calls[check.command]
        return calls if calls.tests or calls.doubtful or check.expect.min_tests else None


def _hidden_fault(report: TestReport) -> str | None:
    """What is wrong with a check that has done what the plan expects."""
    if report.counts and report.counts.failed:
        names = ", ".join(report.failed[:3]) + (", …" if len(report.failed) > 3 else "")
        failed = count(report.counts.failed, "failed test")
        return f"the test runner reported {failed}, which the exit status hides" + (names and f": {names}")
    if report.unfinished:
        return f"{report.unfinished[0]} started but did not finish: the tests did not load, or ended it early"
    return None


def _asks_for_no_run(check: Check, calls: Calls, report: TestReport) -> bool:
    """Only the plan can ask that. A recipe can, if the plan does not call it for tests."""
    own = calls_of(check.command, ProjectFiles()).words
    words = own if any(map(sounds_like_tests, own)) else calls.words
    return any(
        re.fullmatch(RUNNERS[name].no_run, word)
        for name in {*report.runners, *calls.runners}
        for word in words
    )


def _expects_no_test(check: Check) -> bool:
    """pytest has a status for that."""
    return check.expect.status == 5 or bool(
        re.search(r"(?i)skip|no tests?\b|\b0 (test|pass)", _wanted(check))
    )


def _may_expect_failure(check: Check) -> bool:
    """Whether the plan wants a failure, or looks for one itself."""
    looks = r"(^|[\s;&|(])(!|if|until)\s|\$\?|PIPESTATUS|(?<!\|)\|(?!\|).*(?i:fail|error|not ok)"
    wants = check.expect.status != 0 or re.search("(?i)fail|error|not ok", _wanted(check))
    return bool(wants or re.search(looks, check.command))


def _wanted(check: Check) -> str:
    return "\n".join((check.expect.stdout or "", *check.expect.contains, *check.expect.matches))
