"""Storing the history up to a start, and nothing later."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from harness.system.files import remove
from harness.system.git import history
from harness.system.git.plumbing import Git, GitError
from harness.system.git.sources import DEFAULT_BRANCHES, Source


def history_length(source: Source) -> int:
    """Starts that share a history must be made in this order, or some of it is stored again."""
    return int(source.git("rev-list", "--count", source.revision))


def store_history(git: Git, source: Source, start: Git, shared: Path | None) -> None:
    """Give `start` the source's commit and its ancestors. `git` can read them.

    In `shared`, each start adds a layer with what the layers of its ancestors lack, and borrows those alone.
    """
    commit = source.revision
    start.end_history_like(source.git)
    if not shared:
        pack(git, start.objects, [commit])
        return
    shared.mkdir(parents=True, exist_ok=True)
    known = {layer.name for layer in shared.iterdir()}
    layers = [name for name in git("rev-list", commit).split() if name in known] if known else []
    if commit not in layers:
        draft = Path(tempfile.mkdtemp(prefix=".", dir=shared))
        pack(git, draft, [commit, *(f"^{name}" for name in layers)])
        draft.chmod(0o755)
        try:
            draft.rename(shared / commit)
        except OSError:
            remove(draft)
            if not (shared / commit).is_dir():  # or else another thread has made the same layer
                raise
        layers.append(commit)
    start.borrow(*(shared.resolve() / name for name in layers), relative=True)


def pack(git: Git, objects: Path, revisions: Sequence[str]) -> None:
    """Write these revisions into an object folder, unchecked: old commits often fail today's `git fsck`."""
    (objects / "pack").mkdir(exist_ok=True)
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
