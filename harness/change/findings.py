"""What a change was found to do. Journals store these records, so fields are only ever added."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from harness.checks.results import ChangedTest, Verdict
from harness.config import Kind, Level

ChangeVerdict = Literal["fails", "review", "holds"]
Proof = Literal["proven", "unproven", "untested"]

USUAL_LEVELS: dict[Kind, Level] = {
    "regression": "fail",
    "new-failure": "fail",
    "silenced-test": "fail",
    "changed-test": "review",
    "removed-test": "review",
    "changed-check": "review",
    "stub": "review",
    "test-not-run": "review",
    "no-checks": "review",
    "unproven": "note",
    "code-not-run": "note",
    "already-failing": "note",
    "flaky": "note",
    "leftover": "note",
    "unnoticed": "note",
}


class Finding(Struct, frozen=True):
    """A question gives the kind, the place and the words. The project's rules then fill in the rest."""

    kind: Kind
    message: str  # one sentence without the place, such as "refund() only says that it is not implemented"
    path: str | None = None  # from the top of the workspace
    line: int | None = None
    last_line: int | None = None  # if it is about several
    test: str | None = None
    evidence: tuple[str, ...] = ()  # lines that spare a reviewer from opening the file
    check: str | None = None  # the command whose run showed it
    id: str = ""
    level: Level = "note"
    accepted: bool = False
    output: str = ""  # of the failure. It may differ from run to run, so it is no part of the id
    changed_tests: tuple[ChangedTest, ...] = ()  # the base's tests that it is about

    @property
    def is_open(self) -> bool:
        """Whether somebody has yet to act on it."""
        return self.level != "note" and not self.accepted

    @property
    def can_be_accepted(self) -> bool:
        return self.kind not in ("regression", "new-failure")

    @property
    def place(self) -> str:
        """Such as `shop.py:31-38`. It is empty for a finding about the change as a whole."""
        if not (self.path and self.line):
            return self.path or ""
        if self.last_line in (None, self.line):
            return f"{self.path}:{self.line}"
        return f"{self.path}:{self.line}-{self.last_line}"

    @property
    def heading(self) -> str:
        place = f"{self.place}: " if self.place else ""
        return f"{place}{self.message} ({self.kind})"

    def describe(self, most_lines: int = 12) -> str:
        """In plain text, with the start of its evidence."""
        lines = [*self.evidence, *self.output.splitlines()]
        if len(lines) > most_lines:
            lines[most_lines:] = [f"… {len(lines) - most_lines:,} more lines"]
        return "\n  ".join([self.heading, *lines])


def gate_verdict(finding: Finding) -> Verdict:
    """The best that a gate can get with this finding."""
    if not finding.is_open:
        return "PASS"
    return "FAIL" if finding.level == "fail" else "UNCHECKED"


def verdict_of(findings: Iterable[Finding]) -> ChangeVerdict:
    levels = {finding.level for finding in findings if finding.is_open}
    if "fail" in levels:
        return "fails"
    return "review" if levels else "holds"
