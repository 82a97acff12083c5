"""The environment as an agent has it: in real folders of its own, which last from turn to turn."""

import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from harness.environment import copies, packages
from harness.environment.environment import Environment
from harness.environment.errors import PreparationError
from harness.environment.lines import Exports, applied
from harness.environment.preparation import Preparation
from harness.environment.slots import Slot
from harness.environment.snapshot import Known, Listing, Signature, Snapshot, copy, signature_of
from harness.environment.view import LOGS, View
from harness.system.files import remove
from harness.system.git.sources import Source
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop

Adding = Callable[[], AbstractContextManager[object]]


class AgentFolders:
    """`cold` ones get what was prepared before every turn, and others when the dependencies change."""

    def __init__(self, environment: Environment, root: Path, *, cold: bool) -> None:
        self._environment, self._cold = environment, cold
        self._provisions = environment.provisions(Stop())
        self.dirs = SandboxDirs(root, self._provisions.sandbox)
        if environment.has_lines:
            self.dirs.readable.append(packages.folder())
            self.dirs.place = environment.sandbox.runtime.place(root)
        self._filled_from: tuple[str, str] | None = None
        self._exports: Exports = {}
        self._private: list[copies.CopiedFile] = []
        self._aside = root / "aside"
        self._known: Known = {}

    def set_aside(self) -> None:
        """Take the work folder away. The folders made in it are moved back and mended, which beats a copy."""
        remove(self._aside)
        if self._known and self.dirs.work.is_dir():
            self._aside.mkdir()
            self.dirs.work.rename(self._aside / "work")

    def plain_variables(self) -> dict[str, str]:
        """Without what `install` and `setup` export."""
        return packages.for_an_agent(self.dirs, self._provisions.passed)

    @contextmanager
    def open(
        self, source: Source, adding: Adding, stop: Stop
    ) -> Iterator[tuple[dict[str, str], list[PreparationError]]]:
        """The variables for a turn, with the services running, and what failed. The agent may mend that.

        The source's files must be in the work folder. Others are put there inside `adding`.
        """
        environment, dirs = self._environment, self.dirs
        with ExitStack() as stack:
            failures = []
            if environment.has_lines:
                failures = self._fill(source, adding, stop, stack)
            # The folders outlast the turn, and secrets must not.
            secret_files = [*self._private, *copies.for_running(environment.copies, source.files)]
            stack.enter_context(copies.placed(secret_files, dirs.root))
            env = applied(self.plain_variables(), self._exports)
            if environment.settings.services:
                settings = replace(environment.settings, network=True, memory=None)
                view = View(dirs, env, settings, environment.secrets(), served=(dirs.root / LOGS).exists())
                with adding():  # such as a database's folder
                    shell = stack.enter_context(view.shell(stop))
                env |= shell.ports
                if shell.failure:
                    failures.append(shell.failure)
            yield env, failures

    def _fill(self, source: Source, adding: Adding, stop: Stop, stack: ExitStack) -> list[PreparationError]:
        root, failures = self.dirs.root, []
        ready = Preparation(self._provisions, source, stop, stack, borrower=root)
        origin = ready.inputs.install, ready.site.name
        if self._cold or origin != self._filled_from:
            try:
                ready.install()
                with self._environment.setup_turn(stop):
                    ready.setup()
            except PreparationError as failure:
                failures.append(failure)
            with adding():
                self._copy_made(ready.site.listing(ready.layers), source.files)
            self._exports, self._private = ready.exports, ready.untracked_private
            self._filled_from = None if failures else origin
        if isinstance(ready.site, Slot) and not self.dirs.sandbox.confines:
            ready.site.lend(root)
            if self._cold:
                stack.callback(ready.site.take_back)
        return failures

    def _copy_made(self, listing: Listing, tracked: Collection[str]) -> None:
        """All but git's files. A folder that was made in the checkout is replaced; others are added to."""
        files = {"work/.git", *(f"work/{path}" for path in tracked)}
        folders = {str(parent) for name in files for parent in Path(name).parents}
        entered = {""}
        known: Known = {}
        replaced: Listing = {}
        for name, (origin, mode) in listing.items():
            parent = name.rpartition("/")[0]
            is_folder = stat.S_ISDIR(mode)
            if parent in replaced:
                replaced[name] = origin, mode
            elif parent not in entered or name in files or (name in folders and not is_folder):
                continue
            elif is_folder and parent in folders and name not in folders:
                replaced[name] = origin, mode
            else:
                known[name] = self._add(name, origin, mode)
                if is_folder:
                    entered.add(name)
        self._known = known | self._replace(replaced)

    def _add(self, name: str, origin: str, mode: int) -> tuple[str, Signature]:
        """Copy a file, or a folder without its content, unless it is there."""
        target = self.dirs.root / name
        if stat.S_ISDIR(mode):
            is_there = target.is_dir() and not target.is_symlink()
        else:
            is_there = self._known.get(name) == (origin, _signature(target))
        if not is_there:
            remove(target)
            copy(Path(origin, name), target, mode)
        return origin, _signature(target)

    def _replace(self, listing: Listing) -> Known:
        """Make these folders as they are listed, starting from what the last turn left of them."""
        tops = [name for name in listing if name.rpartition("/")[0] not in listing]
        for name in tops:
            last = self._aside / name
            if last.is_dir() and last.resolve() == self._aside.resolve() / name:
                with suppress(OSError):
                    last.rename(self.dirs.root / name)
        remove(self._aside)
        snapshot = Snapshot(self.dirs.root, self._known)
        snapshot.restore(listing, tops)
        return snapshot.known


def _signature(path: Path) -> Signature:
    try:
        return signature_of(path.lstat())
    except OSError:
        return ()
