"""A challenge from start to end: the clean run, the empty workspace, the mutants."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.change.mutants.baseline import CheckList, clean_run
from harness.change.mutants.faults import GENERATED, Selection, read_sources, sample
from harness.change.mutants.runner import Target
from harness.change.mutants.search import Attempt, MutantSearch, prepare
from harness.checks.runner import retried
from harness.plans.model import Phase
from harness.system.text import count
from harness.system.threads import Stop
from harness.verify.challenge.results import Challenge, GateCatches, MutantResult, describe
from harness.verify.challenge.vacuous import vacuous_gates


@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    max_mutants: int = 500
    seed: int = 0
    jobs: int | None = None
    full: bool = False
    partial: bool = False  # other phases are left out, and so are the files that only they load
    prefix: str = ""  # from the project's root to the workspace, with a last slash


class Progress:
    """Told from several threads. This one shows nothing."""

    def begin(self, stage: str, total: int = 0) -> None:
        pass

    def advance(self, *, survived: bool = False) -> None:
        pass


def challenge(
    target: Target, phases: Sequence[Phase], options: Options, progress: Progress, stop: Stop
) -> Challenge:
    return retried(lambda: _challenge(target, phases, options, progress, stop))


def _challenge(
    target: Target, phases: Sequence[Phase], options: Options, progress: Progress, stop: Stop
) -> Challenge:
    started = time.monotonic()
    progress.begin("clean run")
    files, skipped = read_sources(target.source, options.selection)
    warnings = [f"{path} is not mutated: {reason}" for path, reason in skipped.items()]
    drawn = sample(files, options.max_mutants, options.seed)
    with target.pool_for(len(drawn.mutants), options.jobs, stop) as pool:
        batches = clean_run(pool, check_lists(phases), stop)
        progress.begin("empty workspace")
        vacuous = vacuous_gates(target, batches, stop)
        progress.begin("control run")
        search = prepare(target, pool, batches, files if drawn.mutants else [], stop, full=options.full)
        loaded = files
        if options.partial and drawn.mutants:
            loaded = search.loaded(files, stop)
        if loaded != files:
            unused = [file.path for file in files if file not in loaded]
            warnings.append(f"left out, as no check of these phases loads them: {', '.join(unused)}")
            drawn = sample(loaded, options.max_mutants, options.seed)
        progress.begin("mutants", len(drawn.mutants))
        attempts = search.attempt_all(
            drawn.mutants, stop, lambda attempt: progress.advance(survived=attempt.fate == "survived")
        )
        progress.begin("gates without a catch", sum(attempt.fate == "caught" for attempt in attempts))
        search.try_idle_gates(attempts, stop, progress.advance)
    results = describe(attempts, search.probes, options.prefix)
    return Challenge(
        commit=target.source.commit,
        sandbox=target.environment.sandbox.name,
        gates=tuple(_gates(phases, vacuous, results)),
        results=results,
        full=options.full,
        candidates=drawn.candidates,
        seed=options.seed,
        jobs=len(pool.runners),
        seconds=round(time.monotonic() - started, 3),
        warnings=(*warnings, *_warnings(search, attempts)),
        unreadable=tuple(options.prefix + path for path, reason in skipped.items() if reason != GENERATED),
    )


def check_lists(phases: Sequence[Phase]) -> list[CheckList]:
    return [CheckList(phase.name, str(phase.path), phase.checks) for phase in phases]


def _gates(
    phases: Sequence[Phase], vacuous: set[str], results: Sequence[MutantResult]
) -> Iterator[GateCatches]:
    for phase in phases:
        checked = phase.checked_gates
        for gate in phase.gates:
            name = f"{phase.name}/{gate.id}"
            caught = tuple(result.id for result in results if name in result.gates)
            yield GateCatches(name, gate.title, gate.id in checked, name in vacuous, caught)


def _warnings(search: MutantSearch, attempts: Sequence[Attempt]) -> Iterator[str]:
    target = search.target
    yield from search.pool.runners[0].view.warnings
    if not attempts:
        yield "no mutant was run, so there is no score; only Python, JavaScript and TypeScript are mutated"
        return
    for probe in (probe for batch in search.batches for probe in batch.probes if not probe.trusted):
        yield f"{probe.place}: this check fails when only a comment is added, so its catches do not count"
    if search.rebuild:
        yield "`setup` builds or installs the code, so it ran again for each mutant, which is slow"
    if not target.environment.sandbox.confines:
        yield "without a sandbox the mutants ran unconfined, and one at a time, as their ports could collide"
    elif target.environment.settings.network:
        yield "with `network: true` the mutants ran one at a time, as their ports could collide"
    if undecided := sum(attempt.fate == "undecided" for attempt in attempts):
        yield (
            f"the score leaves out {count(undecided, 'mutant')} on which `setup` failed, "
            "or a check timed out while the machine was too busy to tell why"
        )
