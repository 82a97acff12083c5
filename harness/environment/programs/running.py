"""What the programs share: running a tool, and changing files only for that time."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


def main(name: str, program: Callable[[list[str]], None]) -> None:
    try:
        program(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except (OSError, ValueError) as error:
        sys.exit(f"{name}: {error}")


def run(*command: str | Path, cwd: str | Path | None = None) -> None:
    """A program that is not found ends this one as it would end a shell's line."""
    try:
        subprocess.run(command, cwd=cwd, check=True)
    except FileNotFoundError as error:
        print(f"{error.filename}: command not found", file=sys.stderr)
        sys.exit(127)


def find(name: str, skip: str) -> list[Path]:
    """Every file of this name, outside hidden folders and those called `skip`."""
    found = []
    for folder, below, names in os.walk("."):
        below[:] = [child for child in below if child != skip and not child.startswith(".")]
        if name in names:
            found.append(Path(folder, name))
    return sorted(found)


@contextmanager
def replaced(contents: Mapping[Path, str]) -> Iterator[None]:
    """Afterwards, each file is as it was, or is gone with the folders that were made for it."""
    before = {path: path.read_bytes() if path.exists() else None for path in contents}
    made = {folder for path in contents for folder in path.parents if not folder.exists()}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        yield
    finally:
        for path, old in before.items():
            if old is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(old)
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()
