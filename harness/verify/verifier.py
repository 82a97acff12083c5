"""Cold verification of whole phases."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.system.sources import Source
from harness.system.threads import Stop, cores, side_by_side
from harness.verify.agent_checks import AgentChecks
from harness.verify.check_runner import CheckRunner
from harness.verify.results import CheckResult, PhaseResult
from harness.verify.verdicts import decide

_NO_CONNECTION = (
    "Network is unreachable|Temporary failure in name resolution|Name or service not known"
    "|Could not resolve host|Failed to connect|Couldn't connect|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
    "|ECONNREFUSED|Connection refused"
)


class Task(NamedTuple):
    phase: Phase
    agent_checks: Sequence[AgentChecks] = ()


class Base(NamedTuple):
    """Where the work started. Its tests are guarded."""

    source: Source
    may_change: Sequence[str] = ()  # of all the project's phases, as they all judge the same files
    warn_only: bool = False


@dataclass(frozen=True)
class Verifier:
    environment: Environment
    overlay: Path | None = None
    jobs: int | None = None
    progress: Callable[[str, CheckResult], None] = lambda phase, result: None
    base: Base | None = None
    watch: bool = True  # ask test runners for a result for each test; runs of format 1 did not

    def at_start(self, phases: Sequence[Phase], stop: Stop | None = None) -> list[PhaseResult]:
        """What the plans' checks give on the base."""
        assert self.base
        return self.verify(self.base.source, [Task(phase) for phase in phases], stop)

    def verify(self, source: Source, tasks: Sequence[Task], stop: Stop | None = None) -> list[PhaseResult]:
        """Each phase in a checkout of its own, side by side."""
        jobs = 1 if self.environment.shares_network else self.jobs or cores()
        return side_by_side(lambda task, halt: self._phase(source, task, halt), tasks, jobs, stop)

    def run_agent_checks(
        self, source: Source, phase: str, written: AgentChecks, stop: Stop
    ) -> list[CheckResult]:
        """Run an agent's checks in a checkout of their own, where they cannot help a plan's check to pass."""
        results = [
            CheckResult(
                "", (), "readable checks", "FAIL", note.message, written.path, note.line, written.origin
            )
            for note in written.notes
            if note.level == "error"
        ]
        if results or not written.checks:
            return results
        with self._runner(source, stop) as runner:
            return self._told(phase, runner.run(written.checks, written.path, stop, written.origin))

    @contextmanager
    def _runner(self, source: Source, stop: Stop) -> Iterator[CheckRunner]:
        with self.environment.network_turn():
            stop.check()
            with self.environment.open(source, stop, overlay=self.overlay) as view:
                yield CheckRunner(view)

    def _phase(self, source: Source, task: Task, stop: Stop) -> PhaseResult:
        started, phase = time.monotonic(), task.phase
        with self._runner(source, stop) as runner:
            # A server that one shell starts cannot be reached from another's sandbox.
            serves = any(
                check.stateful and re.search(r"(?<![&>])&(?![&>])", check.command) for check in phase.checks
            )
            if phase.parallel and not serves and not runner.view.broken:
                results = self._in_parallel(runner, phase, stop)
            else:
                results = self._told(phase.name, runner.run(phase.checks, phase.path, stop))
        for written in task.agent_checks:
            results += self.run_agent_checks(source, phase.name, written, stop)
        warnings = [
            f"{phase.path}:{note.line}: {note.message}" for note in phase.notes if note.level == "warning"
        ]
        warnings += runner.view.warnings
        failed = (result.stdout + result.stderr for result in results if result.verdict == "FAIL")
        if not self.environment.shares_network and any(re.search(_NO_CONNECTION, text) for text in failed):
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

    def _in_parallel(self, runner: CheckRunner, phase: Phase, stop: Stop) -> list[CheckResult]:
        """Every shell runs the lines that change it; each other check goes to the first that is free."""
        results: dict[int, CheckResult] = {}
        owners: dict[int, int] = {}

        def work(worker: int, halt: Stop) -> None:
            with runner.view.shell(halt) as shell:
                for index, check in enumerate(phase.checks):
                    mine = owners.setdefault(index, worker) == worker
                    if mine or check.stateful:
                        result = runner.judge(check, shell.run(runner.command(check)), phase.path)
                        if results.setdefault(index, result) is not result and result.verdict == "FAIL":
                            results[index] = result
                        if mine:
                            self.progress(phase.name, result)

        jobs = self.jobs or cores()
        side_by_side(work, range(jobs), jobs, stop)
        return [results[index] for index in range(len(phase.checks))]
