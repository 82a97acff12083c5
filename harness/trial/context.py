"""What the parts of one trial share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.agents.usage import Tokens
from harness.change.rules import Terms
from harness.checks.runner import Runner
from harness.config import Settings
from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.problems.model import Problem
from harness.system.threads import Stop
from harness.trial.journal.journal import Journal
from harness.trial.journal.records import Record, Steered
from harness.trial.repo import TrialRepo
from harness.trial.rounds.briefing import Prompter
from harness.trial.rounds.findings import Effort
from harness.trial.rounds.flaky import FlakyChecks
from harness.trial.spec import Approach, TrialSpec
from harness.trial.turn.budget import Budget
from harness.verify.verifier import Verifier


class Activity(NamedTuple):
    """News for a live view, not worth a line in the journal."""

    who: str  # "builder", "adversary" or "harness"
    phase: str
    action: str = ""
    tokens: Tokens | None = None  # of the turn under way
    usd: float | None = None  # likewise


Listener = Callable[[Record | Activity], None]


@dataclass(frozen=True, kw_only=True)
class Workplace:
    """All that an agent's turn needs. It knows no problem, so an agent can be asked outside a trial too."""

    folder: Path  # for the journal, the repository and the logs
    agent_folders: Path  # the roles' clones and homes, outside that folder because they may hold secrets
    journal: Journal
    repo: TrialRepo
    environment: Environment
    budget: Budget
    stop: Stop
    notify: Listener
    scripts: Path  # of the `replay` agent
    phases: Sequence[Phase] = ()  # whose plans are in the repository
    protected: Sequence[str] = ()
    left_out: Sequence[str] = ()  # paths that are not in the repository, and may not be made there
    repeat: int = 1
    conversations: set[Path] = field(default_factory=set)  # the Builders' transcripts, in `agent_folders`

    @property
    def settings(self) -> Settings:
        return self.environment.settings


@dataclass(frozen=True, kw_only=True)
class Context(Workplace):
    spec: TrialSpec
    prompter: Prompter
    flaky: FlakyChecks = field(default_factory=FlakyChecks)
    effort: Effort = field(default_factory=Effort)

    @property
    def problem(self) -> Problem:
        return self.spec.problem

    @property
    def approach(self) -> Approach:
        return self.spec.approach

    @cached_property
    def terms(self) -> Terms:
        """The problem's, with the findings that the user has accepted since."""
        accepted = {name for steering in self.journal.all(Steered) for name in steering.accept}
        return replace(self.problem.terms(self.repo.source(self.problem.commit)), accepted=accepted)

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(Runner(self.environment), self.terms)
