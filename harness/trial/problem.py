"""All that a trial needs, frozen when its run starts, so that it can resume or run on another machine."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.config import AgentSettings, Limits, ProtocolName, Settings
from harness.language.model import Workflow
from harness.plans.model import Phase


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

    @property
    def agents(self) -> list[AgentSettings]:
        return [self.builder, self.adversary] if self.adversary else [self.builder]

    @property
    def scripted(self) -> bool:
        return any(agent.is_scripted for agent in self.agents)


class Problem(Struct, frozen=True):
    settings: Settings
    phases: tuple[Phase, ...]
    hidden: tuple[Phase, ...]
    variants: dict[str, Approach]
    prompts: dict[str, str]  # every template, by its path below prompts/
    protected: tuple[str, ...]  # paths in the trial's repository, put back after each turn
    commit: str  # what trials start from


@dataclass(frozen=True)
class ProblemFiles:
    """The parts of a problem that are files."""

    folder: Path

    @property
    def start(self) -> Path:
        """A git directory that holds the starting commit."""
        return self.folder / "start.git"

    @property
    def hidden_files(self) -> Path:
        return self.folder / "hidden-files"

    @property
    def scripts(self) -> Path:
        """Replay scripts, with the files that they copy written into them."""
        return self.folder / "scripts"
