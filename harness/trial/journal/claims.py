"""Which of the Builder's claims were false. An Adversary can be wrong, so its word alone shows none to be.

This is worked out from the journal, since a finding is confirmed or withdrawn only in later rounds.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.checks.results import CheckResult
from harness.trial.journal.records import Record, Reviewed, RoundEnded, TrialEnded, Verified
from harness.verify.results import PhaseResult

Refusal = Literal["false", "unconfirmed", "withdrawn"]
Grader = Callable[[str, Collection[str]], Sequence[PhaseResult]]  # of a commit, for these phases


@dataclass
class _Objection:
    """A reproducer, or a verdict or a veto that has none."""

    phase: str
    code: str = ""  # that was reviewed, for one without a reproducer
    mended: bool = False  # the Builder has made the reproducer pass
    withdrawn: bool = False


@dataclass
class _Phase:
    """The Adversary's objections to one phase."""

    issued: list[_Objection] = field(default_factory=list)  # the reproducers R1, R2 and so on
    reproducers: dict[tuple[str, str], _Objection] = field(default_factory=dict)
    bare: list[_Objection] = field(default_factory=list)

    def note_results(self, checks: Sequence[CheckResult]) -> None:
        for check in checks:
            known = self.reproducers.get((check.command, check.expect))
            if known and check.origin == "reproducer" and check.verdict == "PASS":
                known.mended = True

    def note_review(self, review: Reviewed, failures: Sequence[CheckResult]) -> list[_Objection]:
        """Returns what it holds against the work. `failures` are those of the verification before it."""
        for number, objection in enumerate(self.issued, 1):
            objection.withdrawn |= f"R{number}" in review.withdrawn
        for check in review.results:
            if (check.command, check.expect) not in self.reproducers:
                self.issued.append(_Objection(review.phase))
                self.reproducers[check.command, check.expect] = self.issued[-1]
        self.reproducers = {key: one for key, one in self.reproducers.items() if not one.withdrawn}
        failing = {(check.command, check.expect) for check in (*failures, *review.results)}
        if standing := [one for key, one in self.reproducers.items() if key in failing]:
            return standing
        if review.objects:
            self.bare.append(_Objection(review.phase, review.code))
            return self.bare[-1:]
        for objection in self.bare:  # to pass the very same code is to take the objection back
            objection.withdrawn |= bool(review.code) and objection.code == review.code
        return []


def refusals(records: Sequence[Record]) -> dict[str, Refusal]:
    """What has become of each claim that was sent back, by the key of its round."""
    end = records[-1] if records else None
    if not isinstance(end, TrialEnded):
        end = TrialEnded("interrupted")
    return {round_.key: _refusal(round_, objections, end) for round_, objections in _sent_back(records)}


def grade_disputed(records: Sequence[Record], grade: Grader) -> dict[str, bool]:
    """For the rounds that only the Adversary sent back, whether the hidden checks pass on their commits."""
    found = {}
    for round_, objections in _sent_back(records):
        phases = {objection.phase for objection in objections if not objection.withdrawn}
        if not phases:
            continue
        checks = [check for result in grade(round_.commit, phases) for check in result.checks]
        if checks and all(check.ran for check in checks):
            found[round_.key] = all(check.verdict != "FAIL" for check in checks)
    return found


def _refusal(round_: RoundEnded, objections: Sequence[_Objection], end: TrialEnded) -> Refusal:
    if not objections:  # a check of the plan failed, or one of the Builder's own
        return "false"
    standing = [objection for objection in objections if not objection.withdrawn]
    if not standing:
        return "withdrawn"
    hidden_passed = end.disputed.get(round_.key)
    if hidden_passed is False:
        return "false"
    failing_now = {result.name for result in end.hidden if result.failures}
    for objection in standing:
        was_misled = hidden_passed and objection.phase in failing_now
        if objection.mended and not was_misled:
            return "false"
    return "unconfirmed"


def _sent_back(records: Sequence[Record]) -> list[tuple[RoundEnded, list[_Objection]]]:
    """Each such round, with the objections that it rests on. They hold their last state."""
    return [(round_, objections) for round_, objections in _rounds(records) if round_.refuted]


def _rounds(records: Sequence[Record]) -> Iterator[tuple[RoundEnded, list[_Objection]]]:
    """The Adversary reviews only if no other check fails, so a round with objections has no other fault."""
    phases: defaultdict[str, _Phase] = defaultdict(_Phase)
    failures: dict[tuple[str, str], list[CheckResult]] = {}  # the latest, by lane and phase
    objections: defaultdict[str, list[_Objection]] = defaultdict(list)  # of each lane's round under way
    for record in records:
        lane = record.key.partition("/")[0]
        if isinstance(record, Verified):
            for result in record.results:
                phases[result.name].note_results(result.checks)
                failures[lane, result.name] = result.failures
        elif isinstance(record, Reviewed) and not record.problem:
            objections[lane] += phases[record.phase].note_review(
                record, failures.get((lane, record.phase), [])
            )
        elif isinstance(record, RoundEnded):
            yield record, objections.pop(lane, [])
