"""What the parts of one trial share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.agents.usage import Tokens
from harness.system.threads import Stop
from harness.trial.briefing import Brief, prompt
from harness.trial.budget import Budget
from harness.trial.journal import Journal
from harness.trial.problem import Approach, Problem, ProblemFiles
from harness.trial.records import Record
from harness.trial.repo import TrialRepo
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
    problem: Problem
    files: ProblemFiles
    approach: Approach
    folder: Path
    agent_folders: Path  # the roles' clones and homes, outside the run's folder because they may hold secrets
    journal: Journal
    repo: TrialRepo
    verifier: Verifier
    budget: Budget
    stop: Stop
    notify: Listener

    def prompt(self, brief: Brief) -> str:
        return prompt(brief, self.approach.workflow, self.problem.prompts)
