"""What a trial does with findings that need a review, and the one that only a trial can make."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from harness.change.findings import Finding
from harness.change.rules import ALL, Rules, with_verdicts
from harness.plans.model import Phase
from harness.trial.journal.summary import subject
from harness.verify.results import PhaseResult
from harness.verify.verdicts import with_findings


def for_review(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.is_open and finding.level == "review"]


def with_accepted(phase: Phase, result: PhaseResult, ids: Collection[str]) -> PhaseResult:
    findings = []
    for finding in result.findings:
        if finding.is_open and finding.can_be_accepted and (finding.id in ids or ALL in ids):
            finding = with_verdicts(replace(finding, accepted=True))
        findings.append(finding)
    if tuple(findings) == result.findings:
        return result
    return with_findings(phase, result, findings)


@dataclass
class FindingsState:
    """What has been done about the findings of one lane."""

    approved: set[str] = field(default_factory=set)  # the ids of those that the Adversary has let pass
    asked: set[tuple[str, ...]] = field(default_factory=set)  # the subjects that the Builder has heard of

    def questions(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that the Builder has yet to be asked about. That checks are lacking is not its to mend."""
        return [
            finding
            for finding in for_review(findings)
            if finding.kind != "no-checks" and subject(finding) not in self.asked
        ]

    def note_asked(self, findings: Iterable[Finding]) -> None:
        self.asked.update(map(subject, findings))

    def take_over(self, other: "FindingsState") -> None:
        self.approved |= other.approved
        self.asked |= other.asked


class Effort:
    """Whether the Builder has changed anything while it worked on a phase."""

    def __init__(self) -> None:
        # By phase, the code before and after each stretch of turns that no other work came between.
        self._stretches: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)

    def note(self, phase: str, before: str, after: str) -> None:
        """A turn led from one code to another."""
        stretches = self._stretches[phase]
        if stretches and stretches[-1][1] == before:
            before, _ = stretches.pop()
        stretches.append((before, after))

    def was_idle(self, phase: str) -> bool:
        """To undo one's own change is to have changed nothing."""
        stretches = self._stretches[phase]
        return bool(stretches) and all(before == after for before, after in stretches)


def with_idleness(phase: Phase, result: PhaseResult, rules: Rules) -> PhaseResult:
    """For a phase whose checks held at the start, and in which the Builder changed nothing."""
    runs_tests = any(check.tests and check.gates for check in result.checks)
    if runs_tests and result.proof == "proven":  # they now show the work of another phase
        return result
    message = f"the checks of {phase.name} held at the start, and the Builder changed nothing for it"
    found = rules.applied([Finding("no-checks", message)])
    # The work may really have been there, so no setting makes this the Builder's fault.
    found = [replace(each, level="review") if each.level == "fail" else each for each in found]
    return with_findings(phase, result, [*result.findings, *found])
