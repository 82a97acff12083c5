"""A challenge from start to end: the clean run, the empty workspace, the mutants."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from harness.challenge.baseline import clean_run, control_run, setup_reads_sources
from harness.challenge.hunt import Attempt, Hunt
from harness.challenge.mutants import sample
from harness.challenge.results import Challenge, GateCatches, MutantResult, describe
from harness.challenge.rig import Crew, Workshop
from harness.challenge.schedule import Batch
from harness.challenge.sources import Selection, SourceFile, read_sources
from harness.challenge.vacuous import vacuous_gates
from harness.plans.model import Phase
from harness.system.text import count
from harness.system.threads import Stop, cores
from harness.verify.verifier import shares_network

_MUTANTS_A_JOB = 8  # fewer do not pay for another checkout and its clean run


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
    workshop: Workshop, phases: Sequence[Phase], options: Options, progress: Progress, stop: Stop
) -> Challenge:
    started = time.monotonic()
    progress.begin("clean run")
    files, warnings = read_sources(workshop.source, options.selection)
    drawn = sample(files, options.max_mutants, options.seed)
    with crew_for(workshop, len(drawn.mutants), options.jobs, stop) as crew:
        batches = clean_run(crew, phases, stop)
        progress.begin("empty workspace")
        vacuous = vacuous_gates(workshop, batches, stop)
        progress.begin("control run")
        hunt = prepare(workshop, crew, batches, files if drawn.mutants else [], stop, full=options.full)
        if options.partial and drawn.mutants and (loaded := hunt.loaded(files, stop)) != files:
            unused = [file.path for file in files if file not in loaded]
            warnings.append(f"left out, as no check of these phases loads them: {', '.join(unused)}")
            drawn = sample(loaded, options.max_mutants, options.seed)
        progress.begin("mutants", len(drawn.mutants))
        attempts = hunt.attempt_all(
            drawn.mutants, stop, lambda attempt: progress.advance(survived=attempt.fate == "survived")
        )
        progress.begin("gates without a catch", sum(attempt.fate == "caught" for attempt in attempts))
        hunt.acquit(attempts, stop, progress.advance)
    results = describe(attempts, hunt.probes, options.prefix)
    return Challenge(
        commit=workshop.source.commit,
        sandbox=workshop.sandbox.name,
        gates=tuple(_gates(phases, vacuous, results)),
        results=results,
        full=options.full,
        candidates=drawn.candidates,
        seed=options.seed,
        jobs=len(crew.rigs),
        seconds=round(time.monotonic() - started, 3),
        warnings=(*warnings, *_warnings(hunt, attempts)),
    )


@contextmanager
def crew_for(workshop: Workshop, mutants: int, jobs: int | None, stop: Stop) -> Iterator[Crew]:
    alone = shares_network(workshop.settings, workshop.sandbox)
    with workshop.crew(1 if alone else min(jobs or cores(), 1 + mutants // _MUTANTS_A_JOB), stop) as crew:
        yield crew


def prepare(
    workshop: Workshop,
    crew: Crew,
    batches: Sequence[Batch],
    files: Sequence[SourceFile],
    stop: Stop,
    *,
    full: bool,
) -> Hunt:
    """A hunt that counts only what a fault causes, and whose faults reach the checks."""
    if not files:
        return Hunt(workshop, crew, batches, rebuild=False)
    batches = control_run(crew, batches, files, stop)
    return Hunt(workshop, crew, batches, setup_reads_sources(workshop, batches, files, stop), full)


def _gates(
    phases: Sequence[Phase], vacuous: set[str], results: Sequence[MutantResult]
) -> Iterator[GateCatches]:
    for phase in phases:
        checked = phase.checked_gates
        for gate in phase.gates:
            name = f"{phase.name}/{gate.id}"
            caught = tuple(result.id for result in results if name in result.gates)
            yield GateCatches(name, gate.title, gate.id in checked, name in vacuous, caught)


def _warnings(hunt: Hunt, attempts: Sequence[Attempt]) -> Iterator[str]:
    workshop = hunt.workshop
    yield from hunt.crew.rigs[0].checkout.warnings
    if not attempts:
        yield "no mutant was run, so there is no score; only Python and JavaScript outside tests are mutated"
        return
    for probe in (probe for batch in hunt.batches for probe in batch.probes if not probe.trusted):
        yield f"{probe.place}: this check fails when only a comment is added, so its catches do not count"
    if hunt.rebuild:
        yield "`setup` builds or installs the code, so it ran again for each mutant, which is slow"
    if not workshop.sandbox.active:
        yield "without a sandbox the mutants ran unconfined, and one at a time, as their ports could collide"
    elif workshop.settings.network:
        yield "with `network: true` the mutants ran one at a time, as their ports could collide"
    if undecided := sum(attempt.fate == "undecided" for attempt in attempts):
        yield (
            f"the score leaves out {count(undecided, 'mutant')} on which `setup` failed, "
            "or a check timed out while the machine was too busy to tell why"
        )
