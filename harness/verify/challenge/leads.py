"""Survivors as leads for the Adversary: faults that the checks are known not to see."""

import time
from collections.abc import Sequence
from dataclasses import replace

from harness.change.mutants.baseline import CleanRunFailed, clean_run
from harness.change.mutants.diffs import unified
from harness.change.mutants.runner import Target
from harness.change.mutants.sample import Mutant, sample
from harness.change.mutants.source_files import Selection, SourceFile, read_sources
from harness.checks.runner import retried
from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.verify.challenge.challenger import pool_for, prepare

_LEADS = 10
_SAMPLE = 150
_AT_A_TIME = 10
_SECONDS = 120  # no further mutants are started after this


def leads(source: Source, phases: Sequence[Phase], environment: Environment, stop: Stop) -> list[str]:
    """Diffs of survivors, from the checkout's root, one for a line. There are none if the clean run fails."""
    settings = environment.settings
    never = ["plans", settings.plans, settings.hidden or "plans", *settings.protected]
    files, _ = read_sources(source, Selection(exclude=never))
    if not files:
        return []
    target = Target(source, replace(environment, workspace=None))
    return retried(lambda: _survivors(target, phases, files, stop))


def _survivors(target: Target, phases: Sequence[Phase], files: Sequence[SourceFile], stop: Stop) -> list[str]:
    found: dict[tuple[str, int], Mutant] = {}
    with pool_for(target, _SAMPLE, None, stop) as pool:
        try:
            search = prepare(target, pool, clean_run(pool, phases, stop), files, stop, full=False)
        except CleanRunFailed:
            return []
        mutants = sample(search.loaded(files, stop), _SAMPLE, seed=0).mutants
        deadline = time.monotonic() + _SECONDS
        while mutants and len(found) < _LEADS and time.monotonic() < deadline:
            some, mutants = mutants[:_AT_A_TIME], mutants[_AT_A_TIME:]
            for attempt in search.attempt_all(some, stop, lambda attempt: None):
                if attempt.fate == "survived":
                    found.setdefault((attempt.mutant.file.path, attempt.mutant.line), attempt.mutant)
    chosen = [found[place] for place in sorted(list(found)[:_LEADS])]
    return [unified(mutant.file.path, mutant.file.content, mutant.content) for mutant in chosen]
