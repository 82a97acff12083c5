"""Gates that pass on an empty workspace."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from harness.challenge.runner import Target
from harness.challenge.schedule import Batch, Probe
from harness.system.files import clear_way, remove
from harness.system.git import Git
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop


def vacuous_gates(target: Target, batches: Sequence[Batch], stop: Stop) -> set[str]:
    """Those whose checks all hold there, unless every one of them is marked as meant to."""

    def empty(dirs: SandboxDirs) -> None:
        for path in target.source.tree:
            remove(file := dirs.work / path)
            with suppress(OSError):
                os.removedirs(file.parent)  # up to the first folder with something else in it
        git = Git.create(clear_way(dirs.work, ".git"), dirs.work)  # checks may call git
        git.set_branch("main", git.commit(git("write-tree"), "Nothing"))

    # What can be set up without the files is, and what cannot must not keep the checks from running.
    lines = tuple(f"{{ {line}\n}} || true" for line in target.environment.settings.setup)
    settings = msgspec.structs.replace(target.environment.settings, setup=lines)
    environment = replace(target.environment, settings=settings, workspace=None)
    with Target(target.source, environment).runner(stop, empty) as runner:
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
