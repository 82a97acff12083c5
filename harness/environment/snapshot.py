"""Putting folders back as they were, at the cost of one `stat` for each file that did not change."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.system.files import remove
from harness.system.sandbox import FOLDERS

Signature = tuple[int, ...]
# By path, each folder before its content: the store that has a copy at that path, and the mode.
Listing = dict[str, tuple[str, int]]
Known = dict[str, tuple[str, Signature]]  # the store that a file equals, while it has that signature


class Snapshot:
    """Of `work`, `home` and `tmp` below `root`. The copies lie in stores, which no check can reach."""

    def __init__(self, root: Path, known: Known | None = None) -> None:
        self._root = root
        self.known = known or {}

    def scan(self) -> dict[str, Signature]:
        """All that is there now."""
        return {name: signature_of(status) for name, status in walk(self._root)}

    def keep(self, store: Path) -> Listing:
        """List all that is there now, copying what is in no store yet."""
        listing: Listing = {}
        for name, status in walk(self._root):
            if stat.S_IFMT(status.st_mode) not in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                continue
            origin, signature = self.known.get(name, ("", ()))
            if stat.S_ISDIR(status.st_mode):
                (store / name).mkdir(exist_ok=True)
            elif signature != signature_of(status):
                origin = str(store)
                copy(self._root / name, store / name, status.st_mode)
                # A write through a hard link would reach a package cache, so `restore` replaces those.
                self.known[name] = origin, ()
                if status.st_nlink == 1:
                    self.known[name] = origin, signature_of(status)
            listing[name] = origin, status.st_mode
        return listing

    def restore(self, listing: Listing, tops: Iterable[str] = FOLDERS) -> None:
        """The listing is of the folders `tops`."""
        missing, known = dict(listing), {}
        for name, status in walk(self._root, tops):
            origin, mode = listing.get(name, ("", 0))
            if stat.S_ISDIR(mode) and stat.S_ISDIR(status.st_mode):
                if status.st_mode != mode | stat.S_IRWXU:
                    (self._root / name).chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
            elif self.known.get(name) == (origin, signature_of(status)):
                known[name] = self.known[name]
            else:
                remove(self._root / name)
                continue
            del missing[name]
        for name, (origin, mode) in missing.items():
            copy(Path(origin, name), self._root / name, mode)
            if not stat.S_ISDIR(mode):
                known[name] = origin, signature_of((self._root / name).lstat())
        self.known = known


def walk(root: Path, tops: Iterable[str] = FOLDERS) -> Iterator[tuple[str, os.stat_result]]:
    """Strings, not paths, as this runs for every mutant. It enters a folder after yielding it."""
    top, pending = f"{root}/", list(tops)
    while pending:
        name = pending.pop()
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = os.lstat(top + name)
            yield name, status
            if stat.S_ISDIR(status.st_mode):
                pending += [f"{name}/{child}" for child in os.listdir(top + name)]  # noqa: PTH208


def copy(source: Path, target: Path, mode: int) -> None:
    """One file or link with its times, or a folder without its content."""
    if stat.S_ISDIR(mode):
        target.mkdir()
        target.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def signature_of(status: os.stat_result) -> Signature:
    """A program can put back a file's size and its time of modification, but not its time of change."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
