"""Putting a folder's files into an index. `git add` would run what a submodule's settings name."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from harness.system.git.plumbing import Git, GitError, TreeEntry, joined
from harness.system.git.trees import add_to_index, store
from harness.system.threads import meanwhile


def stage(git: Git, wanted: Callable[[str], bool], prefix: str = "") -> list[str]:
    """Bring the index up to date with the wanted files that are not ignored.

    A repository inside the folder counts as plain files. Returns the files that cannot be read.
    """
    assert git.work_tree
    top, entered = git.work_tree.resolve(), dict[str, TreeEntry]()
    while True:
        names = [name for name in _changed(git, prefix) if wanted(name.rstrip("/"))]
        inner = [f"{name}.placeholder" for name in names if name.endswith("/")]
        if entered.keys() >= set(inner):
            break
        entered |= store(git, dict.fromkeys(inner, ""))  # git enters any folder that has a file in the index
        add_to_index(git, entered)
    files = [name for name in names if _is_file(top / name)]
    unreadable = [
        name for name in files if not (top / name).is_symlink() and not os.access(top / name, os.R_OK)
    ]
    if gone := {*names, *entered}.difference(files):
        git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(gone))
    if readable := set(files).difference(unreadable):
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        try:
            git(*update, stdin=joined(sorted(readable)))
        except GitError:  # a file is not in the encoding that its attributes name
            git.keep_bytes()
            git(*update, stdin=joined(sorted(readable)))
    return unreadable


def _changed(git: Git, prefix: str) -> list[str]:
    """The untracked files and the modified ones. Each search goes through the whole folder."""
    place = f":(literal){prefix}"
    modified = meanwhile(lambda: git.names("ls-files", "-z", "--modified", "--", place))
    untracked = git.names("ls-files", "-z", "--others", "--exclude-standard", "--", place)
    return list(dict.fromkeys([*untracked, *modified()]))


def _is_file(path: Path) -> bool:
    """Whether git can hold it: a file or a link, in a real folder."""
    try:
        kind = stat.S_IFMT(path.lstat().st_mode)
    except OSError:
        return False
    return kind in (stat.S_IFREG, stat.S_IFLNK) and os.path.realpath(path.parent) == str(path.parent)
