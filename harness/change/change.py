"""A change as a plain value: the work, its base, and the lines in which they differ."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.checks.test_files import is_foreign, is_test_file
from harness.system.files import scratch
from harness.system.git.diffs import LARGEST_FILE
from harness.system.git.plumbing import SUBMODULE, SYMLINK, Git, Tree
from harness.system.git.sources import Source
from harness.system.git.trees import covered, differing, write_tree

_READ_AHEAD = 100_000  # bytes
_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Hunk(NamedTuple):
    """Lines that took the place of others, counted from 1. An empty range starts where lines would go in."""

    old: range
    new: range


@dataclass(frozen=True)
class Change:
    base: Source | None  # None for a first commit
    work: Source
    may_change: Sequence[str] = ()

    @cached_property
    def base_tree(self) -> Tree:
        return self.base.tree if self.base else {}

    @cached_property
    def paths(self) -> list[str]:
        """Of all that was added, changed or removed."""
        return differing(self.base_tree, self.work.tree)

    @cached_property
    def outside_tests(self) -> list[str]:
        """The changed files that belong neither to the tests nor to a dependency."""
        return [path for path in self.paths if not (is_test_file(path) or is_foreign(path))]

    def old(self, path: str) -> bytes:
        """A file of the base. It is empty if the base lacks it."""
        return self._read(self.base, path)

    def new(self, path: str) -> bytes:
        """A file of the work. It is empty if the work lacks it."""
        return self._read(self.work, path)

    def hunks(self, path: str) -> list[Hunk]:
        """For a moved file, they lead from its old place. A binary or huge file has none."""
        return self._comparison.hunks.get(path, [])

    def lines(self, path: str) -> list[int]:
        """The lines of the work's file that are new or edited."""
        return [line for hunk in self.hunks(path) for line in hunk.new]

    def old_path(self, path: str) -> str:
        """Where the base had this file of the work."""
        return self._comparison.moved_from.get(path, path)

    def new_path(self, path: str) -> str:
        """Where the work has this file of the base."""
        return self._moved_to.get(path, path)

    def touches(self, path: str) -> bool:
        return self.base_tree.get(path) != self.work.tree.get(path)

    def is_freed(self, path: str) -> bool:
        """Whether `may_change` names it."""
        return "." in self.may_change or covered(path, self.may_change)

    def shown(self, path: str, hunks: Iterable[Hunk] | None = None) -> list[str]:
        """The lines of these hunks of a file, or of all, each after its `-` or `+`."""
        old, new = _lines(self.old(self.old_path(path))), _lines(self.new(path))
        found = []
        for hunk in self.hunks(path) if hunks is None else hunks:
            found += [f"- {old[number - 1]}" for number in hunk.old if old[number - 1].strip()]
            found += [f"+ {new[number - 1]}" for number in hunk.new if new[number - 1].strip()]
        return found

    @cached_property
    def _moved_to(self) -> dict[str, str]:
        return {old: new for new, old in self._comparison.moved_from.items()}

    def _read(self, source: Source | None, path: str) -> bytes:
        entry = source.tree.get(path) if source else None
        if source is None or entry is None or entry.mode in (SUBMODULE, SYMLINK):
            return b""
        if entry.id not in self._contents:
            self._contents[entry.id] = source.read(path)
        return self._contents[entry.id]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        """By id. Both versions of the changed files are read at one go, unless they are large."""
        small = [name for name, size in self._sizes.items() if size <= _READ_AHEAD]
        output = io.BytesIO(self._git.raw("cat-file", "--batch=", stdin="\n".join(small).encode()))
        return {name: output.read(self._sizes[name] + 2)[1:-1] for name in small}

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """Of both versions of the changed files, by id."""
        sides = (self.base_tree, self.work.tree)
        names = "\n".join({entry.id for tree in sides for entry in self._changed_files(tree).values()})
        listing = self._git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=names.encode())
        pairs = (line.split() for line in listing.splitlines())
        return {name: int(size) for name, size in pairs if size.isdigit()}

    @property
    def _git(self) -> Git:
        return self.work.git.borrowing(*self._object_folders)

    @property
    def _object_folders(self) -> list[Path]:
        return [folder for side in (self.base, self.work) if side for folder in side.object_folders]

    @cached_property
    def _comparison(self) -> "_Comparison":
        with scratch() as place:
            git = self.work.scratch_git(place).borrowing(*self._object_folders)
            trees = [write_tree(git, self._compared_files(tree)) for tree in (self.base_tree, self.work.tree)]
            listing = git.names("diff-tree", "-r", "-M", "-z", "--name-status", *trees)
            with git.stream("diff-tree", "-r", "-M", "-p", "-U0", "--histogram", *trees) as patch:
                parts: list[list[Hunk]] = []
                for line in patch:
                    if line.startswith(b"diff --git "):
                        parts.append([])
                    elif header := _HEADER.match(line):
                        parts[-1].append(Hunk(_range(*header.group(1, 2)), _range(*header.group(3, 4))))
        found = _Comparison({}, {})
        fields = iter(listing)
        for status, hunks in zip(fields, parts, strict=True):
            path = next(fields)
            if status.startswith("R"):
                old_path, path = path, next(fields)
                found.moved_from[path] = old_path
            found.hunks[path] = hunks
        return found

    def _compared_files(self, tree: Tree) -> Tree:
        """Not the very large ones, which git would load whole."""
        files = self._changed_files(tree)
        return {path: entry for path, entry in files.items() if not self._is_too_large(path)}

    def _is_too_large(self, path: str) -> bool:
        entries = (tree[path] for tree in (self.base_tree, self.work.tree) if path in tree)
        return any(self._sizes.get(entry.id, 0) > LARGEST_FILE for entry in entries)

    def _changed_files(self, tree: Tree) -> Tree:
        entries = ((path, tree[path]) for path in self.paths if path in tree)
        return {path: entry for path, entry in entries if entry.mode not in (SUBMODULE, SYMLINK)}


class _Comparison(NamedTuple):
    hunks: dict[str, list[Hunk]]
    moved_from: dict[str, str]


def _lines(content: bytes) -> list[str]:
    return [line.rstrip() for line in content.decode(errors="replace").split("\n")]


def _range(start: bytes, length: bytes | None) -> range:
    if length == b"0":  # git then names the line before
        return range(int(start) + 1, int(start) + 1)
    return range(int(start), int(start) + int(length or 1))
