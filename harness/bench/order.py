"""The trials of a run: their names, and the order in which they start."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

from harness.bench.manifest import TrialName
from harness.errors import HarnessError

MAX_TRIALS = 1_000_000


def interleaved(problems: Sequence[str], variants: Sequence[str], repeats: int) -> tuple[TrialName, ...]:
    """Every variant on a problem, and every problem before any repeat.

    So a slow hour or a new model version hits all variants alike, and a run that stops early is balanced.
    """
    if (total := len(problems) * len(variants) * repeats) > MAX_TRIALS:
        raise HarnessError(f"that would be {total:,} trials, and a run holds at most {MAX_TRIALS:,}")
    pairs = list(product(problems, variants))
    names = [f"{_stem(problem)}--{_stem(variant)}" for problem, variant in pairs]
    if len(problems) == 1:
        names = [_stem(variant) for variant in variants]
    stems = _distinct(names)
    return tuple(
        TrialName(f"{stem}-{repeat}", variant, problem, repeat)
        for repeat in range(1, repeats + 1)
        for stem, (problem, variant) in zip(stems, pairs, strict=True)
    )


def _stem(name: str) -> str:
    return re.sub(r"[^\w.+-]", "_", name).strip(".").encode()[:80].decode(errors="ignore") or "variant"


def _distinct(stems: Iterable[str]) -> list[str]:
    """Also where the file system takes no notice of letter case."""
    found: dict[str, str] = {}
    for stem in stems:
        while stem.lower() in found:
            stem += "_"
        found[stem.lower()] = stem
    return list(found.values())
