"""Storing the history up to a start, and nothing later."""

import hashlib
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.system.files import write_atomic
from harness.system.git import history
from harness.system.git.plumbing import Git, GitError
from harness.system.git.sources import DEFAULT_BRANCHES, Source

Layers = dict[str, int]  # the oldest first: each one's last commit, and how many lead up to that
_LAYERS = "layers.json"


def history_length(source: Source) -> int:
    """Starts that share a history must be made in this order, or some of it is stored again."""
    return int(source.git("rev-list", "--count", source.revision))


class Storage(NamedTuple):
    """Where a start's history goes. With neither field, the start gets a copy of its own."""

    shared: Path | None = None  # the starts of a run keep it here, once
    borrowed: bool = False  # it stays in the source, beside later commits, so no agent may get this start


OWN_COPY = Storage()


def store_history(git: Git, source: Source, start: Git, storage: Storage) -> None:
    """Give `start` the source's commit and its ancestors. `git` can read them."""
    start.end_history_like(source.git)
    if storage.borrowed:
        start.borrow(*source.own_object_folders)
    elif storage.shared:
        layers = _layers_for(git, source.revision, storage.shared)
        start.borrow(*(storage.shared.resolve() / name for name in layers), relative=True)
    else:
        pack(git, start.objects, [source.revision])


def _layers_for(git: Git, commit: str, shared: Path) -> Layers:
    """Add a layer with what those of the commit's ancestors lack.

    It takes in the newest of them unless they are much larger, so a start has few, however many came before.
    """
    shared.mkdir(parents=True, exist_ok=True)
    known = {layer.name for layer in shared.iterdir()}
    ancestors = git("rev-list", commit).split()
    nearest = next((name for name in ancestors if name in known), None)
    layers: Layers = {}
    if nearest:
        layers = msgspec.json.decode((shared / nearest / _LAYERS).read_bytes(), type=Layers)
    if nearest == commit:
        return layers
    while layers:
        *_, below, top = (0, *layers.values())
        if top - below > 2 * (len(ancestors) - top):
            break
        layers.popitem()
    pack(git, shared / commit, [commit, *(f"^{name}" for name in layers)])
    layers[commit] = len(ancestors)
    write_atomic(shared / commit / _LAYERS, msgspec.json.encode(layers))
    return layers


def pack(git: Git, objects: Path, revisions: Sequence[str]) -> None:
    """Write these revisions into an object folder, unchecked: old commits often fail today's `git fsck`."""
    (objects / "pack").mkdir(parents=True, exist_ok=True)
    git = git.using(GIT_OBJECT_DIRECTORY=str(objects)).borrowing(*git.object_folders)
    options = ("--revs", "-q", "--non-empty", "--delta-base-offset", "--missing=allow-any")  # partial clones
    git("pack-objects", *options, str(objects / "pack/pack"), stdin="\n".join((*revisions, "")).encode())


def refs_up_to(source: Source, words: Collection[str]) -> dict[str, str]:
    """The tags and branches in its history.

    A branch that has moved on is put where the two part, if it is a default branch or among the `words`.
    """
    branches = ("refs/heads/", "refs/remotes/")
    refs = history.listed_refs(source.git, f"--merged={source.revision}", "refs/tags/", *branches)
    for name in source.refs.keys() - refs.keys():
        if name in DEFAULT_BRANCHES or (name.startswith(branches) and name.split("/", 2)[2] in words):
            with suppress(GitError):  # their histories never meet
                refs[name] = source.git("merge-base", source.refs[name], source.revision)
    return refs


def may_hold(source: Source, paths: Iterable[str], patterns: Iterable[str]) -> bool:
    """Whether a commit in its history has a file below one of these, or cannot be looked into."""
    places = [*(f":(literal){path}" for path in paths), *(f":(glob){pattern}/**" for pattern in patterns)]
    try:
        return bool(places and source.git("rev-list", "-1", "--full-history", source.revision, "--", *places))
    except GitError:  # a partial clone without the old trees
        return True


def holds_a_copy(start: Git, folders: Iterable[Path], visible: set[str], *, sha256: bool) -> bool:
    """Whether it has the content of a file in these folders, under any name. `visible` ids do not count."""
    ids = set()
    for parent, _, names in (step for folder in folders for step in os.walk(folder)):
        for file in (Path(parent, name) for name in names):
            if file.is_file() and (content := file.read_bytes()).strip():
                blob = b"blob %d\0%b" % (len(content), content)
                ids.add(hashlib.new("sha256" if sha256 else "sha1", blob).hexdigest())
    asked = "\n".join(ids - visible).encode()
    return bool(asked) and " blob " in start("cat-file", "--batch-check", stdin=asked + b"\n")
