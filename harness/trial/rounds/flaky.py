"""Luck is no pass: a check that has failed cannot pass on the same code."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from harness.checks.results import CheckResult
from harness.ledger.files import own_words
from harness.ledger.names import LEDGER_FOLDER, is_status
from harness.plans.model import Phase
from harness.system.text import one_line
from harness.trial.repo import TrialRepo
from harness.verify.results import PhaseResult
from harness.verify.verdicts import decide

RUNS = 3  # that a phase must pass in a row, when it is in doubt
_FLAKY = "flaky"  # starts the reason, here and in `combine`


class Version(NamedTuple):
    """What checks were run on."""

    repo: TrialRepo
    commit: str

    def key(self, phase: str, check: CheckResult) -> tuple[object, ...]:
        """The same for the same check on the same code."""
        return self.repo.code(self.commit), phase, check.origin, check.line, check.command, check.expect

    def exact_key(self, phase: str, check: CheckResult) -> tuple[object, ...]:
        """The Builder's commits and notes are no code, so they count only for a check that names them."""
        history = re.search(r"\bgit\b", check.command) and self.repo.work(self.commit)
        return *self.key(phase, check), history, LEDGER_FOLDER in check.command and self._notes()

    def _notes(self) -> frozenset[tuple[str, str]]:
        paths = filter(is_status, self.repo.tree(self.commit))
        notes = ((path, own_words(self.repo.read(self.commit, path)).strip()) for path in paths)
        return frozenset((path, text) for path, text in notes if text)


class FlakyChecks:
    """What has failed in one trial, and on which code."""

    def __init__(self) -> None:
        self._reasons: dict[tuple[object, ...], str] = {}  # by exact key
        self._failed: set[tuple[object, ...]] = set()
        self._phases: set[str] = set()  # those with a check that has been flaky

    def note(self, version: Version, results: Iterable[PhaseResult], *, forgiven: bool) -> None:
        """`forgiven`: the user has steered the trial since, and may have mended a cause outside the code."""
        for result in results:
            for check in result.failures:
                if check.reason.startswith(_FLAKY):
                    self._phases.add(result.name)
                # A claim is the Builder's to correct, which takes no change to the code.
                if check.origin != "claim" and check.ran:
                    self._failed.add(version.key(result.name, check))
                    if not forgiven:
                        self._reasons.setdefault(version.exact_key(result.name, check), check.reason)

    def is_in_doubt(self, version: Version, result: PhaseResult) -> bool:
        """Whether one pass is too little. Any small change makes new code, on which luck could count."""
        keys = (version.key(result.name, check) for check in result.checks)
        return result.name in self._phases or not self._failed.isdisjoint(keys)

    def without_luck(self, version: Version, phase: Phase, result: PhaseResult) -> PhaseResult:
        """The result with a failure in place of each pass that has failed on this code before."""
        checks = [self._judged(version, phase.name, check) for check in result.checks]
        if checks == list(result.checks):
            return result
        return decide(phase, checks, result.warnings, result.seconds)

    def _judged(self, version: Version, phase: str, check: CheckResult) -> CheckResult:
        earlier = self._reasons.get(version.exact_key(phase, check))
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
