"""A cold checkout in which checks run, and what they did as results."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.checks import hidden_failures
from harness.checks.judge import doubt, fault
from harness.checks.model import Check
from harness.checks.output import plain
from harness.checks.results import CheckResult, Verdict
from harness.checks.runners.report import NO_REPORT, TestReport
from harness.checks.watcher import Watcher
from harness.environment.view import View
from harness.system.shell import Command, CommandResult, Shell
from harness.system.text import excerpt, printable
from harness.system.threads import Stop, side_by_side

Told = Callable[[CheckResult], None]  # hears of each result as it comes

NO_TEST_RAN = "no test ran, or all were skipped"
_SHOWN_OF_A_FAILURE = 4000  # characters of each stream
_SHOWN_OF_A_PASS = 400
_NAMED_FAILURES = 100


class Observed(NamedTuple):
    """What one run of a check gave."""

    result: CheckResult
    report: TestReport

    @property
    def has_passed(self) -> bool:
        """And not by a failure of tests that the plan expects."""
        if self.result.verdict == "FAIL" or self.report.unfinished:
            return False
        return not (self.report.counts and self.report.counts.failed)


class Call(NamedTuple):
    """One run of a check. Each has a report of its own, so a check can run any number of times."""

    check: Check
    command: Command
    report: str


@dataclass(frozen=True)
class Checkout:
    view: View
    watcher: Watcher

    @property
    def writable(self) -> list[Path]:
        """The folders that a shell needs besides the view's own."""
        return [self.watcher.folder] if self.watcher.folder else []

    def shell(self, stop: Stop) -> AbstractContextManager[Shell]:
        return self.view.shell(stop, self.writable)

    def call(self, check: Check) -> Call:
        prefix, report = self.watcher.begin(check, self.view.work)
        text = prefix + hidden_failures.watched(check)
        if check.drafted_in or not check.line:  # it starts at the top, whatever `cd` the plan did
            text = f"cd {shlex.quote(str(self.view.work))}\n{text}"
        timeout = check.timeout or self.view.settings.timeout
        return Call(check, Command(text, timeout, check.stateful), report)

    def examine(self, call: Call, outcome: CommandResult) -> Observed:
        check = call.check
        own, _ = hidden_failures.take(outcome)
        report = self.watcher.report(check, call.report, own, self.view.work)
        if own.status is not None and self.watcher.ran_no_test(check, report):
            return self._observed(check, NO_TEST_RAN, own, report)
        reason = (
            outcome.reason
            or fault(check, outcome, call.command.timeout, self._quote)
            or self.watcher.fault(check, report)
        )
        return self._observed(check, reason, own, report)

    def in_order(self, checks: Sequence[Check], stop: Stop) -> Iterator[Observed]:
        """Run checks one after another, in a new shell."""
        if self.view.broken:
            for check in checks:
                yield self._observed(check, *self.view.broken, NO_REPORT)
        elif checks:
            calls = [self.call(check) for check in checks]
            with self.shell(stop) as shell:
                outcomes = shell.run_all(call.command for call in calls)
                for call, outcome in zip(calls, outcomes, strict=True):
                    yield self.examine(call, outcome)

    def in_parallel(self, checks: Sequence[Check], jobs: int, stop: Stop, told: Told) -> list[Observed]:
        """Every shell runs the lines that change it; each other check goes to the first that is free."""
        results: dict[int, Observed] = {}
        owners: dict[int, int] = {}

        def work(worker: int, halt: Stop) -> None:
            with self.shell(halt) as shell:
                for index, check in enumerate(checks):
                    mine = owners.setdefault(index, worker) == worker
                    if not (mine or check.stateful):
                        continue
                    call = self.call(check)
                    seen = self.examine(call, shell.run(call.command))
                    results.setdefault(index, seen)
                    if seen.result.verdict == "FAIL":
                        results[index] = seen
                    if mine:
                        told(seen.result)

        side_by_side(work, range(jobs), jobs, stop)
        return [results[index] for index in range(len(checks))]

    def _observed(
        self, check: Check, reason: str | None, outcome: CommandResult, report: TestReport
    ) -> Observed:
        verdict, reason = _verdict(check, reason, outcome, report)
        limit = _SHOWN_OF_A_PASS if verdict == "PASS" else _SHOWN_OF_A_FAILURE
        result = CheckResult(
            command=check.command,
            gates=check.gates,
            expect=check.expect.describe(),
            verdict=verdict,
            reason=self._show(reason, 1000, checkout="<checkout>"),
            path=check.drafted_in,
            line=check.line,
            stateful=check.stateful,
            status=outcome.status,
            stdout=self._show(plain(outcome.stdout), limit),
            stderr=self._show(plain(outcome.stderr), limit),
            seconds=round(outcome.seconds, 4),
            ran=not (self.view.broken or (outcome.reason and not outcome.ending)),
            tests=report.counts,
            failed_tests=tuple(self._show(name, 500) for name in report.failed[:_NAMED_FAILURES]),
        )
        return Observed(result, self._without_secrets(report))

    def _without_secrets(self, report: TestReport) -> TestReport:
        failed = {name: report.tests[name] for name in report.failed}
        if not failed:
            return report
        shown = {name: replace(test, message=self._show(test.message, 1000)) for name, test in failed.items()}
        return replace(report, tests=report.tests | shown)

    def _show(self, text: str, limit: int, checkout: str = ".") -> str:
        if not text:
            return ""
        text = self.view.secrets.redact(text).replace(str(self.view.work), checkout)
        return printable(excerpt(text, limit)).rstrip()

    def _quote(self, text: str) -> str:
        text = self.view.secrets.redact(text)
        return repr(text if len(text) <= 120 else text[:119] + "…")


def _verdict(
    check: Check, fault: str | None, outcome: CommandResult, report: TestReport
) -> tuple[Verdict, str]:
    """With its reason."""
    if fault:
        return "FAIL", fault
    if reason := doubt(check, outcome):
        return "UNCHECKED", reason
    if check.expect.min_tests and not report.counts:
        return "UNCHECKED", "no test runner said how many tests passed"
    return "PASS", ""
