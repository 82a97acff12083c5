"""Runs without a fault: what each check costs, which can change places, and which can be believed."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.change.mutants.faults import SourceFile
from harness.change.mutants.runner import MutantRunner, RunnerPool, Target, changing
from harness.change.mutants.schedule import Batch, Probe, catchers, runs_own_tests
from harness.change.mutants.watch import Resources
from harness.checks.model import Check
from harness.environment.snapshot import Signature
from harness.errors import HarnessError
from harness.system.git.edits import Edits, File
from harness.system.text import one_line
from harness.system.threads import Stop, side_by_side

_CACHE = re.compile(r"/(__pycache__|\.\w+_cache|\.cache|\.hypothesis|\.npm|node-compile-cache)(/|$)")


class CleanRunFailed(HarnessError):
    """A check that fails already would seem to catch every mutant."""


class CheckList(NamedTuple):
    """Checks that run in order in one shell, as those of a plan's phase do."""

    name: str
    path: str  # of the file that holds them
    checks: Sequence[Check]


class _Reading(NamedTuple):
    usage: Resources
    prepares: bool  # it changed the shell or the files


def clean_run(pool: RunnerPool, phases: Sequence[CheckList], stop: Stop) -> list[Batch]:
    """A batch for each phase. Every runner runs them at once, so the times are those of a loaded machine."""
    runs = side_by_side(
        lambda runner, halt: _measure(runner, phases, halt), pool.runners, len(pool.runners), stop
    )
    protected = pool.runners[0].view.settings.protected
    batches = []
    for phase, *readings in zip(phases, *runs, strict=True):
        probes, prepared = [], 0
        for check, *seen in zip(phase.checks, *readings, strict=True):
            usage = Resources(*map(max, zip(*(reading.usage for reading in seen), strict=True)))
            gates = {f"{phase.name}/{gate}" for gate in check.gates}
            probes.append(
                Probe(check, f"{phase.path}:{check.line}", gates, usage, runs_own_tests(check, protected))
            )
            if any(reading.prepares for reading in seen):
                prepared = len(probes)
        batches.append(Batch(probes[:prepared], probes[prepared:]))
    return batches


def control_run(
    pool: RunnerPool, batches: Sequence[Batch], files: Sequence[SourceFile], stop: Stop
) -> list[Batch]:
    """Treat a harmless change as a mutant is treated, with the checks backwards. Nothing may catch it."""
    commented: Edits = {file.path: File(_commented(file)) for file in files}

    def control(runner: MutantRunner, batch: Batch, halt: Stop) -> Batch:
        def troubled(trial: Batch) -> list[Probe]:
            reactions = runner.run(commented, [trial], halt, full=True)
            return [probe for probe, reaction in reactions.items() if reaction != "held"]

        backwards = troubled(Batch(batch.ordered, batch.free[::-1]))
        if not backwards:
            return batch
        forwards = troubled(Batch(batch.probes))
        for probe in forwards:
            probe.trusted = False
        if set(backwards) == set(forwards):
            return batch
        return Batch(batch.probes)  # the order matters, so it is kept

    return _merged(pool.map(control, batches, stop))


def setup_reads_sources(
    target: Target, batches: Sequence[Batch], files: Sequence[SourceFile], stop: Stop
) -> bool:
    """Whether `setup` builds or installs a copy of the code, which a later change would never reach."""
    if not target.environment.settings.setup:
        return False
    originals: Edits = {file.path: File(file.content) for file in files}
    with target.runner(stop, changing({file.path: File(file.language.poison) for file in files})) as runner:
        return bool(runner.view.broken or catchers(runner.run(originals, batches, stop, full=False)))


def _measure(runner: MutantRunner, phases: Sequence[CheckList], stop: Stop) -> list[list[_Reading]]:
    if broken := runner.view.broken:
        raise CleanRunFailed(f"the workspace cannot be challenged: {broken[0]}")
    readings: list[list[_Reading]] = []
    for phase in phases:
        readings.append([])
        with runner.shell({}, stop) as shell:
            before = runner.snapshot.scan()
            for check in phase.checks:
                call = runner.checkout.call(check)
                outcome, usage = shell.measure(call.command)
                result = runner.checkout.examine(call, outcome).result
                if result.verdict == "FAIL":
                    raise CleanRunFailed(
                        f"{phase.path}:{check.line}: `{one_line(check.command, 80)}` fails on the "
                        f"clean workspace ({result.reason}). Make `harness verify` pass first"
                    )
                after = runner.snapshot.scan()
                readings[-1].append(_Reading(usage, check.stateful or _differ(before, after)))
                before = after
        if not any(reading.prepares for reading in readings[-1]):  # or else a check may have changed a source
            runner.keep_bytecode()
    return readings


def _differ(before: dict[str, Signature], after: dict[str, Signature]) -> bool:
    """In more than caches. Under an overlay, the folders that lead to a new cache appear with it."""
    changed = {name for name, _ in before.items() ^ after.items()}
    caches = {name for name in changed if _CACHE.search(name)}
    return bool(changed - caches - {str(folder) for name in caches for folder in Path(name).parents})


def _commented(file: SourceFile) -> bytes:
    """At the top, where formatters have no rules on blank lines; but a `#!` line or a BOM stays first."""
    end = b"\r\n" if b"\r\n" in file.content else b"\n"
    top = re.match(rb"(\xef\xbb\xbf)?(#!.*\n)?", file.content)
    cut = top.end() if top else 0
    return file.content[:cut] + file.language.comment + end + file.content[cut:]


def _merged(batches: Sequence[Batch]) -> list[Batch]:
    """Phases that prepare nothing share one shell, and a check that several of them have runs once."""
    shared: dict[object, Probe] = {}
    for probe in (probe for batch in batches if not batch.ordered for probe in batch.free):
        first = shared.setdefault((probe.check.command, probe.check.expect, probe.check.timeout), probe)
        first.gates |= probe.gates
        first.trusted &= probe.trusted
    return [Batch(free=list(shared.values())), *(batch for batch in batches if batch.ordered)]
