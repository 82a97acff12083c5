"""One branch of work with its own Builder: rounds of building, cold verification and review.

Every step that costs something has a key and a record in the journal. A resumed trial runs this code
again from the top, takes recorded steps from the journal, and so arrives where it had stopped.
"""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from harness.language.model import Step
from harness.ledger.files import own_words
from harness.ledger.ledger import testimony
from harness.plans.model import Phase
from harness.system.git import Tree
from harness.system.text import count, excerpt, one_line
from harness.trial import briefing, scribe
from harness.trial.adversary import Adversary
from harness.trial.agent_runner import AgentRunner
from harness.trial.context import Activity, Context
from harness.trial.policy import TrialOver
from harness.trial.records import Branched, Merged, RoundEnded, Verified
from harness.trial.restore import is_status, status_path
from harness.trial.review import ReviewState, section
from harness.trial.summary import gate_verdicts
from harness.trial.templates import instruction
from harness.verify import conditions
from harness.verify.results import PhaseResult
from harness.verify.verdicts import with_judgement
from harness.verify.verifier import Task

_FINDINGS_TOLD = 12


class Lane:
    def __init__(self, context: Context, name: str, head: str, phases: dict[str, Phase]) -> None:
        self.context, self.name, self.head = context, name, head
        self.phases = phases  # all of them, by step name
        self.scope: list[Phase] = []  # those that must hold from now on; the latest is last
        self.reviews: defaultdict[str, ReviewState] = defaultdict(ReviewState)
        self.rounds: Counter[str] = Counter()
        self._allowed: Counter[str] = Counter()
        self._results: dict[str, PhaseResult] = {}
        self._verified: Tree | None = None  # the content that the results are of
        self._conflicts: list[str] = []
        self._remarks: Sequence[str] = ()
        self._keys = 0
        approach = context.approach
        self._builder = AgentRunner(context, name, "builder", approach.builder)
        self._adversary = (
            Adversary(context, name, approach.adversary, self._key) if approach.adversary else None
        )
        self._reviewer = self._adversary if approach.protocol == "adversarial" else None
        self._solo = approach.protocol == "solo"

    def run(self, step: Step) -> None:
        """The step's passes, each until it holds. Its branch is taken the first time that it can be."""
        self._enter(step)
        branch = step.branch
        for _ in range(step.repeat):
            self._allow(step)
            passed = False
            while not passed:
                passed = self._round(step)
                if branch and self._holds(step, branch.condition, branch.then):
                    passed, branch = self._detour(step, branch.then), None

    def fork(self, name: str) -> "Lane":
        lane = Lane(self.context, name, self.head, self.phases)
        lane.scope, lane.reviews = list(self.scope), copy.deepcopy(self.reviews)
        lane.rounds, lane._allowed = self.rounds.copy(), self._allowed.copy()
        return lane

    def join(self, lanes: Sequence["Lane"], steps: Sequence[Step]) -> None:
        """Merge the lanes one by one. A conflict, or a merge that does not hold, goes to the Builder."""
        before = dict(self.reviews)
        for lane in lanes:
            self.rounds |= lane.rounds
            self._allowed |= lane._allowed
            self.reviews |= {
                name: found
                for name, found in lane.reviews.items()
                if found != before.get(name, ReviewState())
            }
        self.head = lanes[0].head
        for lane, step in zip(lanes, steps, strict=True):
            self.scope += [phase for phase in lane.scope if phase not in self.scope]
            if lane is not lanes[0]:
                self._merge(lane)
            if self._conflicts:
                self._mend(Step(step.name))
        if not self._solo and not self._assess(self._label(steps[-1]), claimed=False, review=None):
            failing = [name for name, result in self._results.items() if result.verdict == "FAIL"]
            self._mend(Step(failing[0].lower() if failing else steps[-1].name))

    def settle(self) -> None:
        """Have gates judged again whose judgement was of other code."""
        while self._reviewer and (
            phase := next((p for p in self.scope if self.result(p).verdict != "PASS"), None)
        ):
            if not self._assess(phase.name, claimed=False, review=phase):
                step = Step(phase.name.lower())
                if step.name not in self._allowed:  # only templates have worked on it
                    self._allow(step)
                while not self._round(step):
                    pass

    def score(self, phases: Sequence[Phase]) -> list[PhaseResult]:
        """The results of these phases at the head, verifying only if they are not known."""
        if self._verified != self.context.repo.content(self.head) or any(
            p.name not in self._results for p in phases
        ):
            self._verify("", phases)
        return [self.result(phase) for phase in phases]

    def result(self, phase: Phase) -> PhaseResult:
        """The latest result, with the Adversary's verdicts if they are of the same code."""
        state, result = self.reviews[phase.name], self._results[phase.name]
        return (
            with_judgement(result, state.last.verdicts)
            if state.last and state.content == self._verified
            else result
        )

    def _key(self) -> str:
        self._keys += 1
        return f"{self.name}/{self._keys}"

    def _label(self, step: Step) -> str:
        return self.phases[step.name].name if step.name in self.phases else step.name

    def _subject(self, step: Step) -> Phase | None:
        """The phase that a step works on. A template works on the latest."""
        return self.phases.get(step.name) or (self.scope[-1] if self.scope else None)

    def _enter(self, step: Step) -> None:
        if phase := self.phases.get(step.name):
            self.scope = [*(other for other in self.scope if other is not phase), phase]

    def _allow(self, step: Step) -> None:
        phase, approach = self._subject(step), self.context.approach
        limits = [gate.max_rounds for gate in approach.workflow.gates if gate.max_rounds]
        rounds = min(limits) if limits and briefing.extra_gates(phase) else approach.limits.rounds
        self._allowed[step.name] = self.rounds[step.name] + rounds

    def _mend(self, step: Step) -> None:
        self._allow(step)
        while not self._round(step, instructed=False):
            pass

    def _round(self, step: Step, *, instructed: bool = True) -> bool:
        """One Builder turn, and whether all then holds."""
        name = self._label(step)
        if self.rounds[step.name] >= self._allowed[step.name]:
            raise TrialOver("rounds", f"{name} did not pass in {count(self.rounds[step.name], 'round')}")
        self.rounds[step.name] += 1
        self._build(step, instructed)
        if self._solo:
            return not self._conflicts
        return self._assess(name, claimed=True, review=self._subject(step))

    def _build(self, step: Step, instructed: bool) -> None:
        context, phase, name = self.context, self._subject(step), self._label(step)
        templated = instructed and step.name not in self.phases
        brief = briefing.BuilderBrief(
            phase=name,
            round=self.rounds[step.name],
            plan_phase=phase.name if phase else "",
            plan=phase.text.strip() if phase else "",
            extra_gates=briefing.extra_gates(phase),
            status_file=status_path(phase.name if phase else name),
            protected=context.problem.protected,
            instruction=instruction(step, context.problem.prompts[f"{step.name}.md"])
            if templated
            else step.text,
            findings=self._findings(),
        )
        before, self._builder.latest = context.repo.tree(self.head), None
        try:
            turn = self._builder.turn(self._key(), name, brief.round, context.prompt(brief), self.head)
        finally:
            self._move(self._builder.latest or self.head)  # a failed turn's work is kept too
        self._remarks = turn.warnings
        self._conflicts = [
            p for p in self._conflicts if re.search("^(<{7}|>{7}) ", context.repo.read(self.head, p), re.M)
        ]
        for path, entry in context.repo.tree(self.head).items():
            if is_status(path) and entry != before.get(path):
                why = section(own_words(context.repo.read(self.head, path)), "BLOCKED")
                if why is not None:
                    raise TrialOver("blocked", f"{name}: {one_line(why, 1000) or 'no reason was given'}")

    def _findings(self) -> list[str]:
        told = [
            f"A merge left a conflict in {path}. Resolve it, keeping both sides' work."
            for path in self._conflicts
        ]
        if self._solo:
            return told
        failures = [
            briefing.finding(name, check)
            for name, result in self._results.items()
            for check in result.failures
        ]
        told += failures[:_FINDINGS_TOLD]
        if len(failures) > _FINDINGS_TOLD:
            told.append(f"{len(failures) - _FINDINGS_TOLD} more checks failed; the REVIEW files list them.")
        for name, state in self.reviews.items():
            if state.last and state.objects:
                told.append(f"The Adversary's review of {name}:\n{excerpt(state.last.text.strip(), 20_000)}")
        return [*told, *self._remarks] if told else []

    def _verify(self, name: str, phases: Sequence[Phase]) -> None:
        context = self.context

        def verify() -> Verified:
            context.notify(Activity("harness", name, "verifying cold"))
            tasks = []
            for phase in phases:
                notes = own_words(context.repo.read(self.head, status_path(phase.name)))
                claims = testimony("claim", status_path(phase.name), notes, phase)
                tasks.append(Task(phase, [claims, *self.reviews[phase.name].testimony(phase.name)]))
            results = context.verifier.verify(context.repo.source(self.head), tasks, context.stop)
            return Verified(name, self.rounds[name.lower()], self.head, tuple(results))

        self._results = {
            result.name: result for result in context.journal.once(self._key(), Verified, verify).results
        }
        self._verified = context.repo.content(self.head)

    def _assess(self, name: str, *, claimed: bool, review: Phase | None) -> bool:
        """Verify the head, let the Adversary at it if only reproducers fail, and write the ledger."""
        context, number = self.context, self.rounds[name.lower()]
        self._verify(name, self.scope)
        failed = {check.origin for result in self._results.values() for check in result.failures}
        sound = failed <= {"reproducer"} and not self._conflicts
        for phase in self.scope:
            result, state = self._results[phase.name], self.reviews[phase.name]
            if self._reviewer and sound and (phase is review or result.failures or state.objects):
                self._results[phase.name] = self._reviewer.review(phase, number, self.head, result, state)
        results = [self.result(phase) for phase in self.scope]
        passed = sound and not self._vetoed and all(result.verdict != "FAIL" for result in results)

        def conclude() -> RoundEnded:
            commit, _ = scribe.record(context, self.head, results, self.reviews, final=False)
            return RoundEnded(name, number, passed, claimed and not passed, commit, gate_verdicts(results))

        self._move(context.journal.once(self._key(), RoundEnded, conclude).commit)
        return passed

    @property
    def _vetoed(self) -> bool:
        return any(state.veto for state in self.reviews.values())

    def _holds(self, step: Step, condition: str, then: Step) -> bool:
        if self._adversary and conditions.is_question(condition):
            subject, number = self._subject(step), self.rounds[step.name]
            taken = self._adversary.answer(condition, self._label(step), subject, number, self.head)
        else:
            taken = conditions.holds(condition, self.score(self.scope), vetoed=self._vetoed)
        return self.context.journal.once(
            self._key(), Branched, lambda: Branched(condition, then.name, taken)
        ).taken

    def _detour(self, step: Step, then: Step) -> bool:
        """Run the branch's step, and say whether the first step then holds."""
        if then.name not in self.phases:  # a template works on the same phases, so its rounds verify them
            self._allowed[then.name] = self.rounds[then.name] + then.repeat
            return [self._round(then) for _ in range(then.repeat)][-1]
        first = self._subject(step)
        self.scope = [phase for phase in self.scope if phase is not first]
        self.run(then)
        self._enter(Step(first.name.lower()) if first else step)
        return self._solo or self._assess(self._label(step), claimed=False, review=first)

    def _merge(self, lane: "Lane") -> None:
        def merge() -> Merged:
            notes = [status_path(phase.name) for phase in lane.scope[-1:]]
            commit, conflicts = self.context.repo.merge(self.head, lane.head, lane.name, notes)
            return Merged(lane.name, commit, tuple(conflicts))

        merged = self.context.journal.once(self._key(), Merged, merge)
        self._conflicts = list(merged.conflicts)
        self._move(merged.commit)

    def _move(self, commit: str) -> None:
        self.head = commit
        self.context.repo.git.set_branch(self.name, commit)
