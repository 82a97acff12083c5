"""The one way from a commit to a folder that checks and agents can run in."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from harness.config import Settings
from harness.environment.leaks import leaks
from harness.environment.setup import run_setup
from harness.system import variables
from harness.system.files import lay_over, scratch
from harness.system.sandbox import Sandbox, SandboxDirs
from harness.system.shell import CommandResult, Shell
from harness.system.sources import Source
from harness.system.threads import Stop

_SHARED_NETWORK = threading.Lock()


@dataclass
class View:
    """A prepared checkout whose changes are thrown away."""

    dirs: SandboxDirs
    env: dict[str, str]
    settings: Settings
    secrets: variables.Secrets
    warnings: list[str] = field(default_factory=list)
    broken: tuple[str, CommandResult] | None = None  # why no check can be trusted here, and the evidence

    def shell(self, stop: Stop) -> Shell:
        return Shell(self.dirs, self.env, stop, network=self.settings.network)


@dataclass(frozen=True)
class Environment:
    settings: Settings
    sandbox: Sandbox
    workspace: Path | None = None  # the user's own tree, which must not leak in

    @property
    def shares_network(self) -> bool:
        return self.settings.network or not self.sandbox.active

    def network_turn(self) -> AbstractContextManager[object]:
        """Checks that share the machine's network take turns, as their ports would collide."""
        return _SHARED_NETWORK if self.shares_network else nullcontext()

    @contextmanager
    def open(self, source: Source, stop: Stop, *, overlay: Path | None = None) -> Iterator[View]:
        """`overlay` is laid over the files."""
        settings = self.settings
        with scratch() as folder:
            dirs = SandboxDirs(folder, self.sandbox)
            source.lay_out(dirs)
            if overlay:
                lay_over(overlay, dirs.work)
            env, failure = run_setup(
                dirs, dirs.environment() | variables.picked(settings.env), settings, stop
            )
            view = View(dirs, env, settings, variables.Secrets(settings.env))
            if failure:
                view.broken = (failure.reason, failure.outcome)
            elif self.workspace:
                view.warnings += leaks(dirs, env, source.links, self.workspace, stop)
                if view.warnings and not self.sandbox.active:  # nothing but the sandbox hides that tree
                    view.broken = (f"not run: {view.warnings[0]}", CommandResult(None, "", "", 0))
            yield view
