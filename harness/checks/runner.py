"""The one way to run checks on a source. It owns the runners' hooks, the kept results and the retries."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from harness.checks.checkout import Checkout, Observed, Told
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.runners.base import Asked
from harness.checks.watcher import Watcher
from harness.environment.environment import Alter, Environment
from harness.system.files import scratch
from harness.system.git.sources import Source
from harness.system.threads import Stop

Result = TypeVar("Result")
AS_WRITTEN = Asked()
GO_ON = Asked(go_on=True)
_NO_NETWORK = (
    "Network is unreachable|Temporary failure in name resolution|Name or service not known"
    "|Could not resolve host|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
)
_NO_CONNECTION = f"{_NO_NETWORK}|Failed to connect|Couldn't connect|ECONNREFUSED|Connection refused"


class Run(NamedTuple):
    """Of some checks, in one checkout."""

    seen: list[Observed]
    warnings: list[str]


class _OverlayRefusedError(Exception):
    """What was found in a checkout is void. The next one is a copy, which refuses nothing."""


def sounds_like_an_outage(output: str) -> bool:
    return bool(re.search(_NO_CONNECTION, output))


def lacked_the_network(output: str) -> bool:
    """Unlike a refused connection, this cannot be about a server that the tests start themselves."""
    return bool(re.search(_NO_NETWORK, output))


def retried(work: Callable[[], Result]) -> Result:
    """Do work that opens checkouts, and do it again if an overlay has spoiled one of them."""
    while True:
        try:
            return work()
        except _OverlayRefusedError:
            continue


@dataclass(frozen=True)
class Runner:
    environment: Environment
    overlay: Path | None = None  # files that are laid over each checkout
    always_hooks: bool = False  # ask test runners for their results even with `tests: off`

    @property
    def hooks(self) -> bool:
        return self.always_hooks or self.environment.settings.tests != "off"

    def run(
        self,
        source: Source,
        checks: Sequence[Check],
        stop: Stop,
        asked: Asked = AS_WRITTEN,
        *,
        jobs: int = 1,
        told: Told = lambda result: None,
    ) -> Run:
        """Run the checks in a new checkout. With several `jobs` they run side by side where they can."""

        def attempt() -> Run:
            environment = self.environment
            with (
                environment.setup_turn(stop),
                environment.network_turn(),
                self.open(source, stop, asked) as checkout,
            ):
                if jobs > 1 and not checkout.view.broken and not self._serves(checks):
                    seen = checkout.in_parallel(checks, jobs, stop, told)
                else:
                    seen = []
                    for each in checkout.in_order(checks, stop):
                        told(each.result)
                        seen.append(each)
            return Run(seen, [*checkout.view.warnings, *self._network_advice(seen)])

        return retried(attempt)

    def kept(
        self, source: Source, checks: Sequence[Check], stop: Stop, asked: Asked = GO_ON, attempt: int = 0
    ) -> list[Observed]:
        """As `run`, but from an earlier run if there was one. Each `attempt` is a run of its own."""
        from harness.checks.kept import KeptRun

        kept = KeptRun(self, source, checks, (asked, attempt))
        return kept.get(lambda: self.run(source, checks, stop, asked).seen, stop)

    def keep(self, source: Source, checks: Sequence[Check], seen: Sequence[Observed], asked: Asked) -> None:
        """Let `kept` give this run, as today's work is tomorrow's base."""
        from harness.checks.kept import KeptRun

        KeptRun(self, source, checks, (asked, 0)).put(seen)

    @contextmanager
    def open(
        self, source: Source, stop: Stop, asked: Asked = AS_WRITTEN, alter: Alter | None = None
    ) -> Iterator[Checkout]:
        """For those who run checks many times in one checkout. They must do so inside `retried`."""
        stop.check()
        with (
            scratch() as folder,
            self.environment.open(source, stop, overlay=self.overlay, alter=alter) as view,
        ):
            watcher = Watcher(ProjectFiles(source, self.overlay), folder if self.hooks else None, asked)
            try:
                yield Checkout(view, watcher)
            finally:
                if view.try_again.is_set() and not stop.is_set():
                    raise _OverlayRefusedError

    def _serves(self, checks: Sequence[Check]) -> bool:
        """A server that one shell starts cannot be reached from another's sandbox."""
        if self.environment.settings.services:
            return True
        return any(check.stateful and re.search(r"(?<![&>])&(?![&>])", check.command) for check in checks)

    def _network_advice(self, seen: Sequence[Observed]) -> Iterator[str]:
        if self.environment.shares_network:
            return
        failed = (each.result for each in seen if each.result.verdict == "FAIL")
        if any(sounds_like_an_outage(result.stdout + result.stderr) for result in failed):
            yield "a check could not connect; if it needs the network, set `network: true` in harness.yaml"
