"""Cold verification of whole phases."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.config import Settings
from harness.plans.model import Check, Note, Phase
from harness.system.sandbox import Sandbox
from harness.system.sources import Source
from harness.system.threads import Stop, cores, side_by_side
from harness.verify.check_runner import Checkout, cold_checkout
from harness.verify.results import CheckOrigin, CheckResult, PhaseResult
from harness.verify.verdicts import decide

_NO_CONNECTION = (
    "Network is unreachable|Temporary failure in name resolution|Name or service not known"
    "|Could not resolve host|Failed to connect|Couldn't connect|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
    "|ECONNREFUSED|Connection refused"
)
_SHARED_NETWORK = threading.Lock()


def shares_network(settings: Settings, sandbox: Sandbox) -> bool:
    return settings.network or not sandbox.active


def network_turn(settings: Settings, sandbox: Sandbox) -> AbstractContextManager[object]:
    """Checks that share the machine's network take turns, as their ports would collide."""
    return _SHARED_NETWORK if shares_network(settings, sandbox) else nullcontext()


class AgentChecks(NamedTuple):
    """Checks that an agent wrote: the Builder's claims, or the Adversary's reproducers."""

    origin: CheckOrigin
    path: str
    checks: Sequence[Check]
    notes: Sequence[Note] = ()


class Task(NamedTuple):
    phase: Phase
    testimony: Sequence[AgentChecks] = ()


@dataclass(frozen=True)
class Verifier:
    settings: Settings
    sandbox: Sandbox
    workspace: Path | None = None  # the user's own tree
    overlay: Path | None = None
    jobs: int | None = None
    progress: Callable[[str, CheckResult], None] = lambda phase, result: None

    def verify(self, source: Source, tasks: Sequence[Task], stop: Stop | None = None) -> list[PhaseResult]:
        """Each phase in a checkout of its own, side by side."""
        jobs = 1 if self._shares_network else self.jobs or cores()
        return side_by_side(lambda task, halt: self._phase(source, task, halt), tasks, jobs, stop)

    def hear(self, source: Source, phase: str, testimony: AgentChecks, stop: Stop) -> list[CheckResult]:
        """Run an agent's checks in a checkout of their own, where they cannot help a plan's check to pass."""
        results = [
            CheckResult(
                "", (), "readable checks", "FAIL", note.message, testimony.path, note.line, testimony.origin
            )
            for note in testimony.notes
            if note.level == "error"
        ]
        if results or not testimony.checks:
            return results
        with self._checkout(source, stop) as checkout:
            return self._told(phase, checkout.run(testimony.checks, testimony.path, stop, testimony.origin))

    @property
    def _shares_network(self) -> bool:
        return shares_network(self.settings, self.sandbox)

    @contextmanager
    def _checkout(self, source: Source, stop: Stop) -> Iterator[Checkout]:
        with network_turn(self.settings, self.sandbox):
            stop.check()
            with cold_checkout(
                source, self.settings, self.sandbox, stop, overlay=self.overlay, workspace=self.workspace
            ) as checkout:
                yield checkout

    def _phase(self, source: Source, task: Task, stop: Stop) -> PhaseResult:
        started, phase = time.monotonic(), task.phase
        with self._checkout(source, stop) as checkout:
            # A server that one shell starts cannot be reached from another's sandbox.
            serves = any(
                check.stateful and re.search(r"(?<![&>])&(?![&>])", check.command) for check in phase.checks
            )
            if phase.parallel and not serves and not checkout.broken:
                results = self._in_parallel(checkout, phase, stop)
            else:
                results = self._told(phase.name, checkout.run(phase.checks, phase.path, stop))
        for testimony in task.testimony:
            results += self.hear(source, phase.name, testimony, stop)
        warnings = [
            f"{phase.path}:{note.line}: {note.message}" for note in phase.notes if note.level == "warning"
        ]
        warnings += checkout.warnings
        failed = (result.stdout + result.stderr for result in results if result.verdict == "FAIL")
        if not self._shares_network and any(re.search(_NO_CONNECTION, text) for text in failed):
            warnings.append(
                "a check could not connect; if it needs the network, set `network: true` in harness.yaml"
            )
        return decide(phase, results, warnings, round(time.monotonic() - started, 3))

    def _told(self, phase: str, results: Iterator[CheckResult]) -> list[CheckResult]:
        found = []
        for result in results:
            self.progress(phase, result)
            found.append(result)
        return found

    def _in_parallel(self, checkout: Checkout, phase: Phase, stop: Stop) -> list[CheckResult]:
        """Every shell runs the lines that change it; each other check goes to the first that is free."""
        results: dict[int, CheckResult] = {}
        owners: dict[int, int] = {}

        def work(worker: int, halt: Stop) -> None:
            with checkout.shell(halt) as shell:
                for index, check in enumerate(phase.checks):
                    mine = owners.setdefault(index, worker) == worker
                    if mine or check.stateful:
                        result = checkout.judge(check, shell.run(checkout.command(check)), phase.path)
                        if results.setdefault(index, result) is not result and result.verdict == "FAIL":
                            results[index] = result
                        if mine:
                            self.progress(phase.name, result)

        jobs = self.jobs or cores()
        side_by_side(work, range(jobs), jobs, stop)
        return [results[index] for index in range(len(phase.checks))]
