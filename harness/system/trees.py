"""Git trees as dictionaries of paths."""

import os
from collections.abc import Iterable, Mapping

from harness.system.files import scratch
from harness.system.git import Git, Tree, TreeEntry


def below(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


def write_tree(git: Git, tree: Tree) -> str:
    """Where a file and a folder have the same path, the later entry wins."""
    listing = "".join(f"{entry.mode} {entry.id}\t{path}\0" for path, entry in tree.items())
    with scratch() as place:
        git = git.using(GIT_INDEX_FILE=str(place / "index"))
        git("update-index", "-z", "--index-info", stdin=os.fsencode(listing))
        return git("write-tree")


def store(git: Git, texts: Mapping[str, str]) -> Tree:
    """These texts as files that a tree can hold."""
    if not texts:
        return {}
    with scratch() as place:
        for number, text in enumerate(texts.values()):
            (place / str(number)).write_bytes(text.encode(errors="replace"))
        files = (str(place / str(number)) for number in range(len(texts)))
        names = git("hash-object", "-w", "--no-filters", *files).split()
    return {path: TreeEntry("100644", name) for path, name in zip(texts, names, strict=True)}
