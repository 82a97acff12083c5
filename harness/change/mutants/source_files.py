"""Which files of a workspace may be mutated."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from harness.syntax.mutations import language_of
from harness.syntax.mutations.base import Language
from harness.system.files import scratch
from harness.system.git import checkout
from harness.system.git.sources import Source
from harness.system.sandbox import Sandbox, SandboxDirs

_LARGEST = 256 * 1024  # bytes; more than that was generated
GENERATED = f"it is larger than {_LARGEST // 1024} KB"
_FOLDERS = re.compile(
    r"\..*|(.*[-_])?tests?|tests?[-_].*|__\w+__|specs?|e2e|fixtures|testdata|checks|acceptance"
    r"|node_modules|vendor|third_party|venv|site-packages|dist",
    re.IGNORECASE,
)
_NAMES = re.compile(
    r"\..*|(.*[-_.])?tests?|tests?[-_.].*|.*[._]spec|conftest|noxfile|setup|.*\.(config|min)", re.IGNORECASE
)


class SourceFile(NamedTuple):
    path: str  # from the checkout's root
    content: bytes
    language: Language


class Selection(NamedTuple):
    """Paths from the checkout's root. A pattern is a glob, or a folder with all that is in it."""

    only: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def admits(self, path: str) -> bool:
        return (not self.only or _matches(path, self.only)) and not _matches(path, self.exclude)


def read_sources(source: Source, selection: Selection) -> tuple[list[SourceFile], dict[str, str]]:
    """The files to mutate, and those that should be among them but cannot be, with the reason."""
    files, skipped = [], {}
    with scratch() as folder:
        dirs = SandboxDirs(folder, Sandbox(active=False))
        checkout.lay_out(source, dirs)
        for file in sorted(_own_files(dirs.work)):
            path = file.relative_to(dirs.work).as_posix()
            language = language_of(path)
            if not language or _NAMES.fullmatch(file.stem) or not selection.admits(path):
                continue
            found = SourceFile(path, file.read_bytes(), language)
            if language.is_test.search(found.content):
                continue
            if problem := _problem(found):
                skipped[path.encode(errors="replace").decode()] = problem
            else:
                files.append(found)
    return files, skipped


def _own_files(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        here = Path(parent)
        folders[:] = [f for f in folders if not _FOLDERS.fullmatch(f) and not (here / f / ".git").exists()]
        # Writing through a link could change a file outside the checkout.
        yield from (here / name for name in names if not (here / name).is_symlink())


def _problem(file: SourceFile) -> str | None:
    if len(file.content) > _LARGEST:
        return GENERATED
    try:
        file.content.decode()
        file.path.encode()
    except UnicodeError:
        return "it is not UTF-8"
    return None if file.language.compiles(file.content) else f"it cannot be read as {file.language.name}"


def _matches(path: str, patterns: Sequence[str]) -> bool:
    tidy = (os.path.normpath(pattern) for pattern in patterns)
    return any(path == one or path.startswith(f"{one}/") or fnmatchcase(path, one) for one in tidy)
