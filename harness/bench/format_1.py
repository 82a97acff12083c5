"""Runs of format 1, which have one problem and keep their variants and prompts inside it."""

from pathlib import PurePath
from typing import Any

import msgspec

from harness.bench.manifest import Manifest


def decode(data: bytes) -> Manifest:
    """Its trials keep the rules that they started under: no guard of the tests, and no end when stuck."""
    stored = msgspec.json.decode(data, type=dict[str, Any])
    try:
        problem, project = stored.pop("problem"), stored["origin"]["project"]
        name, variants = PurePath(project).name, problem.pop("variants")
        problem["folder"], problem["settings"]["tests"] = project, "off"
        for holder in (problem["settings"], *variants.values()):
            holder["limits"]["unchanged_rounds"] = None
        for trial in stored["trials"]:
            trial.update(problem=name, repeat=int(trial["name"].rpartition("-")[2]))
        stored.update(
            settings=problem["settings"],
            problems={name: problem},
            variants=variants,
            prompts=problem.pop("prompts"),
        )
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise msgspec.ValidationError(f"a field is missing or of the wrong kind: {error}") from None
    return msgspec.convert(stored, Manifest)


def encode(manifest: Manifest) -> bytes:
    """For a run that has gained repeats or new hidden checks, and is still of format 1."""
    stored = msgspec.to_builtins(manifest)
    del stored["settings"]
    (problem,) = stored.pop("problems").values()
    stored["problem"] = problem | {"variants": stored.pop("variants"), "prompts": stored.pop("prompts")}
    return msgspec.json.encode(stored)
