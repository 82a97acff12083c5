"""Progress of the checks while they run, on stderr."""

import importlib
import sys
import threading
import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

from harness.checks.results import CheckResult

if TYPE_CHECKING:
    from rich.console import RenderableType

_QUIET_SECONDS = 0.3  # a run that ends sooner needs no progress
_LINE_SECONDS = 10  # between plain lines, when piped
_STAGES = {
    "toolchain": "fetching the toolchain, which is kept",
    "install": "installing the dependencies, which are kept",
    "setup": "running setup",
}


class Ticker(ABC):
    """A picture on a terminal, and a line now and then elsewhere, from a thread of its own."""

    def __init__(self, preload: str | None = None) -> None:
        """`preload` names a module to import meanwhile, so that the report need not wait for it."""
        self._preload = preload
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._started = time.monotonic()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    @property
    def elapsed(self) -> str:
        return f"{time.monotonic() - self._started:.0f} s"

    @abstractmethod
    def line(self) -> str: ...

    @abstractmethod
    def picture(self) -> "RenderableType": ...

    def _run(self) -> None:
        if self._preload:
            importlib.import_module(self._preload)
        if self._over.wait(_QUIET_SECONDS):
            return
        if not sys.stderr.isatty():
            while not self._over.wait(_LINE_SECONDS):
                print(self.line(), file=sys.stderr, flush=True)
            return
        from rich.live import Live

        from harness.report.console import console

        with Live(console=console(stderr=True), transient=True, get_renderable=self.picture):
            self._over.wait()


class CheckProgress(Ticker):
    """Counting is all that a check pays for."""

    def __init__(self, preload: str | None = None) -> None:
        super().__init__(preload)
        self._counts: dict[str, list[int]] = {}  # done, failed, total
        self._stage = ""

    def preparing(self, stage: str) -> None:
        self._stage = _STAGES.get(stage, "")

    def starting(self, name: str, checks: int) -> None:
        self._counts.setdefault(name, [0, 0, 0])[2] += checks

    def advance(self, name: str, result: CheckResult) -> None:
        counts, self._stage = self._counts[name], ""
        counts[0] += 1
        counts[1] += result.verdict == "FAIL"

    def line(self) -> str:
        parts = (f"{name} {done}/{total}" for name, (done, _, total) in list(self._counts.items()))
        return self._activity or f"checking: {', '.join(parts)}"

    @property
    def _activity(self) -> str:
        counts = list(self._counts.values())
        if counts and not self._stage and all(done >= total for done, _, total in counts):
            return "comparing with the base"
        return self._stage

    def picture(self) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        from harness.report.console import text

        table = Table.grid(padding=(0, 2))
        for name, (done, failed, total) in list(self._counts.items()):
            bar = ProgressBar(max(total, 1), done, width=30)
            failures = text(f"{failed} failed" if failed else "", "red")
            table.add_row(text(name, "bold"), bar, f"{done}/{total}", failures)
        table.add_row(text(self.elapsed, "dim"), text(self._activity, "dim"))
        return table
