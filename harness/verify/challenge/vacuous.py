"""Checks and gates that pass on an empty workspace."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

import msgspec

from harness.change.mutants.runner import MutantRunner, Target
from harness.change.mutants.schedule import Batch, Probe
from harness.checks.model import Check
from harness.checks.runner import retried
from harness.environment.environment import Environment
from harness.system.files import clear_way, remove
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop


def hold_on_empty(
    source: Source, environment: Environment, checks: Sequence[Check], stop: Stop
) -> list[bool]:
    """For each check, whether it holds there. They run in order, in one shell."""

    def attempt() -> list[bool]:
        with environment.network_turn(), _emptied(Target(source, environment), stop) as runner:
            return [seen.result.verdict != "FAIL" for seen in runner.checkout.in_order(checks, stop)]

    return retried(attempt)


def vacuous_gates(target: Target, batches: Sequence[Batch], stop: Stop) -> set[str]:
    """Those whose checks all hold there, unless every one of them is marked as meant to."""
    with _emptied(target, stop) as runner:
        reactions = runner.run({}, batches, stop, full=True)
    evidence: dict[str, list[Probe]] = {}
    for probe in (probe for batch in batches for probe in batch.probes if not probe.check.stateful):
        for gate in probe.gates:
            evidence.setdefault(gate, []).append(probe)
    return {
        gate
        for gate, probes in evidence.items()
        if all(reactions.get(probe) == "held" for probe in probes)
        and not all(probe.check.holds_on_empty for probe in probes)
    }


def _emptied(target: Target, stop: Stop) -> AbstractContextManager[MutantRunner]:
    """With the dependencies that `install` brings, and none of the source's files."""

    def empty(dirs: SandboxDirs) -> None:
        for path in target.source.tree:
            remove(file := dirs.work / path)
            with suppress(OSError):
                os.removedirs(file.parent)  # up to the first folder with something else in it
        git = Git.create(clear_way(dirs.work, ".git"), dirs.work)  # checks may call git
        git.set_branch("main", git.commit(git("write-tree"), "Nothing"))

    # What can be set up without the files is, and what cannot must not keep the checks from running.
    settings = target.environment.settings
    lines = tuple(f"{{ {line}\n}} || true" for line in settings.setup)
    settings = msgspec.structs.replace(settings, setup=lines)
    environment = replace(target.environment, settings=settings, workspace=None)
    return Target(target.source, environment).runner(stop, empty)
