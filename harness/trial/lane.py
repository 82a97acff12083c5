"""One branch of a trial's work, and what is known of it.

Every step that costs something has a key and a record in the journal. A resumed trial runs its code
again from the top, takes recorded steps from the journal, and so arrives where it had stopped.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence

from harness.ledger.files import own_words
from harness.ledger.names import status_path
from harness.plans.model import Phase
from harness.system.git import Tree
from harness.trial.context import Activity, Context
from harness.trial.records import Merged, Verified
from harness.trial.review import ReviewState
from harness.verify.agent_checks import read_agent_checks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import with_judgement
from harness.verify.verifier import Task


class Lane:
    def __init__(self, context: Context, name: str, head: str) -> None:
        self.context, self.name, self.head = context, name, head
        self.scope: list[Phase] = []  # the phases that must hold from now on; the latest is last
        self.reviews: defaultdict[str, ReviewState] = defaultdict(ReviewState)
        self.rounds: Counter[str] = Counter()  # by step name
        self.results: dict[str, PhaseResult] = {}
        self.conflicts: list[str] = []  # files that a merge left for the Builder
        self._verified: Tree | None = None  # the content that the results are of
        self._keys = 0

    def next_key(self) -> str:
        self._keys += 1
        return f"{self.name}/{self._keys}"

    def move(self, commit: str) -> None:
        self.head = commit
        self.context.repo.git.set_branch(self.name, commit)

    def fork(self, name: str) -> "Lane":
        lane = Lane(self.context, name, self.head)
        lane.scope, lane.reviews, lane.rounds = (
            list(self.scope),
            copy.deepcopy(self.reviews),
            self.rounds.copy(),
        )
        return lane

    def merge(self, other: "Lane") -> None:
        def merge() -> Merged:
            notes = [status_path(phase.name) for phase in other.scope[-1:]]
            commit, conflicts = self.context.repo.merge(self.head, other.head, other.name, notes)
            return Merged(other.name, commit, tuple(conflicts))

        merged = self.context.journal.once(self.next_key(), Merged, merge)
        self.conflicts = list(merged.conflicts)
        self.move(merged.commit)

    @property
    def vetoed(self) -> bool:
        return any(review.veto for review in self.reviews.values())

    def verify(self, name: str, phases: Sequence[Phase]) -> None:
        """Run these phases' checks, claims and reproducers on the head."""
        context = self.context

        def verify() -> Verified:
            context.notify(Activity("harness", name, "verifying cold"))
            tasks = []
            for phase in phases:
                notes = own_words(context.repo.read(self.head, status_path(phase.name)))
                claims = read_agent_checks("claim", status_path(phase.name), notes, phase)
                tasks.append(Task(phase, [claims, *self.reviews[phase.name].reproducers(phase.name)]))
            results = context.verifier.verify(context.repo.source(self.head), tasks, context.stop)
            return Verified(name, self.rounds[name.lower()], self.head, tuple(results))

        verified = context.journal.once(self.next_key(), Verified, verify)
        self.results = {result.name: result for result in verified.results}
        self._verified = context.repo.content(self.head)

    def current_results(self, phases: Sequence[Phase]) -> list[PhaseResult]:
        """The results of these phases at the head, verifying only if they are not known."""
        changed = self._verified != self.context.repo.content(self.head)
        if changed or any(phase.name not in self.results for phase in phases):
            self.verify("", phases)
        return [self.result(phase) for phase in phases]

    def result(self, phase: Phase) -> PhaseResult:
        """The latest result, with the Adversary's verdicts if they are of the same code."""
        review, result = self.reviews[phase.name], self.results[phase.name]
        if review.last and review.content == self._verified:
            return with_judgement(result, review.last.verdicts)
        return result
