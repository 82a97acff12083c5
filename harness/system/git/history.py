"""The history that a checkout shows: its HEAD, its tags and branches, or a replacement for them."""

import os
from collections.abc import Mapping
from contextlib import suppress

from harness.system.files import write_atomic
from harness.system.git.plumbing import Git, GitError

Refs = Mapping[str, str]  # ids, by full name

NO_DATE = "946684800"  # for files without a history; some archive formats refuse a year before 1980
_SHOWN_REFS = "shown-refs"
_WORK_COMMITS = "work-commits"
# `git describe` finds different tags as it is called plainly, with --tags, or by tools that make a version.
_WAYS_TO_DESCRIBE = ((), ("--tags",), ("--tags", "--match=*[0-9]*"))


def work_commit(git: Git, commit: str) -> str:
    """The commit that a checkout of this one has as its HEAD."""
    try:
        return (git.directory / _WORK_COMMITS / commit).read_text()
    except FileNotFoundError:
        return commit


def commit_on_top(git: Git, tree: str, message: str, work: str) -> str:
    """A commit whose files are checked out while git shows `work`, so that it enters no history.

    The link between the two lies outside the commit, where no agent can forge it.
    """
    commit = git.commit(tree, message, work)
    mark_on_top(git, commit, work)
    return commit


def mark_on_top(git: Git, commit: str, work: str) -> None:
    if commit != work:
        write_atomic(git.directory / _WORK_COMMITS / commit, work)


def shown_refs(git: Git) -> Refs:
    """The tags and branches of its checkouts: those given to `show_refs`, or else all."""
    try:
        return _parsed((git.directory / _SHOWN_REFS).read_bytes())
    except FileNotFoundError:
        return listed_refs(git)


def show_refs(git: Git, refs: Refs) -> None:
    write_atomic(git.directory / _SHOWN_REFS, _packed(refs))


def listed_refs(git: Git, *filters: str) -> dict[str, str]:
    return _parsed(git.raw("for-each-ref", "--format=%(objectname) %(refname)", *filters))


def tags(refs: Refs) -> Refs:
    return {name: target for name, target in refs.items() if name.startswith("refs/tags/")}


def write_refs(git: Git, refs: Refs) -> None:
    write_atomic(git.directory / "packed-refs", _packed(refs))


def new_history(git: Git, tree: str, origin: tuple[Git, str] | None) -> tuple[str, dict[str, str]]:
    """The HEAD and refs of a history in which every commit has this tree.

    It has the tags nearest to the commit `origin`. Where that is past a tag, so is the new HEAD, so that
    a version made from it is no release.
    """
    date, nearest = NO_DATE, {}
    if origin:
        date, nearest = origin[0].show(origin[1], "%ct"), _nearest_tags(*origin)
    git = git.dated(date)
    refs: dict[str, str] = {}
    parents: list[str] = []
    for distance in sorted({0, *(distance for distance, _ in nearest.values())}, reverse=True):
        head = git.commit(tree, "Stand in for an earlier commit" if distance else "Start", *parents)
        parents = [head]
        for name, (away, annotated) in nearest.items():
            if away == distance and annotated:
                refs[f"refs/tags/{name}"] = _annotated(git, name, head)
            elif away == distance:
                refs[f"refs/tags/{name}"] = head
    return head, refs | {"refs/heads/main": head}


def _nearest_tags(git: Git, commit: str) -> dict[str, tuple[int, bool]]:
    """By name: how many commits lie between, and whether the tag is annotated."""
    found: dict[str, tuple[int, bool]] = {}
    if tags(shown_refs(git)):
        for flags in _WAYS_TO_DESCRIBE:
            with suppress(GitError):  # there is no such tag
                name, distance, _ = git("describe", "--long", *flags, commit).rsplit("-", 2)
                found.setdefault(name, (int(distance), not flags))
    return found


def _annotated(git: Git, name: str, commit: str) -> str:
    tagger = f"Harness <harness@harness.invalid> {git.env['GIT_COMMITTER_DATE'][1:]}"
    text = f"object {commit}\ntype commit\ntag {name}\ntagger {tagger}\n\n{name}\n"
    return git("hash-object", "-w", "-t", "tag", "--stdin", stdin=text.encode())


def _parsed(listing: bytes) -> dict[str, str]:
    pairs = (line.split(" ", 1) for line in os.fsdecode(listing).split("\n") if line)
    return {name: target for target, name in pairs}


def _packed(refs: Refs) -> bytes:
    return os.fsencode("".join(f"{target} {name}\n" for name, target in sorted(refs.items())))
