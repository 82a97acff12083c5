"""Opening prepared folders through bubblewrap's overlay, which copies nothing."""

import functools
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.environment import store
from harness.environment.snapshot import Listing, walk
from harness.system.files import clear_way, remove, scratch
from harness.system.sandbox import Sandbox, SandboxDirs

_REPLACED = "user.overlay.opaque"  # marks a folder that hides the one below it


@dataclass(frozen=True)
class Overlays:
    """An entry holds what changed on top of the one before it, in the form that Linux wrote it."""

    sandbox: Sandbox
    name = "overlay"

    @contextmanager
    def open(self, layers: Sequence[Path]) -> Iterator[SandboxDirs]:
        with scratch() as root:
            yield self._dirs(root, layers)

    @contextmanager
    def build(self, layers: Sequence[Path], entry: Path) -> Iterator[SandboxDirs]:
        dirs = self._dirs(entry, layers)
        yield dirs
        for hidden in self.sandbox.concealed:  # bubblewrap made empty folders to mount them on
            if hidden.is_relative_to("/tmp"):
                with suppress(OSError):
                    os.removedirs(dirs.tmp / hidden.relative_to("/tmp"))
                dirs.tmp.mkdir(exist_ok=True)

    def listing(self, layers: Sequence[Path]) -> Listing:
        found: Listing = {}
        for layer in layers:
            entries = {name: status.st_mode for name, status in walk(layer)}
            hiding = tuple(
                f"{name}/"
                for name, mode in entries.items()
                if name in found and stat.S_ISDIR(found[name][1]) and _hides(layer / name, mode)
            )
            found = {name: origin for name, origin in found.items() if not name.startswith(hiding)}
            found |= {name: (str(layer), mode) for name, mode in entries.items()}
        kinds = (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK)
        return {name: origin for name, origin in found.items() if stat.S_IFMT(origin[1]) in kinds}

    def _dirs(self, root: Path, layers: Sequence[Path]) -> SandboxDirs:
        dirs = SandboxDirs(root, self.sandbox, layers=layers)
        dirs.place = self.sandbox.runtime.place(root)
        return dirs


def hide(dirs: SandboxDirs, name: str) -> None:
    """Remove a file from the folders, and from sight if a layer below has it."""
    path = clear_way(dirs.root, name)
    if any(os.path.lexists(layer / name) for layer in dirs.layers):
        os.mknod(path, stat.S_IFCHR)


def _hides(path: Path, mode: int) -> bool:
    if not stat.S_ISDIR(mode):
        return True
    return _REPLACED in os.listxattr(path) and os.getxattr(path, _REPLACED) == b"y"


def overlays_work() -> bool:
    """They need bubblewrap 0.11, Linux 5.11, and folders that do not lie on an overlay, as in Docker."""
    return not os.environ.get("HARNESS_NO_OVERLAY") and _probe(store.ENVIRONMENTS.folder())


@functools.cache
def _probe(entries: Path) -> bool:
    with scratch() as view, store.ENVIRONMENTS.draft("probe") as entry:
        # Ending an overlay flushes the disk, so a success is noted for as long as its grounds stay the same.
        grounds = repr([os.uname(), _bubblewrap(), os.getuid(), view.stat().st_dev, entry.stat().st_dev])
        note = entries.with_name("overlays-work")
        with suppress(OSError):
            if note.read_text() == grounds:
                return True
        works = _can_replace_a_folder(view, entry) and _can_replace_a_folder(entry, view)
        if works:
            note.write_text(grounds)
        return works


def _bubblewrap() -> int:
    return Path(shutil.which("bwrap") or "/").stat().st_ctime_ns


def _can_replace_a_folder(upper: Path, lower: Path) -> bool:
    below = SandboxDirs(lower / "lower", Sandbox.choose("required"))
    (below.work / "folder").mkdir()
    (below.work / "folder/file").touch()
    dirs = SandboxDirs(upper / "upper", below.sandbox, layers=[below.root])
    line = dirs.command(["sh", "-c", "rm -r folder && mkdir folder && ! test -e folder/file"], network=False)
    works = subprocess.run(line, capture_output=True, check=False).returncode == 0
    remove(dirs.root)
    return works
