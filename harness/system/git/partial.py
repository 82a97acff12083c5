"""The objects that a partial clone lacks. They are fetched into the cache, and not into the clone."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError
from harness.system import variables
from harness.system.digests import digest
from harness.system.files import cache_root
from harness.system.git.plumbing import Git, GitError, as_variables, users_settings

# None of these names a program. `extraheader` is where a CI job keeps its login.
_FOR_FETCHING = r"^(http\.|url\..*\.insteadof$|remote\..*\.(url|promisor)$|extensions\.partialclone$)"
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}


def completing(git: Git, commit: str, tree: str) -> list[Path]:
    """The object folders, besides its own, in which `git` finds all of this tree of the commit."""
    clone = _partial_clone(git)
    if not clone or not _missing(git, commit, tree):
        return []
    store = Git(cache_root() / "fetched" / digest(os.fsencode(clone)))
    if not store.objects.is_dir():
        Git.create(store.directory, sha256=len(commit) > 40)
    missing = _missing(git.borrowing(store.objects), commit, tree)
    if missing:
        _fetch(clone, store, missing, commit)
    return [store.objects]


def _partial_clone(git: Git) -> Path | None:
    """The git directory of the partial clone whose objects `git` reads, if there is one."""
    for folder in git.object_folders:
        if any(folder.glob("pack/*.promisor")):
            return folder.parent
    return None


def _missing(git: Git, commit: str, tree: str) -> list[str]:
    query = ("rev-list", "--objects", "--missing=print", "--no-walk", "--quiet")
    try:
        listing = git(*query, tree, "--")
    except GitError:  # the clone lacks folders too
        listing = git(*query, commit, "--")
    return [line[1:] for line in listing.splitlines() if line.startswith("?")]


def _fetch(clone: Path, store: Git, objects: Sequence[str], commit: str) -> None:
    settings = users_settings(clone, _FOR_FETCHING)
    remote = settings.pop("extensions.partialclone", "origin")
    for key in [key for key in settings if key.endswith(".promisor")]:
        remote = key.removeprefix("remote.").removesuffix(".promisor")
        del settings[key]
    env = variables.network() | variables.picked(["SSH_AUTH_SOCK"]) | _UNATTENDED | as_variables(settings)
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--stdin")
    try:
        store.using(**env)("fetch", *options, "--", remote, stdin="\n".join(objects).encode())
    except GitError:
        raise HarnessError(
            f"this partial clone lacks files of commit {commit[:10]}, and they could not be fetched without "
            f"your git settings; run `git fetch --refetch --no-filter {remote}`"
        ) from None
