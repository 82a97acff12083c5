"""Where a project stands, and the one rule for "done"."""

from msgspec import Struct

from harness.checks.results import Verdict


class PhaseStanding(Struct, frozen=True):
    name: str
    fresh: bool
    verdict: Verdict | None  # None if nothing is recorded
    gates: dict[str, Verdict]
    commit: str | None
    remark: str  # why it is not fresh


class Standing(Struct, frozen=True):
    phases: tuple[PhaseStanding, ...]
    vetoes: tuple[str, ...]  # the names of the REVIEW files that hold one
    marked: bool  # a STATUS file says `## DONE`, rightly or not

    @property
    def done(self) -> bool:
        """Every phase has a fresh pass, and nobody has vetoed. Every command decides by this."""
        passed = all(phase.fresh and phase.verdict == "PASS" for phase in self.phases)
        return bool(self.phases) and passed and not self.vetoes
