"""The three protocols: what happens after a turn of the Builder, before its word is taken."""

from collections.abc import Callable

from harness.plans.model import Phase
from harness.trial.journal.records import RoundEnded
from harness.trial.journal.summary import changed_tests, gate_verdicts
from harness.trial.rounds.adversary import Adversary, WorkShown
from harness.trial.rounds.findings import for_review
from harness.trial.rounds.lane import Lane, with_gates
from harness.trial.rounds.ledger_commit import ledger_commit

_FINDINGS_DECIDED = 50  # in one review. The Adversary accepts none that it was not shown


class Solo:
    """The Builder is believed."""

    gives_findings = False

    def __init__(self, lane: Lane) -> None:
        self._lane = lane

    def accepts(self, name: str, *, claimed: bool, review: Phase | None) -> bool:
        """Whether the head will do. `claimed`: the Builder has just said so. `review` is to be reviewed."""
        return not (claimed and self._lane.conflicts)

    def accepts_claim(self, name: str, phase: Phase | None, ask: Callable[[], None]) -> bool:
        """After the Builder's turn. `ask` gives it another, about findings that need a review."""
        return self.accepts(name, claimed=True, review=phase)

    def unsettled(self) -> Phase | None:
        """A phase that has to be assessed again before the trial can end."""
        return None


class Checked(Solo):
    """The harness verifies the head, and writes the ledger."""

    gives_findings = True

    def accepts(self, name: str, *, claimed: bool, review: Phase | None) -> bool:
        phases = with_gates(self._lane.scope)
        if not phases:
            return super().accepts(name, claimed=claimed, review=review)
        self._lane.verify(name, phases)
        return self._end_round(name, claimed=claimed, review=review)

    def accepts_claim(self, name: str, phase: Phase | None, ask: Callable[[], None]) -> bool:
        lane, phases = self._lane, with_gates(self._lane.scope)
        if not phases:
            return super().accepts_claim(name, phase, ask)
        lane.verify(name, phases)
        # If the round fails anyway, the next one's prompt has the questions.
        fails = lane.conflicts or any(result.failures for result in lane.results.values())
        if lane.questions and not fails:
            verified = lane.head
            ask()
            if lane.head != verified:
                lane.verify(name, phases)
        return self._end_round(name, claimed=True, review=phase)

    def _end_round(self, name: str, *, claimed: bool, review: Phase | None) -> bool:
        """The head has been verified."""
        lane, number = self._lane, self._lane.rounds[name.lower()]
        phases = with_gates(lane.scope)
        failed = {check.origin for result in lane.results.values() for check in result.failures}
        sound = failed <= {"reproducer"} and not lane.conflicts
        if sound:
            self._review(number, review)
        results = [lane.result(phase) for phase in phases]
        passed = sound and not lane.vetoed and all(result.verdict != "FAIL" for result in results)

        def conclude() -> RoundEnded:
            commit, _ = ledger_commit(lane.context, lane.head, results, lane.reviews, final=False)
            return RoundEnded(name, number, passed, claimed and not passed, commit, gate_verdicts(results))

        lane.move(lane.context.journal.once(lane.next_key(), RoundEnded, conclude).commit)
        return passed

    def _review(self, number: int, wanted: Phase | None) -> None:
        """Called when nothing fails but reproducers."""


class Adversarial(Checked):
    """An Adversary then reviews what the checks have let through."""

    def __init__(self, lane: Lane, adversary: Adversary) -> None:
        super().__init__(lane)
        self._adversary = adversary

    def unsettled(self) -> Phase | None:
        """One that fails, or whose judgement was of other code. No review is asked for twice."""
        lane = self._lane
        for phase in lane.scope:
            verdict, is_judged = lane.result(phase).verdict, lane.reviews[phase.name].code == lane.code
            if verdict == "FAIL" or (verdict == "UNCHECKED" and not is_judged):
                return phase
        return None

    def _review(self, number: int, wanted: Phase | None) -> None:
        lane = self._lane
        source = lane.context.repo.source
        tests = changed_tests(lane.results.values())  # also those that only another phase runs
        shown = WorkShown.between(source(lane.context.problem.commit), source(lane.head), tests)
        shown = shown._replace(findings=for_review(lane.open_findings)[:_FINDINGS_DECIDED])
        reviews = []
        for phase in lane.scope:
            result, state = lane.results[phase.name], lane.reviews[phase.name]
            if phase is wanted or result.failures or state.objects:
                lane.results[phase.name] = self._adversary.review(
                    phase, number, lane.head, result, state, shown
                )
                reviews.append(state)
        if reviews and not any(state.objects for state in reviews):
            lane.findings.approved.update(finding.id for finding in shown.findings)


def protocol_for(lane: Lane, adversary: Adversary | None) -> Solo:
    name = lane.context.approach.protocol
    if name == "adversarial" and adversary:
        return Adversarial(lane, adversary)
    return Solo(lane) if name == "solo" else Checked(lane)
