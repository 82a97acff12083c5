"""What the parts of one trial share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.agents.usage import Tokens
from harness.environment.environment import Environment
from harness.problems.model import Problem
from harness.system.threads import Stop
from harness.trial.briefing import Brief, prompt
from harness.trial.budget import Budget
from harness.trial.journal import Journal
from harness.trial.records import Record
from harness.trial.repo import TrialRepo
from harness.trial.spec import Approach, TrialSpec
from harness.verify.verifier import Verifier


class Activity(NamedTuple):
    """News for a live view, not worth a line in the journal."""

    who: str  # "builder", "adversary" or "harness"
    phase: str
    action: str = ""
    tokens: Tokens | None = None  # of the turn under way


Listener = Callable[[Record | Activity], None]


@dataclass(frozen=True)
class Context:
    spec: TrialSpec
    folder: Path
    agent_folders: Path  # the roles' clones and homes, outside the run's folder because they may hold secrets
    journal: Journal
    repo: TrialRepo
    environment: Environment
    budget: Budget
    stop: Stop
    notify: Listener

    @property
    def problem(self) -> Problem:
        return self.spec.problem

    @property
    def approach(self) -> Approach:
        return self.spec.approach

    @property
    def verifier(self) -> Verifier:
        return Verifier(self.environment)

    def prompt(self, brief: Brief) -> str:
        return prompt(brief, self.approach.workflow, self.spec.prompts)
