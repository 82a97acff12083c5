"""Survivors as leads for the Adversary: faults that the checks are known not to see."""

from collections.abc import Sequence
from dataclasses import replace

from harness.change.mutants.baseline import CleanRunFailed, clean_run
from harness.change.mutants.faults import Mutant, Selection, SourceFile, read_sources, sample
from harness.change.mutants.runner import Target
from harness.change.mutants.search import prepare
from harness.checks.runner import retried
from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.verify.challenge.challenger import check_lists

_LEADS = 10
_SAMPLE = 150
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
    with target.pool_for(_SAMPLE, None, stop) as pool:
        try:
            search = prepare(target, pool, clean_run(pool, check_lists(phases), stop), files, stop)
        except CleanRunFailed:
            return []
        mutants = sample(search.loaded(files, stop), _SAMPLE, seed=0).mutants

        def is_on_a_new_line(mutant: Mutant) -> bool:
            return len(found) < _LEADS and (mutant.file.path, mutant.line) not in found

        for attempt in search.attempt_in_turns(mutants, is_on_a_new_line, _SECONDS, stop):
            if attempt.fate == "survived" and is_on_a_new_line(attempt.mutant):
                found[attempt.mutant.file.path, attempt.mutant.line] = attempt.mutant
    return [found[place].diff() for place in sorted(found)]
