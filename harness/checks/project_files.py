"""The files of a source, as far as checks call them. Each is read when it is first needed."""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.checks.makefiles import Block, blocks, is_makefile
from harness.checks.test_files import is_foreign

if TYPE_CHECKING:  # reading a plan asks what a command calls, and needs no git for that
    from harness.system.git.sources import Source

_LONGEST_SCRIPT = 200_000


class ProjectFiles:
    """`overlay` lies over the source. With neither, a check is judged by its own words."""

    def __init__(self, source: "Source | None" = None, overlay: Path | None = None) -> None:
        self._source, self._overlay = source, overlay
        self._texts: dict[str, str] = {}

    @cached_property
    def paths(self) -> list[str]:
        return list({**self._laid, **(self._source.tree if self._source else {})})

    def find(self, word: str) -> list[str]:
        """The file that a command names from the top, or else all that it could name from another folder."""
        name = re.sub(r"^(.*\$[^/]*/)?(\.{1,2}/)*", "", word)
        namesakes = self._by_name.get(name.rpartition("/")[2], ())
        return [name] if name in namesakes else [path for path in namesakes if path.endswith(f"/{name}")]

    def text(self, path: str) -> str:
        """Empty for a file that is not text."""
        if path not in self._texts:
            source = None if path in self._laid else self._source
            data = source.read(path) if source else self._laid[path].read_bytes()
            self._texts[path] = (
                "" if b"\0" in data[:1000] else data[:_LONGEST_SCRIPT].decode(errors="replace")
            )
        return self._texts[path]

    @cached_property
    def makefiles(self) -> list[list[Block]]:
        return [blocks(self.text(path)) for path in self.paths if is_makefile(path) and not is_foreign(path)]

    @cached_property
    def tasks(self) -> dict[str, list[str]]:
        """The `scripts` of every package.json, by name."""
        found: dict[str, list[str]] = {}
        for path in self._by_name.get("package.json", ()):
            with suppress(ValueError, AttributeError, RecursionError):
                for name, text in json.loads(self.text(path).lstrip("\ufeff")).get("scripts", {}).items():
                    found.setdefault(name, []).append(str(text))
        return found

    @cached_property
    def _laid(self) -> dict[str, Path]:
        top = self._overlay
        return {str(file.relative_to(top)): file for file in top.rglob("*") if file.is_file()} if top else {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        submodules = self._source.submodules if self._source else {}
        for path in self.paths:
            if not is_foreign(path) and path not in submodules:
                found.setdefault(path.rpartition("/")[2], []).append(path)
        return found
