"""What detection reads, and what it gives."""

import fnmatch
import json
import os
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from harness.environment.manifests import DEFAULTS, selects
from harness.environment.programs.manifest import Table
from harness.errors import HarnessError
from harness.project.detect import workflows
from harness.system.git.plumbing import SUBMODULE, SYMLINK
from harness.system.git.sources import Source
from harness.system.git.trees import covered
from harness.system.textfile import decode

_BLOBS: dict[str, bytes] = {}  # by their names in git, as a change and its base share most


class Check(NamedTuple):
    kind: str  # such as "tests" or "lint"
    label: str  # what tells it from others of its kind
    command: str


@dataclass(frozen=True)
class Recipe:
    """Settings that prepare a project, and the commands that check it."""

    tools: tuple[str, ...] = ()  # the package managers, such as "pip" or "pnpm"
    install: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    install_needs: tuple[str, ...] = ()  # patterns for the files that `install` reads, besides manifests
    venv: str | None = None  # the virtual environment that `install` makes
    linters: tuple[Check, ...] = ()
    toolchain: dict[str, str] = field(default_factory=dict)

    def checks(self) -> dict[str, str]:
        """The commands by name. The first of each kind is named for it, and the others for more."""
        tests = [Check("tests", _label(line), line) for line in self.tests]
        named: dict[str, str] = {}
        for number, (kind, label, command) in enumerate([*tests, *self.linters], 1):
            names = (kind, f"{kind}-{label}", f"{kind}-{label}-{number}")
            named[next(name for name in names if name not in named)] = command
        return named

    def settings(self) -> dict[str, Any]:
        """The keys of harness.yaml that prepare the project, if they have a value."""
        more = [path for path in self.install_needs if not selects(DEFAULTS, path)]
        found = {
            "toolchain": self.toolchain,
            "install": list(self.install),
            "install_from": more and ["defaults", *more],
            "setup": list(self.setup),
        }
        return {key: value for key, value in found.items() if value}


def _label(command: str) -> str:
    """The folder that a command runs in, or else its program."""
    words = [word for word in shlex.split(command) if word != "cd" and "=" not in word]
    return re.sub(r"[^\w.]+", "-", words[0])


@dataclass(frozen=True)
class Files:
    """The files below one folder of a project. Nothing in them is ever run."""

    names: frozenset[str]
    load: Callable[[str], bytes]  # by the path from the project's top
    folder: str = ""  # with a last slash, unless it is the top
    top: "Files | None" = None

    @classmethod
    def of(cls, source: Source) -> "Files":
        """A link is read as the file that it leads to."""

        def load(name: str, links_left: int = 8) -> bytes:
            entry = source.tree.get(name)
            if not entry or entry.mode == SUBMODULE or not links_left:
                return b""
            if entry.id not in _BLOBS:
                _BLOBS[entry.id] = source.git.raw("cat-file", "blob", entry.id)
            content = _BLOBS[entry.id]
            if entry.mode != SYMLINK:
                return content
            target = posixpath.join(posixpath.dirname(name), os.fsdecode(content))
            return load(posixpath.normpath(target), links_left - 1)

        return cls(frozenset(name for name, entry in source.tree.items() if entry.mode != SUBMODULE), load)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def within(self, folder: str) -> "Files":
        if folder == ".":
            return self
        names = (name.removeprefix(f"{folder}/") for name in self.names if name.startswith(f"{folder}/"))
        return replace(self, names=frozenset(names), folder=f"{self.folder}{folder}/", top=self.top or self)

    @cached_property
    def ci(self) -> list[workflows.Line]:
        """The lines that the project's workflows run in this folder."""
        folder = posixpath.normpath(self.folder)
        return [line for line in (self.top or self)._all_ci if line.folder == folder]

    @cached_property
    def _all_ci(self) -> list[workflows.Line]:
        names = self.matching(".github/workflows/*.yml", ".github/workflows/*.yaml")
        return [line for name in names for line in workflows.lines_of(name, self.sample([name]))]

    def matching(self, *patterns: str) -> list[str]:
        """In these patterns, `*` also matches a slash."""
        return sorted({name for pattern in patterns for name in fnmatch.filter(self.names, pattern)})

    def members(self, manifest: str, patterns: Sequence[str]) -> list[str]:
        """The folders that hold `manifest` and match a workspace's patterns, of which `!x` leaves out x."""
        folders = [posixpath.dirname(name) for name in self.matching(f"*/{manifest}")]
        wanted = [posixpath.normpath(pattern) for pattern in patterns if not pattern.startswith("!")]
        unwanted = [posixpath.normpath(pattern[1:]) for pattern in patterns if pattern.startswith("!")]
        return sorted(
            folder for folder in folders if _is_named(folder, wanted) and not _is_named(folder, unwanted)
        )

    def text(self, name: str) -> str:
        """Empty for a file that is not there."""
        if name not in self:
            return ""
        return decode(self.load(self.folder + name), self.folder + name)

    def sample(self, names: Iterable[str]) -> str:
        """The text of the first few of these source files, to search for signs in."""
        return "\n".join(self.load(self.folder + name).decode(errors="replace") for name in [*names][:20])

    def toml(self, name: str) -> Table:
        return self.parsed(name, tomllib.loads)

    def json(self, name: str) -> Table:
        return self.parsed(name, json.loads)

    def parsed(self, name: str, parse: Callable[[str], Any]) -> Table:
        text = self.text(name)
        if not text.strip():
            return {}
        try:
            data = parse(text)
        except ValueError as error:
            raise HarnessError(f"{self.folder}{name}: cannot be read: {error}") from None
        if not isinstance(data, dict):
            raise HarnessError(f"{self.folder}{name}: cannot be read: it must hold keys and their values")
        return data


def _is_named(folder: str, patterns: Sequence[str]) -> bool:
    """The folder itself, and not one that holds it. No name has a NUL in it."""
    return covered(f"{folder}/\0", [f"{pattern}/\0" for pattern in patterns])


def local_path(path: str) -> str:
    """A path as manifests write it, such as `file:./wheels/`, in the form that `Files` uses."""
    return posixpath.normpath(path.removeprefix("file:"))
