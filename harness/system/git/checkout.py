"""Laying a source out as a repository that borrows its objects, so that no history is copied."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.errors import HarnessError
from harness.system.git import history
from harness.system.git.plumbing import SUBMODULE, Git, GitError, Tree, joined
from harness.system.git.sources import Source
from harness.system.git.trees import below, differing
from harness.system.sandbox import SandboxDirs

# A checkout may be copied, after which only a file's size and time still say that it is unchanged.
_COPYABLE = "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"


def lay_out(source: Source, dirs: SandboxDirs) -> None:
    """Put the files into the work folder. That is a repository too, so that checks can call git."""
    _check_out(source, dirs.work, attach(source, dirs))


def attach(source: Source, dirs: SandboxDirs) -> dict[Path, Path]:
    """Let a checkout with this source's identity read the objects. Returns where each folder appears."""
    places = {}
    for number, folder in enumerate(source.object_folders):
        name = f"objects-{number}"
        dirs.sandbox.runtime.lend(dirs, folder, name)
        places[folder] = dirs.place / name
    return places


def _check_out(source: Source, work: Path, lent: Mapping[Path, Path]) -> None:
    folders = source.own_object_folders
    git = Git.create(work / ".git", work, sha256=len(source.revision) > 40).borrowing(*folders)
    git.configure(_COPYABLE)
    try:
        git("read-tree", "--reset", "-u", source.tree_name)
    except GitError as error:
        raise HarnessError(f"commit {source.revision[:10]} cannot be checked out: {error}") from None
    if source.prefix:
        head, refs = history.new_history(git, source.tree_name, (source.git, source.revision))
    else:
        head, refs = source.head, dict(source.refs)
        git.end_history_like(source.git)
    if source.head != source.revision:
        git("read-tree", "--reset", head)
        _overlook(git, source.head_tree, source.tree)
    (git.directory / "HEAD").write_text(head + "\n")
    history.write_refs(git, refs)
    git.borrow(*(lent[folder] for folder in folders))
    for path, inner in source.submodules.items():
        _check_out(inner, work / path, lent)


def _overlook(git: Git, head: Tree, files: Tree) -> None:
    """Keep git quiet about the files that the checkout has in place of those of its HEAD."""
    submodules = [path for path, entry in head.items() if entry.mode == SUBMODULE]
    paths = [path for path in differing(head, files) if not below(path, submodules)]
    if tracked := [path for path in paths if path in head]:
        git("update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(tracked))
    exclude(git, ignore_patterns(path for path in paths if path not in head))


def ignore_patterns(paths: Iterable[str]) -> bytes:
    """Lines for an ignore file that match exactly these paths."""
    escaped = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in sorted(paths))
    return os.fsencode("".join(f"/{path}\n" for path in escaped))


def exclude(git: Git, patterns: bytes) -> None:
    with (git.directory / "info/exclude").open("ab") as file:
        file.write(patterns)
