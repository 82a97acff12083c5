"""What verification found. These records are stored in journals, so fields are only ever added."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["PASS", "FAIL", "UNCHECKED"]
CheckOrigin = Literal["plan", "claim", "reproducer"]


class CheckResult(Struct, frozen=True):
    command: str
    gates: tuple[str, ...]
    expect: str
    verdict: Verdict
    reason: str  # empty for a PASS
    path: str
    line: int
    origin: CheckOrigin = "plan"
    stateful: bool = False
    status: int | None = None
    stdout: str = ""  # an excerpt, printable and without secrets
    stderr: str = ""
    seconds: float = 0.0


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

    @property
    def failures(self) -> list[CheckResult]:
        return [check for check in self.checks if check.verdict == "FAIL"]

    def by_gate(self) -> dict[str | None, list[CheckResult]]:
        """Each gate's checks. Under None are those for the phase as a whole."""
        groups: dict[str | None, list[CheckResult]] = {gate.id: [] for gate in self.gates}
        groups[None] = []
        for check in self.checks:
            for gate in check.gates or (None,):
                groups[gate].append(check)
        return groups
