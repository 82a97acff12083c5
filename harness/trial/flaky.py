"""Luck is no pass: a check that has failed cannot pass on the same code."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from harness.plans.model import Phase
from harness.project import LEDGER_FOLDER
from harness.system.text import one_line
from harness.verify.results import CheckResult, PhaseResult
from harness.verify.verdicts import decide

RUNS = 3  # that a phase must pass in a row, when it is in doubt
_FLAKY = "flaky"  # starts the reason, here and in `combine`
# The Builder's notes and its commits can change while the code stays the same.
_READS_MORE_THAN_CODE = re.compile(rf"\bgit\b|{LEDGER_FOLDER}")


class FlakyChecks:
    """What has failed in one trial, and on which code."""

    def __init__(self) -> None:
        self._failures: dict[tuple[object, ...], str] = {}
        self._forgiven: set[tuple[object, ...]] = set()
        self._phases: set[str] = set()  # those with a check that has been flaky

    def note(self, code: int, results: Iterable[PhaseResult], *, forgiven: bool) -> None:
        """`forgiven`: the user has steered the trial since, and may have mended a cause outside the code."""
        for result in results:
            for check in result.failures:
                if check.reason.startswith(_FLAKY):
                    self._phases.add(result.name)
                # A claim is the Builder's to correct, which takes no change to the code.
                if check.origin == "claim" or not check.ran or _READS_MORE_THAN_CODE.search(check.command):
                    continue
                if forgiven:
                    self._forgiven.add(_key(code, result.name, check))
                else:
                    self._failures.setdefault(_key(code, result.name, check), check.reason)

    def is_in_doubt(self, code: int, result: PhaseResult) -> bool:
        """Whether one pass is too little. Any small change makes new code, on which luck could count."""
        keys = (_key(code, result.name, check) for check in result.checks)
        return result.name in self._phases or not self._forgiven.isdisjoint(keys)

    def without_luck(self, code: int, phase: Phase, result: PhaseResult) -> PhaseResult:
        """The result with a failure in place of each pass that has failed on this code before."""
        checks = [self._judged(code, phase.name, check) for check in result.checks]
        if checks == list(result.checks):
            return result
        return decide(phase, checks, result.warnings, result.seconds)

    def _judged(self, code: int, phase: str, check: CheckResult) -> CheckResult:
        earlier = self._failures.get(_key(code, phase, check))
        if earlier is None or check.verdict == "FAIL":
            return check
        reason = (
            f"{_FLAKY}: it holds now, but it has failed on this very code ({earlier}). "
            "A pass by luck does not count, so find what makes the result vary, and mend that"
        )
        return replace(check, verdict="FAIL", reason=reason)


def warnings(results: Iterable[PhaseResult]) -> tuple[str, ...]:
    return tuple(
        f"{result.name}: `{one_line(check.command)}` is flaky: it has failed and passed on the same code"
        for result in results
        for check in result.failures
        if check.reason.startswith(_FLAKY)
    )


def _key(code: int, phase: str, check: CheckResult) -> tuple[object, ...]:
    return code, phase, check.origin, check.line, check.command, check.expect
