"""What changed between two sources, at a size that people and agents can read."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import IO

from harness.system.files import scratch
from harness.system.git.plumbing import Git, Tree
from harness.system.git.sources import Source
from harness.system.git.trees import differing, write_tree

LIMIT = 60_000
_LONGEST_LINE = 2000
_AROUND = 200
LARGEST_FILE = 8_000_000


def changed(old: Source, new: Source) -> list[str]:
    """The paths of the files that were added, changed or removed."""
    return differing(old.files, new.files)


def diff(old: Source, new: Source, paths: Collection[str] | None = None, limit: int = LIMIT) -> str:
    """A patch of about `limit` bytes that names every changed file, or every one among `paths`.

    Each file's part is shortened by itself, the longest first, so that large changes hide no small one.
    """
    every = changed(old, new)
    wanted = [path for path in every if paths is None or path in paths]
    if not wanted:
        return ""
    with scratch() as place:
        git = new.scratch_git(place).borrowing(*old.object_folders)
        large = _too_large(git, wanted, old.files, new.files)
        compared = [path for path in wanted if path not in large]

        def tree(side: Source) -> str:
            if compared == every and not (old.submodules or new.submodules):
                return side.tree_name
            return write_tree(git, {path: side.files[path] for path in compared if path in side.files})

        with git.stream("diff-tree", "-p", "-M", tree(old), tree(new)) as output:
            patches = _patches(output, limit)
    for path, size in large.items():
        title = f"diff --git a/{path} b/{path}\n[... a file of {size:,} bytes ...]\n"
        patches.append(_Patch(os.fsencode(title)))
    share = _fair_share(patches, limit)
    for patch in patches:
        patch.shorten(share)
    return b"".join(map(bytes, patches)).decode(errors="replace").removesuffix("\n")


def _too_large(git: Git, paths: list[str], *trees: Tree) -> dict[str, int]:
    """The sizes of the files that are not compared, as git would load them whole."""
    files = [(path, tree[path].id) for tree in trees for path in paths if path in tree]
    asked = "".join(f"{name}\n" for _, name in files).encode()
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=asked).split("\n")
    return {
        path: int(size)
        for (path, _), size in zip(files, sizes, strict=True)
        if size.isdigit() and int(size) > LARGEST_FILE
    }


@dataclass
class _Patch:
    """The start of one file's part."""

    title: bytes
    text: bytes = b""
    left_out: int = 0  # lines

    def shorten(self, size: int) -> None:
        if len(self.text) > size:
            end = self.text.rfind(b"\n", 0, size) + 1
            self.text, self.left_out = self.text[:end], self.left_out + self.text.count(b"\n", end)

    def __bytes__(self) -> bytes:
        gap = f"[... {self.left_out:,} more lines ...]\n".encode() if self.left_out else b""
        return self.title + self.text + gap


def _patches(output: IO[bytes], limit: int) -> list[_Patch]:
    patches: list[_Patch] = []
    share, held = limit, 0
    for line in _lines(output):
        if line.startswith(b"diff --git "):
            if held > 50 * limit:  # so many large files that their starts alone would fill the memory
                share, held = _fair_share(patches, limit), limit
                for patch in patches:
                    patch.shorten(share)
            patches.append(_Patch(line))
        elif patches[-1].left_out or len(patches[-1].text) > share:
            patches[-1].left_out += 1
        else:
            patches[-1].text += line
            held += len(line)
    return patches


def _lines(output: IO[bytes]) -> Iterator[bytes]:
    for is_change, group in groupby(output, key=lambda line: line.startswith((b"-", b"+", b"\\"))):
        if is_change:
            yield from _changed_lines(list(group))
        else:
            yield from (_shortened(line, 0) for line in group)


def _changed_lines(lines: list[bytes]) -> Iterator[bytes]:
    """A long line keeps the place at which it first differs from the line that it replaces."""
    long = [place for place, line in enumerate(lines) if len(line) > _LONGEST_LINE // 2]
    removed = [place for place in long if lines[place].startswith(b"-")]
    added = [place for place in long if lines[place].startswith(b"+")]
    differs_at = {}
    for old, new in zip(removed, added, strict=False):
        differs_at[old] = differs_at[new] = _first_difference(lines[old], lines[new])
    for place, line in enumerate(lines):
        yield _shortened(line, differs_at.get(place, 0))


def _first_difference(old: bytes, new: bytes) -> int:
    for place in range(1, min(len(old), len(new))):  # past the sign
        if old[place] != new[place]:
            return place
    return min(len(old), len(new))


def _shortened(line: bytes, wanted: int) -> bytes:
    """The line's start, and what stands around the place `wanted`."""
    if len(line) > _LONGEST_LINE and wanted > _LONGEST_LINE // 2:
        line = line[:_AROUND] + b" [...] " + line[wanted - _AROUND :]
    if len(line) > _LONGEST_LINE:
        return line[:_LONGEST_LINE] + b" [...]\n"
    return line


def _fair_share(patches: list[_Patch], limit: int) -> int:
    """The most that one file may take, so that all of them fit."""
    sizes = sorted(len(patch.text) for patch in patches)
    for done, size in enumerate(sizes):
        if size > (share := limit // (len(sizes) - done)):
            return share
        limit -= size
    return sizes[-1] + limit if sizes else limit
