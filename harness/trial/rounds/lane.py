"""One branch of a trial's work, and what is known of it.

Every step that costs something has a key and a record in the journal. A resumed trial runs its code
again from the top, takes recorded steps from the journal, and so arrives where it had stopped.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from harness.change.findings import Finding
from harness.ledger.files import own_words
from harness.ledger.names import status_path
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.trial.context import Activity, Context
from harness.trial.journal.records import Prepared, Verified
from harness.trial.journal.summary import findings_of
from harness.trial.preparation import held_at_start, require_reachable, without_outage
from harness.trial.rounds import flaky
from harness.trial.rounds.findings import FindingsState, for_review, with_accepted, with_idleness
from harness.trial.rounds.review import ReviewState
from harness.verify.agent_checks import read_agent_checks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import with_judgement
from harness.verify.verifier import Task, Verifier


class Lane:
    def __init__(self, context: Context, name: str, head: str) -> None:
        self.context, self.name, self.head = context, name, head
        self.scope: list[Phase] = []  # the phases that must hold from now on; the latest is last
        self.reviews: defaultdict[str, ReviewState] = defaultdict(ReviewState)
        self.rounds: Counter[str] = Counter()  # by step name
        self.results: dict[str, PhaseResult] = {}
        self.findings = FindingsState()
        self.conflicts: list[str] = []  # files that a merge left for the Builder
        self.unprepared: Prepared | None = None  # how the environment fails, until it has worked once
        self._verified: str | None = None  # the code that the results are of
        self._keys = 0

    def next_key(self) -> str:
        self._keys += 1
        return f"{self.name}/{self._keys}"

    def move(self, commit: str) -> None:
        self.head = commit
        self.context.repo.git.set_branch(self.name, commit)

    def fork(self, name: str) -> "Lane":
        lane = Lane(self.context, name, self.head)
        lane.scope, lane.rounds = list(self.scope), self.rounds.copy()
        lane.reviews, lane.unprepared = copy.deepcopy(self.reviews), self.unprepared
        lane.findings.take_over(self.findings)
        return lane

    @property
    def code(self) -> str:
        return self.context.repo.code(self.head)

    @property
    def vetoed(self) -> bool:
        return any(review.veto for review in self.reviews.values())

    @property
    def open_findings(self) -> list[Finding]:
        """Of the latest verification."""
        found = findings_of(self.results.values())
        return [each for each in found if each.is_open and each.id not in self.findings.approved]

    @property
    def questions(self) -> list[Finding]:
        return self.findings.questions(self.open_findings)

    def verify(self, name: str, phases: Sequence[Phase]) -> None:
        """Run these phases' checks, claims and reproducers on the head."""
        context, version = self.context, flaky.Version(self.context.repo, self.head)

        def fits(record: Verified) -> bool:
            """A steered trial's journal also holds the verification that scored it when it stopped."""
            return (record.phase, record.commit, len(record.results)) == (name, self.head, len(phases))

        verified = context.journal.once(self.next_key(), Verified, partial(self._verify, name, phases), fits)
        context.flaky.phases.update(verified.flaky)
        context.flaky.note(version, verified.results, forgiven=context.journal.is_overruled(verified))
        self.results, self._verified = {result.name: result for result in verified.results}, self.code

    def results_so_far(self) -> list[PhaseResult]:
        """What the workflow's conditions go by. A finding that waits for a review does not hold them up."""
        phases = self._verified_now(self.scope)
        waiting = {finding.id for finding in for_review(self.open_findings)}
        return [self.result(phase, waiting) for phase in phases]

    def final_results(self, phases: Sequence[Phase]) -> list[PhaseResult]:
        """What the trial is scored by."""
        context = self.context
        # The last phase takes the findings that belong to no gate, so it must be one that was worked on.
        self._verified_now(sorted(phases, key=lambda phase: phase in self.scope))
        for phase in with_gates(self.scope):
            if context.effort.was_idle(phase.name) and held_at_start(context, phase.name):
                self.results[phase.name] = with_idleness(phase, self.results[phase.name], context.terms.rules)
        return [self.result(phase, context.terms.accepted) for phase in with_gates(phases)]

    def result(self, phase: Phase, accepted: Collection[str] = ()) -> PhaseResult:
        """The latest result, with the Adversary's verdicts if they are of the same code."""
        review = self.reviews[phase.name]
        result = with_accepted(phase, self.results[phase.name], {*self.findings.approved, *accepted})
        if review.last and review.code == self._verified:
            return with_judgement(result, review.last.verdicts)
        return result

    def _verified_now(self, phases: Sequence[Phase]) -> list[Phase]:
        """Those that have gates. They are verified unless their results at the head are known."""
        phases = with_gates(phases)
        is_known = self._verified == self.code and all(phase.name in self.results for phase in phases)
        if phases and not is_known:
            self.verify("", phases)
        return phases

    def _verify(self, name: str, phases: Sequence[Phase]) -> Verified:
        context, version = self.context, flaky.Version(self.context.repo, self.head)
        context.notify(Activity("harness", name, "verifying cold"))
        results = without_outage(context, context.repo.source(self.head), partial(self._run, phases))
        require_reachable(context, phases, results)
        settled = [
            context.flaky.settle(version, phase, result, partial(self._run_one, phase))
            for phase, result in zip(phases, results, strict=True)
        ]
        return Verified(
            phase=name,
            round=self.rounds[name.lower()],
            commit=self.head,
            results=tuple(each.result for each in settled),
            warnings=tuple(warning for each in settled for warning in each.warnings),
            flaky=tuple(each.result.name for each in settled if each.flaky),
        )

    def _run(self, phases: Sequence[Phase], source: Source) -> list[PhaseResult]:
        return self.context.verifier.verify(source, list(map(self._task, phases)), self.context.stop)

    def _run_one(self, phase: Phase) -> PhaseResult:
        """Its own checks once more. What the work has changed is known from the first run."""
        context = self.context
        verifier = Verifier(context.verifier.runner)
        return verifier.verify(context.repo.source(self.head), [self._task(phase)], context.stop)[0]

    def _task(self, phase: Phase) -> Task:
        notes = own_words(self.context.repo.read(self.head, status_path(phase.name)))
        claims = read_agent_checks("claim", status_path(phase.name), notes, phase)
        return Task(phase, [claims, *self.reviews[phase.name].reproducers(phase.name)])


def with_gates(phases: Sequence[Phase]) -> list[Phase]:
    """The others are tasks in plain text, which only hidden checks score."""
    return [phase for phase in phases if phase.gates]
