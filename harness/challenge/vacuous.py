"""Gates that pass on an empty workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from harness.challenge.runner import Target
from harness.challenge.schedule import Batch, Probe
from harness.system.git import Git
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop


@dataclass(frozen=True)
class _Nothing:
    commit: str | None

    @property
    def links(self) -> list[str]:
        return []

    def lay_out(self, dirs: SandboxDirs) -> None:
        if self.commit:  # checks may call git, as they can in the real checkout
            git = Git.create(dirs.work / ".git", dirs.work)
            git.set_branch("main", git.commit(git("write-tree"), "Nothing"))


def vacuous_gates(target: Target, batches: Sequence[Batch], stop: Stop) -> set[str]:
    """Those whose checks all hold there, unless every one of them is marked as meant to."""
    # What can be set up without the files is, and what cannot must not keep the checks from running.
    lines = tuple(f"{{ {line}\n}} || true" for line in target.environment.settings.setup)
    settings = msgspec.structs.replace(target.environment.settings, setup=lines)
    empty = Target(
        _Nothing(target.source.commit), replace(target.environment, settings=settings, workspace=None)
    )
    with empty.runner(stop) as runner:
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
