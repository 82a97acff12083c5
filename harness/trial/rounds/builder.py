"""The Builder's part of a round: what it is told, its turn, and whether it is blocked."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.ledger.files import own_words
from harness.ledger.headings import section, without_section
from harness.ledger.names import is_status, status_path
from harness.plans.model import Phase
from harness.system.git.trees import store
from harness.system.text import excerpt, printable
from harness.trial.journal.policy import TrialOver, is_infrastructure
from harness.trial.journal.records import Asked, TurnEnded
from harness.trial.preparation import is_step_back, prepare_again
from harness.trial.rounds import briefing
from harness.trial.rounds.lane import Lane
from harness.trial.turn.agent_runner import AgentRunner

_FINDINGS_TOLD = 12


class Round(NamedTuple):
    """What one turn of the Builder is for."""

    name: str  # the step's, as people read it
    number: int
    phase: Phase | None
    instruction: str


class Claim(NamedTuple):
    """A turn that ended with the Builder's word that the work is done."""

    turn: TurnEnded
    base: str  # the commit that it started from


class Builder:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._runner = AgentRunner(lane.context, lane.name, "builder", lane.context.approach.builder)
        self._remarks: Sequence[str] = ()
        self._held_back: Sequence[str] = ()  # of the last turn
        self._knows_of_secrets = False

    def build(self, work: Round, *, with_findings: bool) -> Claim | None:
        """One turn, which moves the lane's head. None if it claims nothing, so that another must follow."""
        lane, context, base = self._lane, self._lane.context, self._lane.head
        key, questions = lane.next_key(), lane.questions
        try:
            prompt = context.prompter.prompt(self._brief(work, with_findings), context.approach.builder.agent)
            turn = self._turn(key, work, prompt)
            overruled, blocked = context.journal.is_overruled(turn), self._blocked(base)
            if blocked and not overruled:
                why = printable(excerpt(next(iter(blocked.values())).strip(), 4000)) or "no reason was given"
                raise TrialOver("blocked", f"{work.name}: {why}")
        except TrialOver as over:
            if not is_infrastructure(over.failure):
                self._meets_new_line(key, patient=False)  # a broken environment is not the Builder's fault
            raise
        is_unprepared = self._meets_new_line(key, patient=overruled)
        if is_unprepared or blocked:
            self._take_back(blocked)
            return None
        if turn.held_back and not self._knows_of_secrets:
            # It could not know what counts as a secret, and what is left is not the work that it claimed.
            self._knows_of_secrets = True
            return None
        if with_findings:
            lane.findings.note_asked(questions)
        return Claim(turn, base)

    def ask(self, work: Round) -> None:
        """A further turn in the same round, about the findings that need a review."""
        lane = self._lane
        asked = Asked(work.name, work.number, tuple(finding.id for finding in lane.questions))
        lane.context.journal.once(lane.next_key(), Asked, lambda: asked)
        while not self.build(work, with_findings=True):
            pass

    def _brief(self, work: Round, with_findings: bool) -> briefing.BuilderBrief:
        lane, phase = self._lane, work.phase
        told = [
            f"A merge left a conflict in {path}. Resolve it, keeping both sides' work."
            for path in lane.conflicts
        ]
        if lane.unprepared and lane.unprepared.message:
            told.append(
                "The project's environment cannot be prepared, so no check can run. If the cause is in the "
                f"repository, mend it along with your task.\n{lane.unprepared.message}"
            )
        if self._held_back:
            told.append(
                "Your changes to some files were not kept, as they hold a secret. Make them again, and read "
                f"the value from the environment: {', '.join(self._held_back)}"
            )
        if with_findings:
            told += self._findings()
        if told:
            told += self._remarks
        return briefing.BuilderBrief(
            phase=work.name,
            round=work.number,
            plan_phase=phase.name if phase else "",
            plan=briefing.plan_text(phase),
            has_gates=not phase or bool(phase.gates),
            extra_gates=briefing.extra_gates(phase),
            status_file=status_path(phase.name if phase else work.name),
            protected=lane.context.problem.protected,
            instruction=work.instruction,
            findings=told,
        )

    def _turn(self, key: str, work: Round, prompt: str) -> TurnEnded:
        lane, self._runner.latest = self._lane, None
        before = lane.code
        try:
            turn = self._runner.turn(key, work.name, work.number, prompt, lane.head)
        finally:
            lane.move(self._runner.latest or lane.head)  # a failed turn's work is kept too
            if work.phase:
                lane.context.effort.note(work.phase.name, before, lane.code)
        self._remarks, self._held_back = turn.warnings, turn.held_back
        read = lane.context.repo.read
        lane.conflicts = [p for p in lane.conflicts if re.search("^(<{7}|>{7}) ", read(lane.head, p), re.M)]
        return turn

    def _blocked(self, base: str) -> dict[str, str]:
        """The reasons under `## BLOCKED`, by STATUS file, in those that the turn has changed."""
        repo, head = self._lane.context.repo, self._lane.head
        before = repo.tree(base)
        changed = [p for p, entry in repo.tree(head).items() if entry != before.get(p) and is_status(p)]
        reasons = {path: section(own_words(repo.read(head, path)), "BLOCKED") for path in changed}
        return {path: why for path, why in reasons.items() if why is not None}

    def _take_back(self, blocked: Iterable[str]) -> None:
        """An answered question leaves the notes, so that `## BLOCKED` always means a new one."""
        lane, repo = self._lane, self._lane.context.repo
        notes = {p: without_section(own_words(repo.read(lane.head, p)), "BLOCKED") + "\n" for p in blocked}
        if notes:
            tree = repo.tree(lane.head) | store(repo.git, notes)
            lane.move(repo.commit(tree, "Remove the question that the user has answered", lane.head))

    def _meets_new_line(self, key: str, *, patient: bool) -> bool:
        """Whether the environment has still never worked, in a way for which the Builder gets a turn."""
        lane, known = self._lane, self._lane.unprepared
        if not known:
            return False
        now = prepare_again(lane.context, key, lane.head, known, patient=patient)
        if now and is_step_back(lane.context.problem.settings, known, now):
            return False
        lane.unprepared = now
        return now is not None

    def _findings(self) -> list[str]:
        lane = self._lane
        failures = [
            briefing.finding(name, check)
            for name, result in lane.results.items()
            for check in result.failures
            if not check.held_by
        ]
        for finding in lane.open_findings:
            if finding.level == "fail" and finding.id not in lane.context.terms.accepted:
                failures.append(briefing.refusal(finding))
        told = _first(failures, "checks failed; the REVIEW files list them")
        told += _first(list(map(briefing.question, lane.questions)), "findings need a review")
        for name, review in lane.reviews.items():
            if review.last and review.objects:
                told.append(f"The Adversary's review of {name}:\n{excerpt(review.last.text.strip(), 20_000)}")
        return told


def _first(texts: list[str], of_the_rest: str) -> list[str]:
    rest = len(texts) - _FINDINGS_TOLD
    if rest <= 0:
        return texts
    return [*texts[:_FINDINGS_TOLD], f"{rest} more {of_the_rest}."]
