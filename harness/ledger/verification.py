"""What a `verify` found, for those who report it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from harness.change.findings import Finding, Proof
from harness.ledger.judgements import Judgement
from harness.ledger.standing import Standing
from harness.plans.model import Phase
from harness.verify.results import PhaseResult
from harness.verify.verdicts import worst


class Report(Struct, frozen=True):
    """The fields of `harness verify --json`."""

    done: bool
    commit: str | None
    sandbox: str
    vetoes: tuple[str, ...]
    warnings: tuple[str, ...]
    phases: tuple[PhaseResult, ...]
    judgements: Mapping[str, Judgement]  # by phase
    base: str | None = None
    proof: Proof | None = None
    findings: tuple[Finding, ...] = ()  # of all phases


class Verification(NamedTuple):
    results: list[PhaseResult]
    plans: dict[str, Phase]  # by name, for every phase that was asked for, reached or not
    commit: str | None
    sandbox: str
    standing: Standing
    written: bool
    warnings: list[str]
    unwritable: bool = False  # the ledger should have been written, and could not be
    judgements: Mapping[str, Judgement] = {}
    base: str | None = None

    @property
    def findings(self) -> list[Finding]:
        """Each once, though several phases may have it."""
        return list({finding.id: finding for result in self.results for finding in result.findings}.values())

    @property
    def proof(self) -> Proof | None:
        return self.results[-1].proof if self.results else None

    @property
    def report(self) -> Report:
        done, vetoes = self.standing.done, self.standing.vetoes
        warnings, results = tuple(self.warnings), tuple(self.results)
        return Report(
            done,
            self.commit,
            self.sandbox,
            vetoes,
            warnings,
            results,
            self.judgements,
            self.base,
            self.proof,
            tuple(self.findings),
        )

    @property
    def exit_status(self) -> int:
        verdict = "FAIL" if self.standing.vetoes else worst(result.verdict for result in self.results)
        if self.unwritable and verdict != "FAIL":
            return 2
        return {"PASS": 0, "FAIL": 1, "UNCHECKED": 3}[verdict]
