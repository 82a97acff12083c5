"""The Builder's part of a round: what it is told, its turn, and whether it is blocked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.ledger.files import own_words
from harness.ledger.names import is_status, status_path
from harness.plans.model import Phase
from harness.system.git import Tree
from harness.system.text import excerpt, one_line
from harness.trial import briefing
from harness.trial.agent_runner import AgentRunner
from harness.trial.lane import Lane
from harness.trial.policy import TrialOver
from harness.trial.review import section

_FINDINGS_TOLD = 12


class Round(NamedTuple):
    """What one turn of the Builder is for."""

    name: str  # the step's, as people read it
    number: int
    phase: Phase | None
    instruction: str


class Builder:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._runner = AgentRunner(lane.context, lane.name, "builder", lane.context.approach.builder)
        self._remarks: Sequence[str] = ()

    def build(self, work: Round, *, with_findings: bool) -> None:
        """One turn, which moves the lane's head."""
        lane, context, phase = self._lane, self._lane.context, work.phase
        told = [
            f"A merge left a conflict in {path}. Resolve it, keeping both sides' work."
            for path in lane.conflicts
        ]
        if with_findings and (told := told + self._findings()):
            told += self._remarks
        brief = briefing.BuilderBrief(
            phase=work.name,
            round=work.number,
            plan_phase=phase.name if phase else "",
            plan=phase.text.strip() if phase else "",
            extra_gates=briefing.extra_gates(phase),
            status_file=status_path(phase.name if phase else work.name),
            protected=context.problem.protected,
            instruction=work.instruction,
            findings=told,
        )
        before, self._runner.latest = context.repo.tree(lane.head), None
        try:
            turn = self._runner.turn(
                lane.next_key(), work.name, work.number, context.prompt(brief), lane.head
            )
        finally:
            lane.move(self._runner.latest or lane.head)  # a failed turn's work is kept too
        self._remarks = turn.warnings
        lane.conflicts = [
            p for p in lane.conflicts if re.search("^(<{7}|>{7}) ", context.repo.read(lane.head, p), re.M)
        ]
        self._end_if_blocked(work.name, before)

    def _end_if_blocked(self, name: str, before: Tree) -> None:
        repo, head = self._lane.context.repo, self._lane.head
        for path, entry in repo.tree(head).items():
            if is_status(path) and entry != before.get(path):
                why = section(own_words(repo.read(head, path)), "BLOCKED")
                if why is not None:
                    raise TrialOver("blocked", f"{name}: {one_line(why, 1000) or 'no reason was given'}")

    def _findings(self) -> list[str]:
        failures = [
            briefing.finding(name, check)
            for name, result in self._lane.results.items()
            for check in result.failures
        ]
        told = failures[:_FINDINGS_TOLD]
        if len(failures) > _FINDINGS_TOLD:
            told.append(f"{len(failures) - _FINDINGS_TOLD} more checks failed; the REVIEW files list them.")
        for name, review in self._lane.reviews.items():
            if review.last and review.objects:
                told.append(f"The Adversary's review of {name}:\n{excerpt(review.last.text.strip(), 20_000)}")
        return told
