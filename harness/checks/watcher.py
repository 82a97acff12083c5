"""Asks the test runners of a check what they ran, and holds the check to their answer."""

import re
from itertools import count as numbers
from pathlib import Path

from msgspec.structs import replace

from harness.checks.calls import Calls, calls_of
from harness.checks.commands import is_harmless
from harness.checks.model import Check
from harness.checks.output import plain
from harness.checks.project_files import ProjectFiles
from harness.checks.runners import hookup
from harness.checks.runners.base import Asked
from harness.checks.runners.known import RUNNERS
from harness.checks.runners.report import NO_REPORT, TestReport, read_report
from harness.checks.test_files import sounds_like_tests
from harness.system.shell import CommandResult
from harness.system.text import count


class Watcher:
    """A check that cannot start a runner is left alone. Without a `folder` for hooks, it reads summaries."""

    def __init__(self, files: ProjectFiles, folder: Path | None, asked: Asked) -> None:
        self.folder, self._files, self._asked = folder, files, asked
        self._calls: dict[str, Calls] = {}
        self._numbers = numbers()

    def begin(self, check: Check, checkout: Path) -> tuple[str, str]:
        """Shell text to put before the check, and the name of this run's report. Both may be empty."""
        if not (self.folder and self._calls_of(check)):
            return "", ""
        name = f"report-{next(self._numbers)}"
        asked = self._asked
        if _may_expect_failure(check):
            asked = replace(asked, go_on=False)
        return hookup.switch_on(self.folder, checkout, name, asked), name

    def report(self, check: Check, name: str, outcome: CommandResult, checkout: Path) -> TestReport:
        if not self._calls_of(check):
            return NO_REPORT
        output = plain(f"{outcome.stdout}\n{outcome.stderr}")
        if self.folder:
            return hookup.fetch(self.folder, name, output, checkout)
        return read_report(b"", output, str(checkout))

    def ran_no_test(self, check: Check, report: TestReport) -> bool:
        """And was not meant to."""
        calls = self._calls_of(check)
        if not calls or not report.is_empty:
            return False
        return not (_asks_for_no_run(check, calls, report) or _expects_no_test(check))

    def fault(self, check: Check, report: TestReport) -> str | None:
        """What is wrong with the tests of a check that has done what was expected of it."""
        if self.folder and not _may_expect_failure(check) and (hidden := _hidden_fault(report)):
            return hidden
        least = check.expect.min_tests
        if report.counts and report.counts.passed < least:
            return f"{count(report.counts.passed, 'test')} passed, expected at least {least}"
        return None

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
