"""Atomic writes, scratch folders and locks."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError


def write_atomic(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
    """Holds the package caches, and the clones and homes of unfinished trials."""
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
    folder = Path(tempfile.mkdtemp(prefix="", dir=scratch_root()))
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a lock on an existing file or folder. With `refusal`, raise that instead of waiting."""
    handle = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise HarnessError(refusal) from None
        yield
    finally:
        os.close(handle)
