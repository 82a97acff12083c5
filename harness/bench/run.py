"""A run's folder: what it was started with, and where its problems and trials are."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.bench import format_1
from harness.bench.manifest import FORMAT, Manifest, RunOrigin, TrialName
from harness.errors import HarnessError
from harness.problems.model import ProblemFiles
from harness.system.files import write_atomic
from harness.trial.journal.journal import read_journal
from harness.trial.journal.records import Record, TrialEnded
from harness.trial.journal.summary import Score, TrialSummary, summarize
from harness.trial.spec import TrialSpec

__all__ = ["MANIFEST_FILE", "Manifest", "Run", "RunOrigin", "TrialName"]

MANIFEST_FILE = "run.json"
PROBLEMS_FOLDER = "problems"
SCRIPTS_FOLDER = "scripts"
HISTORY_FOLDER = "history"  # what problems from one repository share


class _Version(Struct):
    format: int


def encode(manifest: Manifest) -> bytes:
    return format_1.encode(manifest) if manifest.format == 1 else msgspec.json.encode(manifest)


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
        manifest, files = self.manifest, self.files(trial.problem)
        approach = manifest.approach(trial)
        if approach.builder.agent == "reference":
            approach = replace(approach, builder=replace(approach.builder, script=str(files.reference_pack)))
        return TrialSpec(
            manifest.problems[trial.problem],
            files,
            approach,
            trial.repeat,
            manifest.prompts,
            self.scripts,
            manifest.format,
        )

    def trial_folder(self, name: str) -> Path:
        """The one trial of `harness run` lives in the run's own folder."""
        return self.folder if self.manifest.kind == "run" else self.folder / "trials" / name

    def journal(self, name: str) -> tuple[list[Record], str | None]:
        """A trial's records, or else what is wrong with them. One among many must not block the others."""
        try:
            return read_journal(self.trial_folder(name)), None
        except HarnessError as error:
            if self.manifest.kind == "run":
                raise
            return [], str(error)

    def records(self, name: str) -> list[Record]:
        return self.journal(name)[0]

    def summary(self, trial: TrialName) -> TrialSummary:
        records, damage = self.journal(trial.name)
        if damage:
            records = [TrialEnded("agent-error", "harness", damage)]
        return summarize(trial.name, trial.variant, records, trial.problem, trial.repeat)

    def earlier_scores(self, name: str) -> list[Score | None]:
        """What the hidden checks gave before each `regrade` that changed it, oldest first."""
        ends = [record if isinstance(record, TrialEnded) else None for record in self.records(name)]
        replaced = [end for end, following in pairwise(ends) if end and end.commit and following]
        return [summarize(name, "", [end]).hidden for end in replaced]

    def summaries(self) -> list[TrialSummary]:
        return [self.summary(trial) for trial in self.manifest.trials]
