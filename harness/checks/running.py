"""Runs checks in a view, and turns what they did into results."""

import shlex
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.checks import hidden_failures
from harness.checks.judge import fault
from harness.checks.model import Check
from harness.checks.output import plain
from harness.checks.project_files import ProjectFiles
from harness.checks.results import CheckOrigin, CheckResult, Verdict
from harness.checks.runners.report import NO_REPORT, TestReport
from harness.checks.watcher import Watcher
from harness.environment.environment import Environment, View
from harness.system.files import scratch
from harness.system.git.sources import Source
from harness.system.shell import Command, CommandResult, Shell
from harness.system.text import excerpt, printable
from harness.system.threads import Stop

_SHOWN_OF_A_FAILURE = 4000  # characters of each stream
_SHOWN_OF_A_PASS = 400
_NAMED_FAILURES = 100


class Observed(NamedTuple):
    result: CheckResult
    report: TestReport

    @property
    def has_passed(self) -> bool:
        """And not by a failure of tests that the plan expects."""
        counts = self.report.counts
        return self.result.verdict != "FAIL" and not (self.report.unfinished or (counts and counts.failed))


@dataclass(frozen=True)
class CheckRunner:
    view: View
    watcher: Watcher = field(default_factory=Watcher)

    def shell(self, stop: Stop) -> AbstractContextManager[Shell]:
        return self.view.shell(stop, writable=[self.watcher.folder] if self.watcher.folder else [])

    def command(self, check: Check) -> Command:
        text = self.watcher.prefix(check, self.view.work) + hidden_failures.watched(check)
        # A check that is not in the plan starts at the top, whatever `cd` the plan did.
        text = (
            text if check.line and not check.drafted_in else f"cd {shlex.quote(str(self.view.work))}\n{text}"
        )
        return Command(text, check.timeout or self.view.settings.timeout, check.stateful)

    def observe(
        self, checks: Sequence[Check], path: str, stop: Stop, origin: CheckOrigin = "plan"
    ) -> Generator[Observed, None, None]:
        """Run checks in order, in a new shell. Closing the generator ends the shell early."""
        if self.view.broken:
            for check in checks:
                yield Observed(self._result(check, path, origin, *self.view.broken, NO_REPORT), NO_REPORT)
        elif checks:
            with self.shell(stop) as shell:
                outcomes = shell.run_all(map(self.command, checks))
                for check, outcome in zip(checks, outcomes, strict=True):
                    yield self.examine(check, outcome, path, origin)

    def run(self, checks: Sequence[Check], path: str, stop: Stop) -> Generator[CheckResult, None, None]:
        with closing(self.observe(checks, path, stop)) as observed:
            yield from (seen.result for seen in observed)

    def judge(self, check: Check, outcome: CommandResult, path: str) -> CheckResult:
        return self.examine(check, outcome, path).result

    def examine(
        self, check: Check, outcome: CommandResult, path: str, origin: CheckOrigin = "plan"
    ) -> Observed:
        own = hidden_failures.take(outcome)[0]
        reason = outcome.reason or fault(
            check, outcome, check.timeout or self.view.settings.timeout, self._quote
        )
        report, reason = self.watcher.review(check, own, self.view.work, reason)
        return Observed(self._result(check, path, origin, reason, own, report), report)

    def _result(
        self,
        check: Check,
        path: str,
        origin: CheckOrigin,
        reason: str | None,
        outcome: CommandResult,
        report: TestReport,
    ) -> CheckResult:
        doubt = None if reason else _doubt(check, report)
        verdict: Verdict = "FAIL" if reason else "UNCHECKED" if doubt else "PASS"
        limit = _SHOWN_OF_A_PASS if verdict == "PASS" else _SHOWN_OF_A_FAILURE
        return CheckResult(
            command=check.command,
            gates=check.gates,
            expect=check.expect.describe(),
            verdict=verdict,
            reason=self._show(reason or doubt or "", 1000, checkout="<checkout>"),
            path=check.drafted_in or path,
            line=check.line,
            origin=origin,
            stateful=check.stateful,
            status=outcome.status,
            stdout=self._show(plain(outcome.stdout), limit),
            stderr=self._show(plain(outcome.stderr), limit),
            seconds=round(outcome.seconds, 4),
            ran=not (self.view.broken or (outcome.reason and not outcome.ending)),
            tests=report.counts,
            failed_tests=tuple(self._show(name, 500) for name in report.failed[:_NAMED_FAILURES]),
        )

    def _show(self, text: str, limit: int, checkout: str = ".") -> str:
        if not text:
            return ""
        text = self.view.secrets.redact(text).replace(str(self.view.work), checkout)
        return printable(excerpt(text, limit)).rstrip()

    def _quote(self, text: str) -> str:
        text = self.view.secrets.redact(text)
        return repr(text if len(text) <= 120 else text[:119] + "…")


def _doubt(check: Check, report: TestReport) -> str | None:
    """Why a check that has not failed is no pass."""
    if check.expect.unclear:
        return f"the expectation {check.expect.unclear!r} was not understood"
    if check.expect.min_tests and not report.counts:
        return "no test runner said how many tests passed"
    return None


@contextmanager
def open_runner(
    environment: Environment,
    source: Source,
    stop: Stop,
    overlay: Path | None,
    *,
    hooks: bool,
    go_on: bool = False,
) -> Iterator[CheckRunner]:
    """In a new view."""
    with environment.network_turn():
        stop.check()
        with scratch() as folder, environment.open(source, stop, overlay=overlay) as view:
            yield CheckRunner(view, Watcher(ProjectFiles(source, overlay), folder if hooks else None, go_on))
