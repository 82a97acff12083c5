"""Published patches for SWE-bench's instances: reading their files, and applying one."""

import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from harness.errors import HarnessError
from harness.problems.rows import Row, read_rows
from harness.system.files import scratch
from harness.system.git import checkout
from harness.system.git.edits import Edits
from harness.system.git.patches import edits_of
from harness.system.git.plumbing import GitError
from harness.system.git.sources import Source
from harness.system.sandbox import Sandbox, SandboxDirs
from harness.system.shell import Command, Shell
from harness.system.text import count, one_line
from harness.system.threads import Stop

MODEL, PATCH = "model_name_or_path", "model_patch"
_WITH_FUZZ = (
    'patch --batch --forward --fuzz=5 -p1 --no-backup-if-mismatch -i "$TMPDIR/given"'
    ' && git add -A -f && git diff --cached --binary --no-renames > "$TMPDIR/applied"'
)
_PATCH_SECONDS = 120


class Prediction(Struct, frozen=True, omit_defaults=True):
    patch: str = ""
    fault: str = ""  # why there is no patch


NO_PATCH = Prediction(fault="there is no patch for it")


@dataclass
class Predictions:
    by_model: dict[str, dict[str, Prediction]] = field(default_factory=dict)  # and then by instance
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, files: Sequence[Path], instances: Collection[str]) -> "Predictions":
        """`instances` are those of the suite."""
        found = cls()
        for file in files:
            rows = read_rows(file)
            others = {row.id for row in rows if row.id}.difference(instances)
            if not any(row.id in instances for row in rows):
                raise HarnessError(f"{file}: it has no prediction for any of these problems")
            if others:
                found.warnings.append(f"{file}: not in this run: {count(len(others), 'instance')}")
            usual = _usual_model(rows) or file.stem
            for row in rows:
                found._add(row, _model(row) or usual, is_wanted=row.id in instances)
        return found

    def of(self, instance: str) -> dict[str, Prediction]:
        """By model."""
        return {model: known[instance] for model, known in self.by_model.items() if instance in known}

    def _add(self, row: Row, model: str, *, is_wanted: bool) -> None:
        prediction = _prediction(row)
        if prediction.fault:
            self.warnings.append(f"{row.id or 'a prediction'}: {prediction.fault}")
        if not is_wanted:
            return
        known = self.by_model.setdefault(model, {})
        if known.get(row.id, prediction) != prediction:
            self.warnings.append(f"{row.id}: {model} has two predictions, and the later counts: {row.where}")
        known[row.id] = prediction


def _model(row: Row) -> str:
    name = row.fields.get(MODEL)
    return name.strip() if isinstance(name, str) else ""


def _usual_model(rows: Sequence[Row]) -> str:
    """For a row that names none: that of the others, if they agree."""
    names = set(filter(None, map(_model, rows)))
    return names.pop() if len(names) == 1 else ""


def _prediction(row: Row) -> Prediction:
    patch, fault = row.fields.get(PATCH), row.fault
    if not fault and (PATCH not in row.fields or not isinstance(patch, str | None)):
        fault = f"it has no text as its {PATCH}"
    if fault:
        return Prediction(fault=f"its row is malformed: {row.where}: {fault}")
    return Prediction((patch or "").encode(errors="replace").decode())


class Application(NamedTuple):
    edits: Edits | None  # None if there is nothing to grade
    remark: str = ""


def apply(prediction: Prediction, start: Source, sandbox: Sandbox, stop: Stop) -> Application:
    """As the official grader does: with `git apply`, then with a three-way merge, and then with `patch`."""
    if not prediction.patch.strip():
        return Application(None, prediction.fault or "its patch is empty")
    patch = prediction.patch.encode()
    try:
        return Application(edits_of(start, patch))
    except GitError as error:
        refusal = one_line(str(error).removeprefix("git: "), 300)
    with suppress(GitError):
        return Application(edits_of(start, patch, "--3way"), "its patch applies only by a three-way merge")
    with suppress(GitError):
        if applied := _with_fuzz(start, patch, sandbox, stop):
            return Application(edits_of(start, applied), f"its patch applies only with `patch`: {refusal}")
    return Application(None, f"its patch does not apply: {refusal}")


def _with_fuzz(start: Source, patch: bytes, sandbox: Sandbox, stop: Stop) -> bytes:
    """What `patch` makes of it, as git would write that. It is empty if `patch` fails too."""
    if not shutil.which("patch"):
        raise HarnessError("git cannot apply this patch, and `patch` is not on PATH. Install it, and resume")
    with scratch() as place:
        dirs = SandboxDirs(place, sandbox)
        checkout.lay_out(start, dirs)
        (dirs.tmp / "given").write_bytes(patch.removesuffix(b"\n") + b"\n")
        with Shell(dirs, dirs.environment(), stop) as shell:
            if shell.run(Command(_WITH_FUZZ, _PATCH_SECONDS)).status != 0:
                return b""
        return (dirs.tmp / "applied").read_bytes()
