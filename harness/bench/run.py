"""A run's folder: what it was started with, and where its problems and trials are."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.bench import format_1
from harness.bench.manifest import FORMAT, Manifest, RunOrigin, TrialName
from harness.errors import HarnessError
from harness.problems.model import ProblemFiles
from harness.system.files import write_atomic
from harness.trial.journal import read_journal
from harness.trial.records import Record
from harness.trial.spec import TrialSpec
from harness.trial.summary import TrialSummary, summarize

__all__ = ["MANIFEST_FILE", "Manifest", "Run", "RunOrigin", "TrialName"]

MANIFEST_FILE = "run.json"
PROBLEMS_FOLDER = "problems"
SCRIPTS_FOLDER = "scripts"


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
            manifest = format_1.decode(data) if found == 1 else msgspec.json.decode(data, type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HarnessError(f"{file} is damaged: {error}") from None
        for trial in manifest.trials:
            if trial.problem not in manifest.problems or trial.variant not in manifest.variants:
                raise HarnessError(f"{file} is damaged: it lacks the problem or variant of {trial.name}")
        return cls(folder.resolve(), manifest)

    def save(self) -> "Run":
        encode = format_1.encode if self.manifest.format == 1 else msgspec.json.encode
        write_atomic(self.folder / MANIFEST_FILE, msgspec.json.format(encode(self.manifest), indent=1))
        return self

    def changed(self, **fields: object) -> "Run":
        """The run with these fields of its manifest replaced, and stored so."""
        return Run(self.folder, replace(self.manifest, **fields)).save()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def scripts(self) -> Path:
        return self.folder / ("problem" if self.manifest.format == 1 else "") / SCRIPTS_FOLDER

    def files(self, problem: str) -> ProblemFiles:
        old = self.manifest.format == 1
        return ProblemFiles(self.folder / "problem" if old else self.folder / PROBLEMS_FOLDER / problem)

    def spec(self, trial: TrialName) -> TrialSpec:
        manifest = self.manifest
        return TrialSpec(
            manifest.problems[trial.problem],
            self.files(trial.problem),
            manifest.approach(trial),
            trial.repeat,
            manifest.prompts,
            self.scripts,
            manifest.format,
        )

    def trial_folder(self, name: str) -> Path:
        """The one trial of `harness run` lives in the run's own folder."""
        return self.folder if self.manifest.kind == "run" else self.folder / "trials" / name

    def records(self, name: str) -> list[Record]:
        return read_journal(self.trial_folder(name))

    def summary(self, trial: TrialName) -> TrialSummary:
        return summarize(trial.name, trial.variant, self.records(trial.name), trial.problem, trial.repeat)

    def summaries(self) -> list[TrialSummary]:
        return [self.summary(trial) for trial in self.manifest.trials]
