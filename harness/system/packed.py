"""Files packed into one, where no test runner, linter or editor comes across them."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.system.files import clear_way
from harness.system.git.edits import EXECUTABLE, PLAIN, Edits, File
from harness.system.git.plumbing import SYMLINK


def read_files(folder: Path, names: Iterable[str] | None = None) -> Edits:
    """The named files of a folder, or all of them."""
    paths = sorted(folder.rglob("*")) if names is None else [folder / name for name in sorted(names)]
    files: Edits = {}
    for path in paths:
        name = path.relative_to(folder).as_posix()
        if path.is_symlink():
            files[name] = File(os.fsencode(path.readlink()), SYMLINK)
        elif path.is_file() and path.stat().st_mode & stat.S_IXUSR:
            files[name] = File(path.read_bytes(), EXECUTABLE)
        elif path.is_file():
            files[name] = File(path.read_bytes(), PLAIN)
    return files


def write_files(files: Edits, folder: Path) -> None:
    """Lay the files over a folder, writing nothing outside it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        path = clear_way(folder, name)
        if file and file.mode == SYMLINK:
            path.symlink_to(os.fsdecode(file.content))
        elif file:
            path.write_bytes(file.content)
            path.chmod(0o755 if file.mode == EXECUTABLE else 0o644)


def pack(files: Edits) -> bytes:
    return msgspec.msgpack.encode({os.fsencode(name): file for name, file in files.items()})


def unpack(path: Path) -> Edits:
    """The files that `pack` stored at this path; none if nothing is there."""
    if not path.exists():
        return {}
    try:
        stored = msgspec.msgpack.decode(path.read_bytes(), type=dict[bytes, File | None])
    except msgspec.DecodeError as error:
        raise HarnessError(f"{path} is damaged: {error}") from None
    for name in stored:
        if {b"", b".", b".."} & set(name.split(b"/")):
            raise HarnessError(f"{path} is damaged: {os.fsdecode(name)!r} is not a path inside a folder")
    return {os.fsdecode(name): file for name, file in stored.items()}
