"""Emptying the caches."""

from typing import NamedTuple

from harness.environment import packages, store
from harness.system.files import cache_root, remove, scratch, size_of


class Cleaned(NamedTuple):
    bytes: int
    in_use: int  # folders that a running harness holds
    unfinished_trials: int


def clean() -> Cleaned:
    """All that can be made again for nothing goes, unless it is in use. Reviews and hook sessions stay."""
    root, entries, trials = cache_root(), store.ENVIRONMENTS.folder(), cache_root() / "trials"
    before = size_of(root)
    with scratch():  # which removes the scratch folders that a kill left
        pass
    in_use = sum(not store.discard(entry) and entry.exists() for entry in entries.iterdir())
    in_use += not packages.empty() and packages.folder().exists()
    for name in (store.RUNS.name, "tests", "overlays-work"):
        remove(root / name)
    for mark in list(trials.glob("*/ended")):
        remove(mark.parent)
    return Cleaned(max(0, before - size_of(root)), in_use, len(list(trials.glob("*"))))
