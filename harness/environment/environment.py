"""The one way from a commit to a folder that checks and agents can run in."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from harness.config import Settings
from harness.environment.errors import PreparationError
from harness.environment.leaks import leaks
from harness.environment.setup import run_setup
from harness.system import variables
from harness.system.files import clear_way, lay_over, scratch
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

    @property
    def work(self) -> Path:
        """The checkout, as checks see it."""
        return self.dirs.work

    @property
    def shared(self) -> Path:
        """A folder outside the checkout that checks and the harness can both write, at the same path."""
        (folder := self.dirs.root / "shared").mkdir(exist_ok=True)
        return folder

    def write(self, path: str, content: bytes, *, executable: bool = False) -> None:
        file = clear_way(self.dirs.work, path)
        file.write_bytes(content)
        file.chmod(0o755 if executable else 0o644)

    def link(self, path: str, target: str) -> None:
        clear_way(self.dirs.work, path).symlink_to(target)

    def remove(self, path: str) -> None:
        clear_way(self.dirs.work, path)

    def shell(self, stop: Stop, writable: Sequence[Path] = ()) -> Shell:
        return Shell(self.dirs, self.env, stop, network=self.settings.network, writable=writable)


@dataclass(frozen=True)
class Environment:
    settings: Settings
    sandbox: Sandbox
    workspace: Path | None = None  # the user's own tree, which must not leak in
    fresh: bool = False  # trust nothing that was prepared before `started`
    started: float = field(default_factory=time.time)
    copy_from: Path | None = None  # where the files of `copy` are, if not in the workspace
    waiting: Callable[[], AbstractContextManager[object]] = nullcontext  # entered while others hold it up

    def secrets(self, passed: tuple[str, ...] = ()) -> variables.Secrets:
        """What must be redacted. `passed` names variables besides those of `env`."""
        return variables.Secrets((*self.settings.env, *passed))

    def key(self, source: Source) -> str:
        """A digest of all that decides what a check sees in a view of this source."""
        return os.urandom(16).hex()

    def prepare(self, source: Source, stop: Stop) -> None:
        """Raises PreparationError unless checks could run on this source."""
        if self.settings.setup:
            with self.open(source, stop) as view:
                if view.broken and view.broken[0].startswith("setup"):
                    reason, outcome = view.broken
                    line = reason.partition("): ")[2]
                    raise PreparationError("setup", line, reason, outcome, not_found=outcome.status == 127)

    @property
    def shares_network(self) -> bool:
        return self.settings.network or not self.sandbox.active

    def network_turn(self) -> AbstractContextManager[object]:
        """Checks that share the machine's network take turns, as their ports would collide."""
        return _SHARED_NETWORK if self.shares_network else nullcontext()

    @contextmanager
    def open(
        self, source: Source, stop: Stop, *, overlay: Path | None = None, keep: bool = True
    ) -> Iterator[View]:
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
            view = View(dirs, env, settings, self.secrets())
            if failure:
                view.broken = (failure.reason, failure.outcome)
            elif self.workspace:
                view.warnings += leaks(dirs, env, source.links, self.workspace, stop)
                if view.warnings and not self.sandbox.active:  # nothing but the sandbox hides that tree
                    view.broken = (f"not run: {view.warnings[0]}", CommandResult(None, "", "", 0))
            yield view
