"""A cold checkout that is ready for checks."""

import shlex
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.config import Settings
from harness.environment.leaks import leaks
from harness.environment.setup import run_setup
from harness.plans.model import Check
from harness.system import variables
from harness.system.files import lay_over, scratch
from harness.system.sandbox import Sandbox, SandboxDirs
from harness.system.shell import Command, CommandResult, Shell
from harness.system.sources import Source
from harness.system.text import excerpt, printable
from harness.system.threads import Stop
from harness.verify.judge import fault
from harness.verify.results import CheckOrigin, CheckResult, Verdict

_SHOWN_OF_A_FAILURE = 4000  # characters of each stream
_SHOWN_OF_A_PASS = 400


@dataclass
class Checkout:
    dirs: SandboxDirs
    env: dict[str, str]
    settings: Settings
    secrets: variables.Secrets
    warnings: list[str] = field(default_factory=list)
    broken: tuple[str, CommandResult] | None = None  # why no check can be trusted here, and the evidence

    def shell(self, stop: Stop) -> Shell:
        return Shell(self.dirs, self.env, stop, network=self.settings.network)

    def command(self, check: Check) -> Command:
        # A check from the command line has no line, and starts at the top whatever `cd` the plan did.
        text = check.command if check.line else f"cd {shlex.quote(str(self.dirs.work))}\n{check.command}"
        return Command(text, check.timeout or self.settings.timeout, check.stateful)

    def run(
        self, checks: Sequence[Check], path: str, stop: Stop, origin: CheckOrigin = "plan"
    ) -> Generator[CheckResult, None, None]:
        """Run checks in order, in a new shell. Closing the generator ends the shell early."""
        if self.broken:
            yield from (self._result(check, path, origin, *self.broken) for check in checks)
        elif checks:
            with self.shell(stop) as shell:
                outcomes = shell.run_all(map(self.command, checks))
                for check, outcome in zip(checks, outcomes, strict=True):
                    yield self.judge(check, outcome, path, origin)

    def judge(
        self, check: Check, outcome: CommandResult, path: str, origin: CheckOrigin = "plan"
    ) -> CheckResult:
        reason = fault(check, outcome, check.timeout or self.settings.timeout, self._quote)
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
        text = self.secrets.redact(text).replace(str(self.dirs.work), ".")
        return printable(excerpt(text, limit)).rstrip()

    def _quote(self, text: str) -> str:
        text = self.secrets.redact(text)
        return repr(text if len(text) <= 120 else text[:119] + "…")


@contextmanager
def cold_checkout(
    source: Source,
    settings: Settings,
    sandbox: Sandbox,
    stop: Stop,
    *,
    overlay: Path | None = None,
    workspace: Path | None = None,
) -> Iterator[Checkout]:
    """`overlay` is laid over the files; `workspace` is the user's own tree, which must not leak in."""
    with scratch() as folder:
        dirs = SandboxDirs(folder, sandbox)
        source.lay_out(dirs)
        if overlay:
            lay_over(overlay, dirs.work)
        env, failure = run_setup(dirs, dirs.environment() | variables.picked(settings.env), settings, stop)
        checkout = Checkout(dirs, env, settings, variables.Secrets(settings.env))
        if failure:
            checkout.broken = (failure.reason, failure.outcome)
        elif workspace:
            checkout.warnings += leaks(dirs, env, source.links, workspace, stop)
            if checkout.warnings and not sandbox.active:  # the sandbox hides that tree; nothing else does
                checkout.broken = (f"not run: {checkout.warnings[0]}", CommandResult(None, "", "", 0))
        yield checkout
