"""A workflow's steps as rounds in a lane: their limits, their branches, and lanes side by side."""

import copy
from collections.abc import Sequence

from harness.language.model import Branch, Step
from harness.language.walk import walk_step
from harness.plans.model import Phase
from harness.system.threads import Stop, side_by_side
from harness.trial.journal.policy import TrialOver, is_infrastructure
from harness.trial.journal.records import Branched, Steered
from harness.trial.rounds import briefing, merging
from harness.trial.rounds.adversary import Adversary
from harness.trial.rounds.builder import Builder, Round
from harness.trial.rounds.lane import Lane
from harness.trial.rounds.protocols import protocol_for
from harness.trial.rounds.rounds import RoundLimit
from harness.trial.steering import rounds_in_force
from harness.trial.turn.templates import instruction
from harness.verify import conditions


class LaneSteps:
    """The `StepRunner` of a trial."""

    halted = False  # a trial ends early by raising TrialOver

    def __init__(self, lane: Lane, phases: dict[str, Phase]) -> None:
        self.lane, self._phases = lane, phases  # all of them, by step name
        self._limits: dict[str, RoundLimit] = {}  # by step name, for its latest pass
        settings = lane.context.approach.adversary
        self._builder = Builder(lane)
        self._adversary = Adversary(lane.context, lane.name, settings, lane.next_key) if settings else None
        self._protocol = protocol_for(lane, self._adversary)

    def enter(self, step: Step) -> None:
        if phase := self._phases.get(step.name):
            self.lane.scope = [*(other for other in self.lane.scope if other is not phase), phase]

    def begin_pass(self, step: Step) -> None:
        context, approach = self.lane.context, self.lane.context.approach
        limits = [gate.max_rounds for gate in approach.workflow.gates if gate.max_rounds]
        rounds = min(limits) if limits and briefing.extra_gates(self._phase(step)) else approach.limits.rounds
        self._limits[step.name] = RoundLimit(
            self.lane.rounds[step.name] + rounds_in_force(rounds, context.journal.all(Steered)),
            None if context.spec.has_first_rules else approach.limits.unchanged_rounds,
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
        passed = self._protocol.accepts(name, claimed=True, review=phase)
        if not passed and not lane.context.journal.is_overruled(claim.turn):
            limit.note_failure(lane.context.repo.code(claim.base), lane.code)
        return passed

    def holds(self, step: Step, branch: Branch) -> bool:
        lane, condition = self.lane, branch.condition
        if self._adversary and conditions.is_question(condition):
            number = lane.rounds[step.name]
            taken = self._adversary.answer(condition, self._label(step), self._phase(step), number, lane.head)
        else:
            taken = conditions.holds(condition, lane.current_results(lane.scope), vetoed=lane.vetoed)
        record = Branched(condition, branch.then.name, taken)
        return lane.context.journal.once(lane.next_key(), Branched, lambda: record).taken

    def detour(self, step: Step, then: Step) -> bool:
        lane = self.lane
        if then.name not in self._phases:  # a template works on the same phases, so its rounds verify them
            self._limits[then.name] = RoundLimit(lane.rounds[then.name] + then.repeat, None)
            return [self.attempt(then) for _ in range(then.repeat)][-1]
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
            merging.gather(self.lane, lanes)
            raise merging.keep_work(self.lane, lanes[1:], over)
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
        merging.gather(lane, others)
        for index, (other, step) in enumerate(zip(others, steps, strict=True)):
            lane.scope += [phase for phase in other.scope if phase not in lane.scope]
            if index:
                merging.merge(lane, other)
            if lane.conflicts:
                try:
                    self._mend(Step(step.name))
                except TrialOver as over:
                    raise merging.keep_work(lane, others[index + 1 :], over) from None
        if not self._protocol.accepts(self._label(steps[-1]), claimed=False, review=None):
            failing = [name for name, result in lane.results.items() if result.verdict == "FAIL"]
            self._mend(Step(failing[0].lower() if failing else steps[-1].name))

    def _mend(self, step: Step) -> None:
        self.begin_pass(step)
        while not self.attempt(step, instructed=False):
            pass

    def _label(self, step: Step) -> str:
        return self._phases[step.name].name if step.name in self._phases else step.name

    def _phase(self, step: Step) -> Phase | None:
        """The phase that a step works on. A template works on the latest."""
        return self._phases.get(step.name) or (self.lane.scope[-1] if self.lane.scope else None)
