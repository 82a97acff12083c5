"""A problem, frozen when a run starts, so that its trials can resume or run on another machine."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.config import Settings
from harness.plans.model import Phase


class Problem(Struct, frozen=True):
    settings: Settings
    phases: tuple[Phase, ...]
    hidden: tuple[Phase, ...]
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


def plan_path(phase: str) -> str:
    """Where agents find a phase's plan."""
    return f"plans/{phase}.md"
