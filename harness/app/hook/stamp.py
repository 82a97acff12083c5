"""Telling that no file has changed, with one process and without reading any of them."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.system.digests import digest_of
from harness.system.git.plumbing import GitError, run_git
from harness.system.variables import picked

# Python and the agents' CLIs write these by themselves.
_NO_WORK = ("__pycache__/", ".claude/settings.local.json", ".opencode/")


def is_work(path: str) -> bool:
    return not any(part in path for part in _NO_WORK)


def stamp(workspace: str, others: Iterable[str]) -> str | None:
    """The same for as long as no file is written, added or removed. None where git cannot list them."""
    try:
        found = [*_listed(workspace), *((path, _status(path)) for path in others)]
    except GitError:
        return None
    return digest_of(sorted(found))


def _listed(folder: str) -> Iterator[tuple[str, tuple[int, ...]]]:
    query = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listing = run_git(query, picked(["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"]), Path(folder))
    for name in filter(is_work, os.fsdecode(listing).split("\0")[:-1]):
        status = _status(path := f"{folder}/{name}")
        if status and stat.S_ISDIR(status[0]) and _status(f"{path}/.git"):
            yield from _listed(path)
        elif status:
            yield path, status


def _status(path: str) -> tuple[int, ...]:
    """A program can put back a file's size and its time of modification, but not its time of change."""
    try:
        found = os.lstat(path)
    except OSError:
        return ()
    return found.st_mode, found.st_size, found.st_ctime_ns, found.st_ino
