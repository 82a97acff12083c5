"""Atomic writes, scratch folders and locks."""

import errno
import fcntl
import functools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError

_SCRATCH_PREFIX = "s-"
_LITTLE_ROOM = 512 * 1024**2


def as_bytes(content: str | bytes) -> bytes:
    if isinstance(content, str):
        return content.encode(errors="replace")
    return content


def write_atomic(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(as_bytes(content))
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_program(path: Path, command: str) -> None:
    """A script that hands its arguments to `command`."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


def remove(path: Path) -> None:
    """Remove whatever is there, write-protected folders too, without following links."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        with suppress(OSError):
            path.chmod(stat.S_IRWXU)
            for child in path.iterdir():
                remove(child)
            path.rmdir()


def clear_way(root: Path, relative: str) -> Path:
    """A free place below `root`, reached through real folders, whatever links someone left there."""
    path = root
    for part in Path(relative).parts[:-1]:
        path /= part
        if path.is_symlink() or not path.is_dir():
            remove(path)
            path.mkdir()
    remove(root / relative)
    return root / relative


def lay_over(source: Path, target: Path) -> None:
    """Copy the files below `source` to the same places below `target`."""
    for file in sorted(source.rglob("*")):
        if file.is_symlink() or file.is_file():
            shutil.copy2(file, clear_way(target, str(file.relative_to(source))), follow_symlinks=False)


def cache_root() -> Path:
    """Holds prepared environments, the package caches, and the clones and homes of unfinished trials."""
    return (Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gate-harness").resolve()


def scratch_root() -> Path:
    """One parent for all scratch folders, so that a sandbox can hide them all."""
    root = Path(tempfile.gettempdir()).resolve() / f"gate-harness-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    if root.is_symlink() or root.stat().st_uid != os.getuid():
        raise HarnessError(f"{root} belongs to someone else; set TMPDIR to a folder of your own")
    return root


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that goes when the block ends or, after a kill, when the harness next runs."""
    root = scratch_root()
    _sweep(root)
    with new_held_folder(root, _SCRATCH_PREFIX) as folder:
        try:
            yield folder
        finally:
            remove(folder)


@functools.cache
def _sweep(root: Path) -> None:
    for folder in root.glob(f"{_SCRATCH_PREFIX}*"):
        with held(folder, alone=True) as abandoned:
            if abandoned:
                remove(folder)


@contextmanager
def held(path: Path, *, alone: bool = False) -> Iterator[bool]:
    """Try to mark a folder as in use, without waiting. The mark ends with the process, however that ends.

    Whoever removes a folder that others may use holds it `alone` first.
    """
    handle = None
    kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
    try:
        handle = os.open(path, os.O_RDONLY)
        fcntl.flock(handle, kind | fcntl.LOCK_NB)
        success = os.path.samestat(os.fstat(handle), path.stat())  # or it was removed meanwhile
    except (BlockingIOError, FileNotFoundError):
        success = False
    try:
        yield success
    finally:
        if handle is not None:
            os.close(handle)


@contextmanager
def new_held_folder(parent: Path, prefix: str) -> Iterator[Path]:
    while True:  # until it is held, a new folder looks abandoned
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        with held(folder) as success:
            if success:
                yield folder
                return


def size_of(folder: Path) -> int:
    """The bytes that it takes on the disk."""
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            total += entry.stat(follow_symlinks=False).st_blocks * 512
            if entry.is_dir(follow_symlinks=False):
                total += size_of(Path(entry))
    return total


def require_room(folder: Path, output: str) -> None:
    """Raises OSError if the disk of this folder is full, or was when a program printed `output`.

    The words alone prove nothing, and a program that tidies up leaves some room behind.
    """
    said = "no space left on device" in output.lower() or "ENOSPC" in output
    full = said and shutil.disk_usage(folder).free < _LITTLE_ROOM
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(16 * 1024))
    except OSError as error:
        full |= error.errno in (errno.ENOSPC, errno.EDQUOT)
    if full:
        raise OSError(errno.ENOSPC, f"the disk is full; make room for {folder.parent}")


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a lock on an existing file or folder. With `refusal`, raise that instead of waiting."""
    kind = fcntl.LOCK_EX
    if refusal:
        kind |= fcntl.LOCK_NB
    handle = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, kind)
        except BlockingIOError:
            raise HarnessError(refusal) from None
        yield
    finally:
        os.close(handle)
