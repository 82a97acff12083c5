"""What a trial is of: a problem, a variant and a repeat."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.config import PREDICTIONS, AgentSettings, Limits, ProtocolName
from harness.language.model import Workflow
from harness.problems.model import Problem, ProblemFiles


class Approach(Struct, frozen=True):
    """A variant with every default filled in and every name looked up."""

    protocol: ProtocolName
    builder: AgentSettings
    adversary: AgentSettings | None
    workflow: Workflow
    limits: Limits
    command: str | None = None  # as it was written
    description: str = ""
    leads: bool = False

    @classmethod
    def of_predictions(cls, model: str) -> "Approach":
        return cls("solo", AgentSettings(PREDICTIONS, model), None, Workflow(()), Limits())

    @property
    def is_published(self) -> bool:
        """Its work was done elsewhere, so nothing is known of its claims, its time or its tokens."""
        return self.builder.agent == PREDICTIONS

    @property
    def agents(self) -> list[AgentSettings]:
        """Those that are started."""
        if self.is_published:
            return []
        if not self.adversary:
            return [self.builder]
        return [self.builder, self.adversary]

    @property
    def scripted(self) -> bool:
        return any(agent.is_scripted for agent in self.agents)


@dataclass(frozen=True)
class TrialSpec:
    problem: Problem
    files: ProblemFiles
    approach: Approach
    repeat: int  # from 1
    prompts: Mapping[str, str]  # every template, by its path below prompts/
    scripts: Path  # replay scripts, with the files that they copy written into them
    beyond: bool = False  # look beyond the listed tests of a SWE-bench instance
