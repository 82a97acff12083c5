"""Runs checks in a view, and turns what they did into results."""

import shlex
from collections.abc import Generator, Sequence
from dataclasses import dataclass

from harness.environment.environment import View
from harness.plans.model import Check
from harness.system.shell import Command, CommandResult
from harness.system.text import excerpt, printable
from harness.system.threads import Stop
from harness.verify.judge import fault
from harness.verify.results import CheckOrigin, CheckResult, Verdict

_SHOWN_OF_A_FAILURE = 4000  # characters of each stream
_SHOWN_OF_A_PASS = 400


@dataclass(frozen=True)
class CheckRunner:
    view: View

    def command(self, check: Check) -> Command:
        # A check from the command line has no line, and starts at the top whatever `cd` the plan did.
        text = check.command if check.line else f"cd {shlex.quote(str(self.view.dirs.work))}\n{check.command}"
        return Command(text, check.timeout or self.view.settings.timeout, check.stateful)

    def run(
        self, checks: Sequence[Check], path: str, stop: Stop, origin: CheckOrigin = "plan"
    ) -> Generator[CheckResult, None, None]:
        """Run checks in order, in a new shell. Closing the generator ends the shell early."""
        if self.view.broken:
            yield from (self._result(check, path, origin, *self.view.broken) for check in checks)
        elif checks:
            with self.view.shell(stop) as shell:
                outcomes = shell.run_all(map(self.command, checks))
                for check, outcome in zip(checks, outcomes, strict=True):
                    yield self.judge(check, outcome, path, origin)

    def judge(
        self, check: Check, outcome: CommandResult, path: str, origin: CheckOrigin = "plan"
    ) -> CheckResult:
        reason = fault(check, outcome, check.timeout or self.view.settings.timeout, self._quote)
        return self._result(check, path, origin, reason, outcome)

    def _result(
        self, check: Check, path: str, origin: CheckOrigin, reason: str | None, outcome: CommandResult
    ) -> CheckResult:
        verdict: Verdict = "FAIL" if reason else "UNCHECKED" if check.expect.unclear else "PASS"
        if verdict == "UNCHECKED":
            reason = f"the expectation {check.expect.unclear!r} was not understood"
        limit = _SHOWN_OF_A_PASS if verdict == "PASS" else _SHOWN_OF_A_FAILURE
        return CheckResult(
            command=check.command,
            gates=check.gates,
            expect=check.expect.describe(),
            verdict=verdict,
            reason=self._show(reason or "", 1000),
            path=path,
            line=check.line,
            origin=origin,
            stateful=check.stateful,
            status=outcome.status,
            stdout=self._show(outcome.stdout, limit),
            stderr=self._show(outcome.stderr, limit),
            seconds=round(outcome.seconds, 4),
        )

    def _show(self, text: str, limit: int) -> str:
        if not text:
            return ""
        text = self.view.secrets.redact(text).replace(str(self.view.dirs.work), ".")
        return printable(excerpt(text, limit)).rstrip()

    def _quote(self, text: str) -> str:
        text = self.view.secrets.redact(text)
        return repr(text if len(text) <= 120 else text[:119] + "…")
