"""What detection reads, and what it gives."""

import fnmatch
import json
import posixpath
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from harness.environment.manifests import DEFAULTS, selects
from harness.environment.programs.manifest import Table
from harness.errors import HarnessError
from harness.system.git.plumbing import SUBMODULE
from harness.system.git.sources import Source
from harness.system.textfile import decode


@dataclass(frozen=True)
class Recipe:
    """Settings that prepare a project, and the commands that run its tests."""

    tools: tuple[str, ...] = ()  # the package managers, such as "pip" or "pnpm"
    install: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    install_needs: tuple[str, ...] = ()  # patterns for the files that `install` reads, besides manifests
    venv: str | None = None  # the virtual environment that `install` makes

    def settings(self) -> dict[str, list[str]]:
        """The keys of harness.yaml that have a value."""
        more = [path for path in self.install_needs if not selects(DEFAULTS, path)]
        found = {"install": self.install, "install_from": more and ["defaults", *more], "setup": self.setup}
        return {key: list(value) for key, value in found.items() if value}


@dataclass(frozen=True)
class Files:
    """The files below one folder of a project. Nothing in them is ever run."""

    names: frozenset[str]
    load: Callable[[str], bytes]  # by the path from the project's top
    folder: str = ""  # with a last slash, unless it is the top

    @classmethod
    def of(cls, source: Source) -> "Files":
        own = frozenset(name for name, entry in source.tree.items() if entry.mode != SUBMODULE)
        return cls(own, lambda name: source.git.raw("cat-file", "blob", source.tree[name].id))

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def within(self, folder: str) -> "Files":
        if folder == ".":
            return self
        names = (name.removeprefix(f"{folder}/") for name in self.names if name.startswith(f"{folder}/"))
        return Files(frozenset(names), self.load, f"{self.folder}{folder}/")

    def matching(self, *patterns: str) -> list[str]:
        """In these patterns, `*` also matches a slash."""
        return sorted({name for pattern in patterns for name in fnmatch.filter(self.names, pattern)})

    def members(self, manifest: str, patterns: Iterable[str]) -> list[str]:
        """The folders that hold `manifest` and match a workspace's patterns, of which `!x` leaves out x."""
        folders = [posixpath.dirname(name) for name in self.matching(f"*/{manifest}")]
        found: set[str] = set()
        for pattern in sorted(patterns, key=lambda pattern: pattern.startswith("!")):
            path = posixpath.normpath(pattern.removeprefix("!"))
            forms = (path, path.removeprefix("**/"), path.removesuffix("/**"))
            matches = {
                folder
                for folder in folders
                if any(fnmatch.fnmatchcase(folder, form) for form in forms)
                and ("**" in path or folder.count("/") == path.count("/"))
            }
            found = found - matches if pattern.startswith("!") else found | matches
        return sorted(found)

    def text(self, name: str) -> str:
        """Empty for a file that is not there."""
        return decode(self.load(self.folder + name), self.folder + name) if name in self else ""

    def sample(self, names: Iterable[str]) -> str:
        """The text of the first few of these source files, to search for signs in."""
        return "\n".join(self.load(self.folder + name).decode(errors="replace") for name in [*names][:20])

    def toml(self, name: str) -> Table:
        return self.parsed(name, tomllib.loads)

    def json(self, name: str) -> Table:
        return self.parsed(name, json.loads)

    def parsed(self, name: str, parse: Callable[[str], Any]) -> Table:
        text = self.text(name)
        try:
            data = parse(text) if text.strip() else {}
        except ValueError as error:
            raise HarnessError(f"{self.folder}{name}: cannot be read: {error}") from None
        if not isinstance(data, dict):
            raise HarnessError(f"{self.folder}{name}: cannot be read: it must hold keys and their values")
        return data


def local_path(path: str) -> str:
    """A path as manifests write it, such as `file:./wheels/`, in the form that `Files` uses."""
    return posixpath.normpath(path.removeprefix("file:"))
