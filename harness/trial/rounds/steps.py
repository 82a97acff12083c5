"""A workflow's steps as rounds in a lane: their limits, their branches, and lanes side by side."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from harness.language.model import Branch, Step
from harness.language.walk import walk_step
from harness.ledger.names import status_path
from harness.plans.model import Phase
from harness.system.text import count
from harness.system.threads import Stop, side_by_side
from harness.trial.journal.policy import TrialOver, is_infrastructure
from harness.trial.journal.records import Branched, Merged, Steered
from harness.trial.rounds import briefing
from harness.trial.rounds.adversary import Adversary
from harness.trial.rounds.builder import Builder, Round
from harness.trial.rounds.lane import Lane
from harness.trial.rounds.protocols import protocol_for
from harness.trial.rounds.review import ReviewState
from harness.trial.steering import rounds_in_force
from harness.trial.turn.templates import instruction
from harness.verify import conditions


@dataclass
class RoundLimit:
    """When one pass of a step has had enough rounds: at its limit, or when the Builder gets nowhere."""

    last: int  # the last round that it may have
    unchanged: int | None  # how many turns may leave the same code, if it does not pass
    _left: Counter[str] = field(default_factory=Counter)  # by code, the failed turns that left it
    _stuck: int = 0

    def note_failure(self, before: str, after: str) -> None:
        """A turn led from one code to another, and that does not pass. Going in circles counts too."""
        self._left[after] += 1
        repeated = before == after or self._left[after] > 1
        if self.unchanged and repeated and self._left[after] >= self.unchanged:
            self._stuck = self._left[after]

    def require_another(self, name: str, played: int) -> None:
        why = f"{count(self._stuck, 'turn')} of the Builder left the same code"
        if played >= self.last:
            detail = f"{name} did not pass in {count(played, 'round')}"
            if self._stuck:
                detail += f"; {why}"
            raise TrialOver("rounds", detail)
        if self._stuck:
            raise TrialOver("unchanged", f"{name} does not pass, and {why} (`limits.unchanged_rounds`)")


class LaneSteps:
    """The `StepRunner` of a trial."""

    halted = False  # a trial ends early by raising TrialOver

    def __init__(self, lane: Lane, phases: dict[str, Phase]) -> None:
        self.lane, self._phases = lane, phases  # all of them, by step name
        self._limits: dict[str, RoundLimit] = {}  # by step name, for its latest pass
        self._builder = Builder(lane)
        self._adversary = None
        context, approach = lane.context, lane.context.approach
        if approach.adversary:
            self._adversary = Adversary(
                context,
                lane.name,
                approach.adversary,
                context.prompter,
                lane.next_key,
                with_leads=approach.leads,
            )
        self._protocol = protocol_for(lane, self._adversary)

    def enter(self, step: Step) -> None:
        if phase := self._phases.get(step.name):
            self.lane.scope = [*(other for other in self.lane.scope if other is not phase), phase]

    def begin_pass(self, step: Step) -> None:
        context, approach = self.lane.context, self.lane.context.approach
        limits = [gate.max_rounds for gate in approach.workflow.gates if gate.max_rounds]
        rounds = approach.limits.rounds
        if limits and briefing.extra_gates(self._phase(step)):
            rounds = min(limits)
        self._limits[step.name] = RoundLimit(
            self.lane.rounds[step.name] + rounds_in_force(rounds, context.journal.all(Steered)),
            approach.limits.unchanged_rounds,
        )

    def attempt(self, step: Step, *, instructed: bool = True) -> bool:
        """One round, and whether all then holds."""
        lane, name, phase, limit = self.lane, self._label(step), self._phase(step), self._limits[step.name]
        told = step.text
        if instructed and step.name not in self._phases:
            told = instruction(step, lane.context.spec.prompts[f"{step.name}.md"])
        while True:
            limit.require_another(name, lane.rounds[step.name])
            lane.rounds[step.name] += 1
            work = Round(name, lane.rounds[step.name], phase, told)
            if claim := self._builder.build(work, with_findings=self._protocol.gives_findings):
                break
            limit.last += 1
        passed = self._protocol.accepts_claim(name, phase, partial(self._builder.ask, work))
        if not passed and not lane.context.journal.is_overruled(claim.turn):
            limit.note_failure(lane.context.repo.code(claim.base), lane.code)
        return passed

    def holds(self, step: Step, branch: Branch) -> bool:
        lane, condition = self.lane, branch.condition
        if self._adversary and conditions.is_question(condition):
            number = lane.rounds[step.name]
            taken = self._adversary.answer(condition, self._label(step), self._phase(step), number, lane.head)
        else:
            taken = conditions.holds(condition, lane.results_so_far(), vetoed=lane.vetoed)
        record = Branched(condition, branch.then.name, taken)
        return lane.context.journal.once(lane.next_key(), Branched, lambda: record).taken

    def detour(self, step: Step, then: Step) -> bool:
        lane = self.lane
        if then.name not in self._phases:  # a template works on the same phases, so its rounds verify them
            self._limits[then.name] = RoundLimit(lane.rounds[then.name] + then.repeat, None)
            for _ in range(then.repeat - 1):
                self.attempt(then)
            return self.attempt(then)
        first = self._phase(step)
        lane.scope = [phase for phase in lane.scope if phase is not first]
        walk_step(then, self)
        self.enter(Step(first.name.lower()) if first else step)
        return self._protocol.accepts(self._label(step), claimed=False, review=first)

    def side_by_side(self, number: int, steps: Sequence[Step]) -> None:
        forks = [self._fork(f"stage-{number}-step-{index}") for index in range(1, len(steps) + 1)]
        clock = self.lane.context.journal.clock

        def work(index: int, _: Stop) -> TrialOver | None:
            try:
                with clock.working():
                    walk_step(steps[index], forks[index])
            except TrialOver as over:  # the other lanes finish, so that their branches are whole
                return over
            return None

        with clock.waiting():
            endings = side_by_side(work, range(len(steps)), len(steps), self.lane.context.stop)
        if failures := [over for over in endings if over]:
            over = min(failures, key=lambda over: is_infrastructure(over.failure))
            # Where the lanes' work conflicts, that of a lane which passed is kept.
            lanes = [forks[n].lane for n in sorted(range(len(steps)), key=lambda n: endings[n] is not None)]
            _gather(self.lane, lanes)
            raise _keep_work(self.lane, lanes[1:], over)
        for name, limit in (item for fork in forks for item in fork._limits.items()):
            self._limits[name] = max(self._limits.get(name, limit), limit, key=lambda one: one.last)
        self._join([fork.lane for fork in forks], steps)

    def settle(self) -> None:
        """Have gates judged again whose judgement was of other code."""
        while phase := self._protocol.unsettled():
            if not self._protocol.accepts(phase.name, claimed=False, review=phase):
                step = Step(phase.name.lower())
                if step.name not in self._limits:  # only templates have worked on it
                    self.begin_pass(step)
                while not self.attempt(step):
                    pass

    def _fork(self, name: str) -> "LaneSteps":
        fork = LaneSteps(self.lane.fork(name), self._phases)
        fork._limits = copy.deepcopy(self._limits)
        return fork

    def _join(self, others: Sequence[Lane], steps: Sequence[Step]) -> None:
        """Merge the lanes one by one. A conflict, or a merge that does not hold, goes to the Builder."""
        lane = self.lane
        _gather(lane, others)
        for index, (other, step) in enumerate(zip(others, steps, strict=True)):
            lane.scope += [phase for phase in other.scope if phase not in lane.scope]
            if index:
                _merge(lane, other)
            if lane.conflicts:
                try:
                    self._mend(Step(step.name))
                except TrialOver as over:
                    raise _keep_work(lane, others[index + 1 :], over) from None
        if not self._protocol.accepts(self._label(steps[-1]), claimed=False, review=None):
            failing = [name for name, result in lane.results.items() if result.verdict == "FAIL"]
            self._mend(Step(next(iter(failing), steps[-1].name).lower()))

    def _mend(self, step: Step) -> None:
        self.begin_pass(step)
        while not self.attempt(step, instructed=False):
            pass

    def _label(self, step: Step) -> str:
        if step.name in self._phases:
            return self._phases[step.name].name
        return step.name

    def _phase(self, step: Step) -> Phase | None:
        """The phase that a step works on. A template works on the latest."""
        if step.name in self._phases:
            return self._phases[step.name]
        return next(reversed(self.lane.scope), None)


def _gather(lane: Lane, others: Sequence[Lane]) -> None:
    """Take over what these forks of the lane have learnt, and the work of the first."""
    before = dict(lane.reviews)
    for other in others:
        lane.rounds |= other.rounds
        lane.findings.take_over(other.findings)
        lane.reviews |= {
            name: found for name, found in other.reviews.items() if found != before.get(name, ReviewState())
        }
    lane.head = others[0].head
    lane.unprepared = None
    if all(other.unprepared for other in others):
        lane.unprepared = others[0].unprepared


def _merge(lane: Lane, other: Lane) -> None:
    """Conflicts are left in the files, for the Builder."""
    merged = lane.context.journal.once(lane.next_key(), Merged, lambda: _merge_record(lane, other))
    lane.conflicts = list(merged.conflicts)
    lane.move(merged.commit)


def _keep_work(lane: Lane, others: Sequence[Lane], over: TrialOver) -> TrialOver:
    """The trial ends early, so nobody will resolve a conflict: merge what merges, and name the rest."""
    if is_infrastructure(over.failure):
        return over  # it will be resumed
    left = []
    for other in others:
        merged = _merge_record(lane, other)
        if merged.conflicts:
            left.append(other.name)
        else:
            lane.move(merged.commit)
    if not left:
        return over
    where = f"the branch {', '.join(left)} of the trial's repository"
    return TrialOver(over.failure, f"{over.detail}; work that conflicts with the rest is only on {where}")


def _merge_record(lane: Lane, other: Lane) -> Merged:
    notes = [status_path(phase.name) for phase in other.scope[-1:]]
    commit, conflicts = lane.context.repo.merge(lane.head, other.head, other.name, notes)
    return Merged(other.name, commit, tuple(conflicts))
