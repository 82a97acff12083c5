"""What verification found. These records are stored in journals, so fields are only ever added."""

from collections.abc import Iterable

from msgspec import Struct

from harness.change.findings import Finding, Proof
from harness.checks.results import ChangedTest, CheckResult, Verdict


class GateResult(Struct, frozen=True):
    id: str
    title: str
    verdict: Verdict
    via: str | None = None
    judged: bool = False  # the Adversary decided it
    reason: str = ""  # for a failure that no check shows


class PhaseResult(Struct, frozen=True):
    name: str
    verdict: Verdict
    gates: tuple[GateResult, ...]
    checks: tuple[CheckResult, ...]
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0
    runs: int = 1
    findings: tuple[Finding, ...] = ()  # the last phase of a run also has those that belong to no gate
    proof: Proof | None = None  # None if no code changed, there is no base, or a check failed
    unmeasured: tuple[str, ...] = ()

    @property
    def failures(self) -> list[CheckResult]:
        return [check for check in self.checks if check.verdict == "FAIL"]

    @property
    def changed_tests(self) -> list[ChangedTest]:
        """Each test once, though several checks may run it."""
        found = [test for check in self.checks for test in check.changed_tests]
        return list({test.test: test for test in sorted(found, key=lambda t: t.verdict == "FAIL")}.values())

    def by_gate(self) -> dict[str | None, list[CheckResult]]:
        """Each gate's checks. Under None are those for the phase as a whole."""
        groups: dict[str | None, list[CheckResult]] = {gate.id: [] for gate in self.gates}
        groups[None] = []
        for check in self.checks:
            for gate in check.gates or (None,):
                groups[gate].append(check)
        return groups


def have_run(results: Iterable[PhaseResult]) -> bool:
    """Whether every check got to run, whatever its verdict."""
    return all(check.ran for result in results for check in result.checks)
