"""A problem, frozen when a run starts, so that its trials can resume or run on another machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.change.rules import Rules, Terms
from harness.checks.model import Check
from harness.config import SETTINGS_FILE, Settings
from harness.plans.model import Phase
from harness.problems.instance import Instance
from harness.system.files import scratch
from harness.system.git.edits import Edits
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.packed import unpack, write_files


class Problem(Struct, frozen=True):
    settings: Settings
    phases: tuple[Phase, ...]
    hidden: tuple[Phase, ...]
    protected: tuple[str, ...]  # paths in the trial's repository, put back after each turn
    commit: str  # what trials start from
    folder: str = ""  # where it was read from
    digest: str = ""  # the same for problems with the same start, plans, hidden checks and environment
    left_out: tuple[str, ...] = ()  # in the workspace, but not the trial's to see or to make
    instance: Instance | None = None  # of SWE-bench; its lists decide the hidden checks

    @property
    def may_change(self) -> tuple[str, ...]:
        """The paths in which its plans and its settings accept changes to tests beforehand."""
        of_plans = (path for phase in self.phases for path in phase.may_change)
        return (*of_plans, *self.settings.may_change)

    def terms(self, start: Source) -> Terms:
        """What work on it is judged by. No agent can change these, as they were read when the run began."""
        rules = Rules.of(self.settings, {phase.path: phase.may_change for phase in self.phases})
        of_gates = {check.command for phase in self.phases for check in phase.checks}
        commands = [command for command in self.settings.checks.values() if command not in of_gates]
        return Terms(start, rules, [Check(command, 1, drafted_in=SETTINGS_FILE) for command in commands])


@dataclass(frozen=True)
class ProblemFiles:
    """The parts of a problem that are files. They are packed, so that no test runner finds them."""

    folder: Path
    other_hidden: Path | None = None  # a pack that is tried in place of the stored one

    @property
    def start(self) -> Path:
        """A git directory that holds the starting commit."""
        return self.folder / "start.git"

    @property
    def hidden_pack(self) -> Path:
        return self.other_hidden or self.folder / "hidden.pack"

    @property
    def reference_pack(self) -> Path:
        """What the reference lays over the start."""
        return self.folder / "reference.pack"

    @property
    def predictions(self) -> Path:
        """The published patches that a run grades, by variant."""
        return self.folder / "predictions.json"

    @property
    def has_reference(self) -> bool:
        return self.reference_pack.exists()

    def hidden(self) -> Edits:
        return unpack(self.hidden_pack)

    @contextmanager
    def open_hidden(self) -> Iterator[Path | None]:
        """A folder with the files that the hidden checks lay over a checkout, if there are any."""
        if not (files := self.hidden()):
            yield None
            return
        with scratch() as place:
            write_files(files, place)
            yield place

    @contextmanager
    def open_reference(self, problem: Problem) -> Iterator[Source | None]:
        """The reference, if there is one, as a child of the start. Its id is the same each time."""
        if not self.has_reference:
            yield None
            return
        with Source(Git(self.start), problem.commit).edited(unpack(self.reference_pack)) as reference:
            yield reference


def plan_path(phase: str) -> str:
    """Where agents find a phase's plan."""
    return f"plans/{phase}.md"
