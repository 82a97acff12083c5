"""The one way from a commit to a folder that checks and agents can run in."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from harness.config import Settings
from harness.environment import copies, leaks, packages
from harness.environment.errors import PreparationError
from harness.environment.provisions import Provisions, Toolchain
from harness.environment.store import ENVIRONMENTS, Waiting
from harness.environment.view import Alter as Alter
from harness.environment.view import View
from harness.system.files import lay_over, scratch
from harness.system.git import checkout
from harness.system.git.sources import Source
from harness.system.memory import MemoryLimit
from harness.system.sandbox import Sandbox, SandboxDirs
from harness.system.secrets import Secrets
from harness.system.threads import Stop

if TYPE_CHECKING:  # a project without `install` and `setup` does not wait for these modules to load
    from harness.environment.preparation import Preparation

_SHARED_NETWORK = threading.Lock()


@dataclass
class _Known:
    """What the views of one source find out once for all."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    failure: PreparationError | None = None
    leaks: "leaks.Leaks | None" = None


@dataclass(frozen=True)
class Environment:
    settings: Settings
    sandbox: Sandbox
    workspace: Path | None = None  # the user's own tree, which must not leak in
    fresh: bool = False  # trust nothing that was prepared before `started`
    started: float = field(default_factory=time.time)
    copy_from: Path | None = None  # where the files of `copy` are, if not in the workspace
    waiting: Waiting = nullcontext  # entered while others hold this one up, or it works for them all
    starting: Callable[[str], None] = lambda stage: None  # told of each stage as it begins, and then "ready"
    _known: dict[str, _Known] = field(default_factory=dict, init=False, compare=False)
    _provisions: list[Provisions] = field(
        default_factory=list, init=False, compare=False
    )  # once they are known
    _own_turn: threading.Lock = field(default_factory=threading.Lock, init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "copy_from", self.copy_from or self.workspace)

    @property
    def shares_network(self) -> bool:
        return self.settings.network or not self.sandbox.confines

    @property
    def takes_turns(self) -> bool:
        """Whether two of its checkouts could disturb each other: by their ports, or in the package caches."""
        return self.shares_network or packages.gets_the_project(self.settings.setup)

    @property
    def has_lines(self) -> bool:
        return bool(self.settings.install or self.settings.setup)

    @cached_property
    def copies(self) -> list[copies.CopiedFile]:
        return copies.read_copies(self.settings.copy, self.copy_from)

    def secrets(self, passed: tuple[str, ...] = ()) -> Secrets:
        """What must be redacted. `passed` names variables besides those of `env`."""
        values = [pair for file in self.copies for pair in file.values()]
        return Secrets((*self.settings.env, *passed), values, self.copy_from)

    def provisions(self, stop: Stop) -> Provisions:
        """The first call fetches the toolchain, and raises PreparationError if that cannot be had."""
        if not self._provisions:
            toolchain = self._toolchain(stop)
            since = self.started if self.fresh else 0
            sandbox = toolchain.added_to(self.sandbox)
            told = self.waiting, self.starting
            self._provisions.append(
                Provisions(self.settings, sandbox, toolchain, self.copies, self.secrets(), since, *told)
            )
        return self._provisions[0]

    def _toolchain(self, stop: Stop) -> Toolchain:
        if not self.settings.toolchain:
            return Toolchain((), {}, {})
        from harness.environment.toolchains import provide

        return provide(self.settings.toolchain, stop, self.waiting, self.starting)

    def key(self, source: Source) -> str:
        """A digest of all that decides what a check sees in a view of this source."""
        from harness.environment.inputs import Inputs

        return Inputs(self.provisions(Stop()), source).view

    @contextmanager
    def network_turn(self) -> Iterator[None]:
        """Checks that share the machine's network take turns, as their ports would collide."""
        if not self.shares_network:
            yield
            return
        with self._own_turn, ExitStack() as turn:
            if _SHARED_NETWORK.acquire(blocking=False):
                turn.callback(_SHARED_NETWORK.release)
            else:
                with self.waiting():
                    turn.enter_context(_SHARED_NETWORK)
            yield

    def setup_turn(self, stop: Stop) -> AbstractContextManager[None]:
        """Meanwhile no other commit's `setup`, in any process, puts the project into the package caches."""
        if not packages.gets_the_project(self.settings.setup):
            return nullcontext()
        return ENVIRONMENTS.turn_to_build("installed-project", stop, self.waiting)

    def prepare(self, source: Source, stop: Stop) -> None:
        """Raises PreparationError unless checks and agents could run on this source."""
        if self.settings.memory:
            MemoryLimit(self.settings.memory)  # a mistake in it is reported before an agent is paid
        self.provisions(stop)
        if not (self.copies or self.has_lines or self.settings.services):
            return
        self._known.pop(source.revision, None)  # an earlier failure may have been the network's
        with self.setup_turn(stop), self.open(source, stop) as view:
            if view.failure:
                raise view.failure
            if self.settings.services:  # on the machine's network, where agents will run them
                view.settings = msgspec.structs.replace(self.settings, network=True)
                with self.network_turn(), view.shell(stop) as shell:
                    if shell.failure:
                        raise shell.failure

    @contextmanager
    def open(
        self, source: Source, stop: Stop, *, overlay: Path | None = None, alter: Alter | None = None
    ) -> Iterator[View]:
        """A throw-away view. If it cannot be prepared, it is `broken`.

        `alter` changes the files between `install` and `setup`, whose result is then not kept. `overlay` is
        laid over the files before `setup`, which may have to build it, and again afterwards.
        """
        provisions = self.provisions(stop)
        if overlay and self.settings.setup:
            alter = _after_laying(overlay, alter)
        known = _Known() if alter else self._known.setdefault(source.revision, _Known())

        def finish(dirs: SandboxDirs) -> None:
            copies.place(copies.for_running(self.copies, source.files), dirs.root)
            if overlay:
                lay_over(overlay, dirs.work)

        with ExitStack() as holds:
            with known.turn:
                ready = self._prepared(source, stop, holds, alter, known)
            if ready:
                view = ready.view(finish)
            else:
                view = _bare(provisions, source, holds, alter, finish)
            if known.failure:
                view.failure, view.broken = known.failure, (known.failure.reason, known.failure.outcome)
            else:
                self._keep_other_code_out(view, source, known, stop)
            yield view

    def _prepared(
        self, source: Source, stop: Stop, holds: ExitStack, alter: Alter | None, known: _Known
    ) -> "Preparation | None":
        if known.failure or not self.has_lines:
            return None
        from harness.environment.preparation import Preparation

        ready = Preparation(self.provisions(stop), source, stop, holds)
        try:
            ready.install()
            ready.setup(alter)
        except PreparationError as failure:
            if ready.gives_up_overlays(failure.output):
                return self._prepared(source, stop, holds, alter, known)
            known.failure = failure
            return None
        return ready

    def _keep_other_code_out(self, view: View, source: Source, known: _Known, stop: Stop) -> None:
        with known.turn:
            if known.leaks is None:
                known.leaks = leaks.find(view, source, self.workspace, stop)
        leaks.mend(view, known.leaks)


def _bare(
    provisions: Provisions, source: Source, holds: ExitStack, alter: Alter | None, finish: Alter
) -> View:
    dirs = SandboxDirs(holds.enter_context(scratch()), provisions.sandbox)
    checkout.lay_out(source, dirs)
    if alter:
        alter(dirs)
    finish(dirs)
    return View(dirs, dirs.environment() | provisions.passed, provisions.settings, provisions.secrets)


def _after_laying(overlay: Path, alter: Alter | None) -> Alter:
    def both(dirs: SandboxDirs) -> None:
        lay_over(overlay, dirs.work)
        if alter:
            alter(dirs)

    return both
