"""A run's folder: what it was started with, and where its trials are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from harness.errors import HarnessError
from harness.problems.model import Problem, ProblemFiles
from harness.trial.journal import read_journal
from harness.trial.records import Record
from harness.trial.spec import Approach, TrialSpec
from harness.trial.summary import TrialSummary, summarize

FORMAT = 1
MANIFEST_FILE = "run.json"
SCRIPTS_FOLDER = "scripts"


class TrialName(Struct, frozen=True):
    name: str
    variant: str


class RunOrigin(Struct, frozen=True):
    """Where the run came from."""

    project: str
    commit: str | None  # the project's HEAD
    prefix: str = ""  # the workspace's path in that commit
    left_out: tuple[str, ...] = ()  # paths in the workspace that a trial's result must not change


class StoredProblem(Problem, frozen=True):
    """`run.json` keeps the run's variants and prompts under `problem`."""

    variants: dict[str, Approach]
    prompts: dict[str, str]


class Manifest(Struct, frozen=True):
    """Stored runs must keep opening, so fields are only ever added."""

    format: int
    kind: Literal["run", "bench"]
    created: str  # UTC
    harness: str  # its version
    machine: str
    invocation: str  # the command that made the run
    origin: RunOrigin
    problem: StoredProblem
    trials: tuple[TrialName, ...]  # in the order in which they start
    baseline: str
    agent_versions: dict[str, str | None]
    jobs: int = 1

    @property
    def variants(self) -> dict[str, Approach]:
        return self.problem.variants


class _Version(Struct):
    format: int


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Run":
        file = folder / MANIFEST_FILE
        if not file.is_file():
            raise HarnessError(f"{folder} is not a run's folder: it has no {MANIFEST_FILE}")
        try:
            data = file.read_bytes()
            if (found := msgspec.json.decode(data, type=_Version).format) > FORMAT:
                raise HarnessError(f"{file}: written by a newer harness (format {found}); upgrade this one")
            return cls(folder.resolve(), msgspec.json.decode(data, type=Manifest))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HarnessError(f"{file} is damaged: {error}") from None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def files(self) -> ProblemFiles:
        return ProblemFiles(self.folder / "problem")

    def spec(self, trial: TrialName) -> TrialSpec:
        problem, repeat = self.manifest.problem, int(trial.name.rpartition("-")[2])
        scripts = self.files.folder / SCRIPTS_FOLDER
        return TrialSpec(
            problem, self.files, problem.variants[trial.variant], repeat, problem.prompts, scripts
        )

    def trial_folder(self, name: str) -> Path:
        """The one trial of `harness run` lives in the run's own folder."""
        return self.folder if self.manifest.kind == "run" else self.folder / "trials" / name

    def records(self, name: str) -> list[Record]:
        return read_journal(self.trial_folder(name))

    def summary(self, trial: TrialName) -> TrialSummary:
        return summarize(trial.name, trial.variant, self.records(trial.name))

    def summaries(self) -> list[TrialSummary]:
        return [self.summary(trial) for trial in self.manifest.trials]
