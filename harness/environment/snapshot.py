"""Putting a checkout back as it was, at the cost of one `stat` for each file that did not change."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.system.files import remove

Signature = tuple[int, ...]


class Snapshot:
    """The named folders below `root`, with copies of their files in `store`, which no check can reach."""

    def __init__(self, root: Path, folders: Sequence[str], store: Path) -> None:
        self._root, self._folders, self._store = root, folders, store
        self._known: dict[str, Signature] = {}
        for name, signature in self.scan().items():
            self._keep(name, signature)

    def scan(self) -> dict[str, Signature]:
        """All that is there now, each folder before its content."""
        return {name: _signature(status) for name, status in self._walk()}

    def adopt(self, folder_name: str) -> None:
        """Keep the folders of this name that have appeared in known folders, with their files."""
        for name, signature in self.scan().items():
            parent = name.rpartition("/")[0]
            if name not in self._known and parent in self._known and folder_name in name.split("/")[-2:]:
                self._keep(name, signature)

    def restore(self) -> None:
        missing = dict(self._known)
        for name, status in self._walk():
            known = self._known.get(name)
            if known == _signature(status):
                del missing[name]
            elif known and stat.S_ISDIR(known[0]) and stat.S_ISDIR(status.st_mode):
                (self._root / name).chmod(stat.S_IMODE(missing.pop(name)[0]))
            else:
                self._make_room(name)
                remove(self._root / name)
        for name, (mode, *_) in missing.items():
            self._make_room(name)
            _copy(self._store / name, self._root / name, mode)
            self._known[name] = _signature((self._root / name).lstat())

    def _make_room(self, name: str) -> None:
        parent = (self._root / name).parent
        if not os.access(parent, os.W_OK):
            parent.chmod(stat.S_IRWXU)

    def _keep(self, name: str, signature: Signature) -> None:
        if stat.S_IFMT(signature[0]) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
            _copy(self._root / name, self._store / name, signature[0])
            self._known[name] = signature

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Strings, not paths, as this runs for every mutant. It enters a folder after yielding it."""
        root, pending = f"{self._root}/", list(self._folders)
        while pending:
            name = pending.pop()
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                status = os.lstat(root + name)
                yield name, status
                if stat.S_ISDIR(status.st_mode):
                    pending += [f"{name}/{child}" for child in os.listdir(root + name)]  # noqa: PTH208


def _signature(status: os.stat_result) -> Signature:
    """A program can put back a file's size and its time of modification, but not its time of change."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _copy(source: Path, target: Path, mode: int) -> None:
    if stat.S_ISDIR(mode):
        target.mkdir()
        target.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
    else:
        shutil.copy2(source, target, follow_symlinks=False)
