"""A prepared checkout whose changes are thrown away, and the shell that runs checks in it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from harness.config import Settings
from harness.environment import services
from harness.environment.errors import PreparationError
from harness.system.files import require_room
from harness.system.memory import MemoryLimit
from harness.system.sandbox import SandboxDirs
from harness.system.secrets import Secrets
from harness.system.shell import Command, CommandResult, Shell
from harness.system.threads import Stop

Alter = Callable[[SandboxDirs], None]
LOGS = "services"  # the folder, beside the checkout, that takes their output


@dataclass
class View:
    dirs: SandboxDirs  # under an overlay, its folders hold only what changed
    env: dict[str, str]
    settings: Settings
    secrets: Secrets
    warnings: list[str] = field(default_factory=list)
    broken: tuple[str, CommandResult] | None = None  # why no check can be trusted here, and the evidence
    failure: PreparationError | None = None  # if that is why
    # Two sandboxes cannot write to one overlay, so a second shell at the same time gets folders of its own.
    twin: Callable[[], AbstractContextManager[SandboxDirs]] | None = None
    # Told what a check printed. True if the overlay is to blame, and the next view will be a copy.
    gives_up_overlays: Callable[[str], bool] = lambda output: False
    try_again: threading.Event = field(default_factory=threading.Event)  # set then: its verdicts are void
    served: bool = False  # its services have run before, and may have left signs of it
    _in_use: threading.Lock = field(default_factory=threading.Lock, init=False)

    @cached_property
    def work(self) -> Path:
        """The checkout, as checks see it."""
        return self.dirs.place / "work"

    @contextmanager
    def shell(self, stop: Stop, writable: Sequence[Path] = ()) -> Iterator["ViewShell"]:
        with ExitStack() as stack:
            view = self
            if self._in_use.acquire(blocking=False):
                stack.callback(self._in_use.release)
            elif self.twin:
                view = replace(self, dirs=stack.enter_context(self.twin()))
            yield stack.enter_context(ViewShell(view, stop, writable))


class ViewShell(Shell):
    """It has the services beside it. If one is not ready, that is the result of every command."""

    def __init__(self, view: View, stop: Stop, writable: Sequence[Path] = ()) -> None:
        settings, self._view = view.settings, view
        self._logs = view.dirs.root / LOGS
        if settings.services:
            self._logs.mkdir(exist_ok=True)
            writable = [*writable, self._logs]
        self.ports = services.free_ports(settings.services)
        self.failure: PreparationError | None = None
        memory = MemoryLimit(settings.memory) if settings.memory else None
        super().__init__(
            view.dirs, view.env | self.ports, stop, network=settings.network, writable=writable, memory=memory
        )

    def run(self, command: Command) -> CommandResult:
        if self.failure:
            return self.failure.outcome
        return self._trusted(super().run(command))

    def run_all(self, commands: Iterable[Command]) -> Iterator[CommandResult]:
        if self.failure:
            return map(self.run, commands)
        return map(self._trusted, super().run_all(commands))

    def _trusted(self, outcome: CommandResult) -> CommandResult:
        """A failure that the disk or the overlay caused says nothing of the code, even if it is wanted."""
        if outcome.status != 0 or outcome.stderr:
            output = outcome.stdout[-20_000:] + outcome.stderr[-20_000:]
            require_room(self._dirs.root, output)
            if self._view.gives_up_overlays(output):
                self._view.try_again.set()
        return outcome

    def _start(self) -> None:
        super()._start()
        view = self._view
        try:
            if not view.served:
                services.refuse_strangers(view.settings.services, self.run)
            view.served = True
            for name, service in view.settings.services.items():
                services.start(name, service, self.run, self._logs, view.secrets, self._stop)
        except PreparationError as failure:
            require_room(self._dirs.root, failure.output)
            self.failure = failure
        except BaseException:
            self._end()
            raise
