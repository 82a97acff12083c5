"""Bringing a stored run up to today's format. Nothing else knows that there were earlier ones.

A run of format 1 has one problem, in the folder `problem/`, and keeps its variants and prompts inside it.
"""

import shutil
from pathlib import Path, PurePath
from typing import Any

import msgspec
from msgspec.structs import replace

from harness.bench.manifest import FORMAT, PROBLEMS_FOLDER, SCRIPTS_FOLDER, Manifest
from harness.problems.freeze import digest
from harness.problems.model import ProblemFiles
from harness.system.files import write_atomic
from harness.system.packed import pack, read_files


def upgrade(stored: bytes, folder: Path, into: Path) -> Manifest:
    """Today's manifest for the run in `folder`. The files that belong to it are written below `into`.

    The old files stay, as the trials' repositories may borrow from them. So this can be done again if
    it is cut short before the new manifest has been stored.
    """
    manifest = _manifest(stored)
    ((name, problem),) = manifest.problems.items()
    old, files = folder / "problem", ProblemFiles(into / PROBLEMS_FOLDER / name)
    _copy(old / files.start.name, files.start)
    _copy(old / SCRIPTS_FOLDER, into / SCRIPTS_FOLDER)
    regraded = old / files.hidden_pack.name
    if regraded.exists():
        write_atomic(files.hidden_pack, regraded.read_bytes())
    else:
        write_atomic(files.hidden_pack, pack(read_files(old / "hidden-files")))
    return replace(manifest, problems={name: replace(problem, digest=digest(problem, files))})


def _manifest(data: bytes) -> Manifest:
    """Its trials keep the settings that they had: no guard of the tests, and no end when they are stuck."""
    stored = msgspec.json.decode(data, type=dict[str, Any])
    try:
        problem, project = stored.pop("problem"), stored["origin"]["project"]
        name, variants = PurePath(project).name or "project", problem.pop("variants")
        problem["folder"], problem["settings"]["tests"] = project, "off"
        for holder in (problem["settings"], *variants.values()):
            holder["limits"]["unchanged_rounds"] = None
        for trial in stored["trials"]:
            trial.update(problem=name, repeat=int(trial["name"].rpartition("-")[2]))
        stored.update(
            format=FORMAT,
            settings=problem["settings"],
            problems={name: problem},
            variants=variants,
            prompts=problem.pop("prompts"),
        )
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise msgspec.ValidationError(f"a field is missing or of the wrong kind: {error}") from None
    return msgspec.convert(stored, Manifest)


def _copy(source: Path, target: Path) -> None:
    """Without the modes, which may be those of a folder that cannot be written."""
    for path in (source, *source.rglob("*")):
        copy = target / path.relative_to(source)
        if path.is_dir():
            copy.mkdir(parents=True, exist_ok=True)
        elif path.exists():
            shutil.copyfile(path, copy)
