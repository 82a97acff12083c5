"""Mutants: one small fault each, and a seeded sample of them."""

import hashlib
import random
from collections.abc import Sequence
from typing import NamedTuple

from harness.change.mutants.source_files import SourceFile
from harness.syntax.mutations.base import Edit


class Mutant(NamedTuple):
    file: SourceFile
    edit: Edit

    @property
    def content(self) -> bytes:
        old = self.file.content
        return old[: self.edit.start] + self.edit.text.encode() + old[self.edit.end :]

    @property
    def line(self) -> int:
        return self.file.content.count(b"\n", 0, self.edit.start) + 1

    @property
    def changes(self) -> dict[str, bytes]:
        return {self.file.path: self.content}


class Sample(NamedTuple):
    mutants: list[Mutant]  # in random order, so that the first few are a sample too
    candidates: int | None  # how many edits it was drawn from; None when it holds every mutant


def sample(files: Sequence[SourceFile], limit: int, seed: int) -> Sample:
    """Up to `limit` different mutants that compile. Only those that are drawn pay for compiling."""
    candidates = [
        Mutant(file, edit) for file in files for edit in sorted(set(file.language.edits(file.content)))
    ]
    random.Random(seed).shuffle(candidates)
    seen = {(file.path, hashlib.sha256(file.content).digest()) for file in files}
    chosen: list[Mutant] = []
    for mutant in candidates:
        content = mutant.content
        key = mutant.file.path, hashlib.sha256(content).digest()
        if key in seen or not mutant.file.language.compiles(content):
            continue
        if len(chosen) == limit:
            return Sample(chosen, len(candidates))
        seen.add(key)
        chosen.append(mutant)
    return Sample(chosen, None)
