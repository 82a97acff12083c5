"""A run's folder: what it was started with, and where its problems and trials are."""

import atexit
import os
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.bench.manifest import FORMAT, PROBLEMS_FOLDER, SCRIPTS_FOLDER, Manifest, TrialName
from harness.errors import HarnessError
from harness.problems.model import ProblemFiles
from harness.system.files import scratch, write_atomic
from harness.trial.journal.journal import read_journal
from harness.trial.journal.records import Record, TrialEnded
from harness.trial.journal.summary import Score, TrialSummary, summarize
from harness.trial.spec import TrialSpec

MANIFEST_FILE = "run.json"


class _Version(Struct):
    format: int


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK)


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest
    elsewhere: Path | None = None  # holds its problems and scripts, if its own folder could not take them

    @classmethod
    def open(cls, folder: Path) -> "Run":
        file = folder / MANIFEST_FILE
        if not file.is_file():
            raise HarnessError(f"{folder} is not a run's folder: it has no {MANIFEST_FILE}")
        try:
            data = file.read_bytes()
            found = msgspec.json.decode(data, type=_Version).format
            if found > FORMAT:
                raise HarnessError(f"{file}: written by a newer harness (format {found}); upgrade this one")
            if found < 2:  # later formats have only gained fields
                return cls._upgraded(folder.resolve(), data)
            manifest = msgspec.json.decode(data, type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HarnessError(f"{file} is damaged: {error}") from None
        for trial in manifest.trials:
            if trial.problem not in manifest.problems or trial.variant not in manifest.variants:
                raise HarnessError(f"{file} is damaged: it lacks the problem or variant of {trial.name}")
        return cls(folder.resolve(), manifest)

    @classmethod
    def _upgraded(cls, folder: Path, stored: bytes) -> "Run":
        from harness.bench.upgrade import upgrade

        if is_writable(folder):
            cls(folder, upgrade(stored, folder, folder)).save()
            return cls.open(folder)
        until_exit = ExitStack()
        atexit.register(until_exit.close)
        place = until_exit.enter_context(scratch())
        return cls(folder, upgrade(stored, folder, place), place)

    def save(self) -> "Run":
        encoded = msgspec.json.encode(replace(self.manifest, format=FORMAT))
        write_atomic(self.folder / MANIFEST_FILE, msgspec.json.format(encoded, indent=1))
        return self

    def changed(self, **fields: object) -> "Run":
        """The run with these fields of its manifest replaced, and stored so."""
        return Run(self.folder, replace(self.manifest, **fields)).save()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def scripts(self) -> Path:
        return (self.elsewhere or self.folder) / SCRIPTS_FOLDER

    def files(self, problem: str) -> ProblemFiles:
        return ProblemFiles((self.elsewhere or self.folder) / PROBLEMS_FOLDER / problem)

    def spec(self, trial: TrialName) -> TrialSpec:
        manifest, files = self.manifest, self.files(trial.problem)
        approach = manifest.approach(trial)
        if approach.builder.agent == "reference":
            approach = replace(approach, builder=replace(approach.builder, script=str(files.reference_pack)))
        problem = manifest.problems[trial.problem]
        return TrialSpec(
            problem, files, approach, trial.repeat, manifest.prompts, self.scripts, manifest.beyond
        )

    def trial_folder(self, name: str) -> Path:
        """The one trial of `harness run` lives in the run's own folder."""
        if self.manifest.kind == "run":
            return self.folder
        return self.folder / "trials" / name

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
        scores = []
        for end, following in pairwise(self.records(name)):
            if isinstance(end, TrialEnded) and isinstance(following, TrialEnded) and end.commit:
                scores.append(summarize(name, "", [end]).hidden)
        return scores

    def summaries(self) -> list[TrialSummary]:
        return [self.summary(trial) for trial in self.manifest.trials]
