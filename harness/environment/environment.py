"""The one way from a commit to a folder that checks and agents can run in."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from harness.config import Settings
from harness.environment import copies, packages
from harness.environment.errors import PreparationError, Stage
from harness.environment.leaks import leaks
from harness.environment.lines import applied
from harness.environment.overlays import Overlays, overlays_work
from harness.environment.preparation import Alter, Inputs, Preparation, Site, digest
from harness.environment.slots import take_slot
from harness.environment.store import Waiting
from harness.environment.view import View as View
from harness.environment.view import ViewShell
from harness.system import variables
from harness.system.files import lay_over, scratch
from harness.system.sandbox import Sandbox, SandboxDirs
from harness.system.secrets import Secrets
from harness.system.shell import CommandResult
from harness.system.sources import Source
from harness.system.threads import Stop

_SHARED_NETWORK = threading.Lock()


@dataclass
class _Known:
    """What the views of one source find out once for all."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    failure: PreparationError | None = None
    leaks: list[str] | None = None


@dataclass(frozen=True)
class Environment:
    settings: Settings
    sandbox: Sandbox
    workspace: Path | None = None  # the user's own tree, which must not leak in
    fresh: bool = False  # trust nothing that was prepared before `started`
    started: float = field(default_factory=time.time)
    copy_from: Path | None = None  # where the files of `copy` are, if not in the workspace
    waiting: Waiting = nullcontext  # entered while others hold this one up, or it works for them all
    starting: Callable[[Stage], None] = lambda stage: None  # told when a stage's lines are about to run
    _known: dict[str, _Known] = field(default_factory=dict, init=False, compare=False)
    _own_turn: threading.Lock = field(default_factory=threading.Lock, init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "copy_from", self.copy_from or self.workspace)

    @property
    def shares_network(self) -> bool:
        return self.settings.network or not self.sandbox.active

    @property
    def has_lines(self) -> bool:
        return bool(self.settings.install or self.settings.setup)

    @cached_property
    def copies(self) -> list[copies.CopiedFile]:
        return copies.read_copies(self.settings.copy, self.copy_from)

    def secrets(self, passed: tuple[str, ...] = ()) -> Secrets:
        """What must be redacted. `passed` names variables besides those of `env`."""
        return Secrets(
            (*self.settings.env, *passed), [pair for file in self.copies for pair in file.values()]
        )

    def key(self, source: Source) -> str:
        """A digest of all that decides what a check sees in a view of this source."""
        settings = self.settings
        inputs = Inputs(settings, self.sandbox, source, self.copies)
        return digest(inputs.setup, settings.services, settings.memory, settings.network)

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

    def prepare(self, source: Source, stop: Stop) -> None:
        """Raises PreparationError unless checks and agents could run on this source."""
        if not (self.copies or self.has_lines or self.settings.services):
            return
        known = self._known[source.revision] = _Known()  # an earlier failure may have been the network's
        with self.open(source, stop) as view:
            if known.failure:
                raise known.failure
            if self.settings.services:  # on the machine's network, where agents will run them
                view.settings = msgspec.structs.replace(self.settings, network=True)
                with self.network_turn(), ViewShell(view, stop) as shell:
                    if shell.failure:
                        raise shell.failure

    @contextmanager
    def open(
        self, source: Source, stop: Stop, *, overlay: Path | None = None, alter: Alter | None = None
    ) -> Iterator[View]:
        """A throw-away view. If it cannot be prepared, it is `broken`.

        `overlay` is laid over the view alone. `alter` changes the files between `install` and `setup`.
        The result of `setup` is then not kept.
        """
        known = _Known() if alter else self._known.setdefault(source.revision, _Known())

        def finish(dirs: SandboxDirs) -> None:
            copies.place([file for file in self.copies if not file.is_from_home], dirs.root)
            if overlay:
                lay_over(overlay, dirs.work)

        with ExitStack() as stack:
            ready = None
            with known.turn:
                if self.has_lines and not known.failure:
                    try:
                        ready = self.preparation(source, stop, stack)
                        ready.install()
                        ready.setup(alter)
                    except PreparationError as failure:
                        ready, known.failure = None, failure
            view = self._prepared(ready, finish, stack) if ready else self._bare(source, alter, finish, stack)
            if known.failure:
                view.broken = (known.failure.reason, known.failure.outcome)
            else:
                self._look_for_leaks(view, source, known, stop)
            yield view

    def preparation(
        self, source: Source, stop: Stop, stack: ExitStack, borrower: Path | None = None
    ) -> Preparation:
        """With no stage run yet. What it uses is held until `stack` closes."""
        inputs = Inputs(self.settings, self.sandbox, source, self.copies)
        caches = stack.enter_context(packages.in_use(stop))
        site: Site = Overlays(self.sandbox)
        if not (self.sandbox.active and overlays_work()):
            site = stack.enter_context(take_slot(inputs.family, self.sandbox, borrower))
        since = self.started if self.fresh else 0
        return Preparation(
            inputs, site, caches, self.secrets(), since, self.waiting, self.starting, stop, stack
        )

    def _bare(self, source: Source, alter: Alter | None, finish: Alter, stack: ExitStack) -> View:
        dirs = SandboxDirs(stack.enter_context(scratch()), self.sandbox)
        source.lay_out(dirs)
        if alter:
            alter(dirs)
        env = dirs.environment() | variables.picked(self.settings.env)
        finish(dirs)
        return View(dirs, env, self.settings, self.secrets())

    def _prepared(self, ready: Preparation, finish: Alter, stack: ExitStack) -> View:
        @contextmanager
        def folders() -> Iterator[SandboxDirs]:
            with ready.site.open(ready.layers) as dirs:
                ready.inputs.source.attach(dirs)
                dirs.readable.append(packages.folder())
                finish(dirs)
                yield dirs

        dirs = stack.enter_context(folders())
        env = applied(packages.for_checks(dirs, variables.picked(self.settings.env)), ready.exports)
        return View(dirs, env, self.settings, ready.secrets, twin=folders if dirs.layers else None)

    def _look_for_leaks(self, view: View, source: Source, known: _Known, stop: Stop) -> None:
        with known.turn:
            if known.leaks is None:
                known.leaks = list(leaks(view, source.links, self.workspace, stop)) if self.workspace else []
        view.warnings += known.leaks
        if known.leaks and not self.sandbox.active:  # nothing but the sandbox hides that tree
            view.broken = (f"not run: {known.leaks[0]}", CommandResult(None, "", "", 0))
