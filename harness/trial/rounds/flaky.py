"""Luck is no pass: a check that has failed cannot pass on the same code."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from harness.checks.calls import calls_of
from harness.checks.project_files import ProjectFiles
from harness.checks.results import CheckResult
from harness.ledger.files import own_words
from harness.ledger.names import LEDGER_FOLDER, is_status
from harness.plans.model import Phase
from harness.system.text import one_line
from harness.trial.repo import TrialRepo
from harness.verify.results import PhaseResult
from harness.verify.verdicts import combine, with_checks

_RUNS = 3  # that a phase must pass in a row, when it is in doubt


class Version(NamedTuple):
    """What checks were run on."""

    repo: TrialRepo
    commit: str

    def key(self, phase: str, check: CheckResult) -> tuple[object, ...]:
        """The same for the same check on the same code."""
        return self.repo.code(self.commit), phase, check.origin, check.line, check.command, check.expect

    def exact_key(self, phase: str, check: CheckResult) -> tuple[object, ...]:
        """The Builder's commits and notes are no code, so they count only for a check that names them."""
        called = calls_of(check.command, ProjectFiles(self.repo.source(self.commit)))
        words = " ".join([check.command, *called.words])  # with those of its scripts and recipes
        key = self.key(phase, check)
        if re.search(r"\bgit\b", words):
            key += (self.repo.work(self.commit),)
        if LEDGER_FOLDER in words:
            key += (self._notes(),)
        return key

    def _notes(self) -> frozenset[tuple[str, str]]:
        paths = filter(is_status, self.repo.tree(self.commit))
        notes = ((path, own_words(self.repo.read(self.commit, path)).strip()) for path in paths)
        return frozenset((path, text) for path, text in notes if text)


class Settled(NamedTuple):
    """A phase's result, with no pass in it that is known to be luck."""

    result: PhaseResult
    flaky: list[CheckResult]  # the checks that have failed and passed on this code

    @property
    def warnings(self) -> list[str]:
        said = "is flaky: it has failed and passed on the same code"
        return [f"{self.result.name}: `{one_line(check.command)}` {said}" for check in self.flaky]


class FlakyChecks:
    """What has failed in one trial, and on which code."""

    def __init__(self) -> None:
        self.phases: set[str] = set()  # those with a check that has been flaky
        self._reasons: dict[tuple[object, ...], str] = {}  # by exact key
        self._failed: set[tuple[object, ...]] = set()

    def note(self, version: Version, results: Iterable[PhaseResult], *, forgiven: bool) -> None:
        """`forgiven`: the user has steered the trial since, and may have mended a cause outside the code."""
        for result in results:
            for check in result.failures:
                # A claim is the Builder's to correct, which takes no change to the code.
                # A check that a finding holds back has passed.
                if check.origin == "claim" or check.held_by or not check.ran:
                    continue
                self._failed.add(version.key(result.name, check))
                if not forgiven:
                    self._reasons.setdefault(version.exact_key(result.name, check), check.reason)

    def settle(
        self, version: Version, phase: Phase, result: PhaseResult, again: Callable[[], PhaseResult]
    ) -> Settled:
        """Fail each pass that has failed on this code before, and run a phase `again` that is in doubt."""
        judged = [self._judged(version, phase.name, check) for check in result.checks]
        if lucky := [check for check in judged if check not in result.checks]:
            return Settled(with_checks(phase, result, judged), lucky)
        if result.failures or not self._is_in_doubt(version, result):
            return Settled(result, [])
        runs = [result]
        while len(runs) < _RUNS and not runs[-1].failures:
            runs.append(again())
        return Settled(combine(runs), runs[-1].failures)

    def _is_in_doubt(self, version: Version, result: PhaseResult) -> bool:
        """Whether one pass is too little. Any small change makes new code, on which luck could count."""
        keys = (version.key(result.name, check) for check in result.checks)
        return result.name in self.phases or not self._failed.isdisjoint(keys)

    def _judged(self, version: Version, phase: str, check: CheckResult) -> CheckResult:
        if check.verdict == "FAIL" or version.key(phase, check) not in self._failed:
            return check
        earlier = self._reasons.get(version.exact_key(phase, check))
        if earlier is None:
            return check
        reason = (
            f"flaky: it holds now, but it has failed on this very code ({earlier}). "
            "A pass by luck does not count, so find what makes the result vary, and mend that"
        )
        return replace(check, verdict="FAIL", reason=reason, held_by=())
