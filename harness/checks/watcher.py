"""Asks the test runners of a check what they ran, and holds the check to their answer."""

import re
from collections.abc import Sequence
from itertools import count as numbers
from pathlib import Path

from msgspec.structs import replace

from harness.checks.calls import Calls, calls_of
from harness.checks.commands import NO_TESTS, READERS, is_harmless
from harness.checks.hidden_failures import wants_failure
from harness.checks.model import Check
from harness.checks.output import plain
from harness.checks.project_files import ProjectFiles
from harness.checks.runners import hookup
from harness.checks.runners.base import Asked
from harness.checks.runners.known import RUNNERS
from harness.checks.runners.report import NO_REPORT, TestReport, read_report
from harness.checks.runners.summaries import tap_counts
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
        calls = self._calls_of(check)
        if not (self.folder and calls):
            return "", ""
        name = f"report-{next(self._numbers)}"
        asked = self._asked
        if _may_expect_failure(check):
            asked = replace(asked, go_on=False)
        if calls.own_tests or not calls.runners:  # a script may be testing a linter
            asked = replace(asked, tests_only=False)
        junit = _may_write_junit(calls)
        return hookup.switch_on(self.folder, checkout, name, asked, self._tracked, junit=junit), name

    def report(self, check: Check, name: str, outcome: CommandResult, checkout: Path) -> TestReport:
        calls = self._calls_of(check)
        if not calls:
            return _report_of_a_script(check, outcome)
        lines = b""
        if self.folder:
            lines = hookup.fetch(self.folder, name)
        report = read_report(
            lines, plain(f"{outcome.stdout}\n{outcome.stderr}"), str(checkout), self._tracked
        )
        if not (report.runners or report.unseen):
            return replace(report, unseen=tuple(sorted(calls.runners)))
        return report

    def ran_no_test(self, check: Check, report: TestReport) -> bool:
        """And was not meant to."""
        if self._asked.only is not None or not report.is_empty:
            return False
        calls = self._calls_of(check) or Calls()
        return not (_asks_for_no_run(check, calls, report) or _expects_no_test(check))

    def fault(self, check: Check, report: TestReport) -> str | None:
        """What is wrong with the tests of a check that has done what was expected of it."""
        if self.folder and not _may_expect_failure(check) and (hidden := _hidden_fault(report)):
            return hidden
        calls = self._calls_of(check)
        if calls and calls.absent_tasks and wants_failure(check) and self._files.tasks:  # `--silent` hides it
            return f"this is not the wanted failure: package.json has no script {min(calls.absent_tasks)}"
        least = check.expect.min_tests
        if report.counts and report.counts.passed < least:
            return f"{count(report.counts.passed, 'test')} passed, expected at least {least}"
        return None

    @property
    def _tracked(self) -> Sequence[str]:
        """The source's files, if what is asked needs them."""
        if self._asked.only is not None or self._asked.lines or self._asked.uses:
            return self._files.paths
        return ()

    def _calls_of(self, check: Check) -> Calls | None:
        """None if it cannot start a runner."""
        if check.stateful or (is_harmless(check.command) and not check.expect.min_tests):
            return None
        if check.command not in self._calls:
            self._calls[check.command] = calls_of(check.command, self._files)
        calls = self._calls[check.command]
        return calls if calls.tests or calls.doubtful or check.expect.min_tests else None


def _may_write_junit(calls: Calls) -> bool:
    """And is not known to start only runners that have a hook."""
    if calls.runners:
        return not calls.runners.isdisjoint(("junit", "others"))
    return calls.own_tests or any("junit" in word.lower() for word in calls.words)


def _report_of_a_script(check: Check, outcome: CommandResult) -> TestReport:
    """Nothing in the command told of tests, but it may have answered in TAP."""
    if check.stateful or check.expect.reads_stdout or "1.." not in outcome.stdout:
        return NO_REPORT
    counts = tap_counts(plain(outcome.stdout))
    if not counts or any(word in READERS or word in NO_TESTS for word in check.command.split()[:1]):
        return NO_REPORT
    return TestReport(counts=counts, unseen=("tap",))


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
