"""Which commits came from other people during a turn: by a pull, a merge, a rebase or another branch."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from harness.app.hook.state import Head
from harness.system.git.plumbing import GitError
from harness.system.git.sources import Repository

# The entries of HEAD's log that name a commit which was made there.
_MADE_HERE = re.compile(
    r"(commit|cherry-pick|revert|am)\b(?!: fast-forward)"
    r"|[^:]*(\((pick|continue|reword|edit|squash|fixup|merge)\):|: Merge made by)"
)
_MOST_COMMITS = 1000


class Move(NamedTuple):
    """From one commit to another."""

    old: str
    new: str


class _Entry(NamedTuple):
    """Of HEAD's log."""

    commit: str
    time: int
    message: str
    end: int  # its place in the file


class _Commit(NamedTuple):
    parents: list[str]
    written: int  # a rebase keeps this time


def head_of(repository: Repository) -> Head:
    name = os.fsdecode((repository.own / "HEAD").read_bytes()).strip()
    branch = name.removeprefix("ref: ") if name.startswith("ref: ") else ""
    newest = ("--sort=-committerdate", "--count=20", "--format=%(objectname)", "refs/heads")
    log = repository.own / "logs/HEAD"
    length = log.stat().st_size if log.exists() else 0
    tips = tuple(repository.git("for-each-ref", *newest).split())
    return Head(repository.resolve("HEAD") or "", branch, length, tips)


def head_at(repository: Repository, now: Head, time: float) -> Head:
    """Where a work tree stood at that time, or else when it was made."""
    entries = _log(repository)
    if not entries:
        return now
    earlier = [entry for entry in entries if entry.time < int(time)] or entries[:1]
    return Head(earlier[-1].commit, now.branch, earlier[-1].end)


def moves(repository: Repository, before: Head, now: Head, began: float) -> list[Move]:
    """What other people's commits have done to the files since `began`, in order."""
    if not (before.commit and now.commit and repository.resolve(before.commit)):
        return []
    merging = repository.resolve("MERGE_HEAD")
    if before.commit == now.commit and not merging:
        return []
    own = _own_commits(repository, before, now, began)
    tips = _below(own, [now.commit, *filter(None, [merging])])
    if not tips:
        return []
    found, known = [], [before.commit]
    left = (before.branch and repository.resolve(before.branch)) or before.commit
    is_rebased = any(commit.written < int(began) for commit in own.values())
    if before.branch != now.branch and not is_rebased and _fork(repository, left, [now.commit]) != left:
        found, known = [Move(left, tips[0])], [tips[0]]
    for tip in tips:
        fork = _fork(repository, tip, known)
        if fork and fork != tip:
            found.append(Move(fork, tip))
            known.append(tip)
    return found


def _own_commits(repository: Repository, before: Head, now: Head, began: float) -> dict[str, _Commit]:
    """Those that HEAD's log says were made here, and new ones that no remote or old branch has."""
    entries = _log(repository)
    if entries and entries[-1].end >= before.reflog:
        entries = [entry for entry in entries if entry.end > before.reflog]
    else:  # it has been expired
        entries = [entry for entry in entries if entry.time >= int(began)]
    made_here = {entry.commit for entry in entries if _MADE_HERE.match(entry.message)}
    walk = (
        "rev-list",
        "--ignore-missing",
        f"--max-count={_MOST_COMMITS}",
        now.commit,
        "--not",
        before.commit,
    )
    local = set(repository.git(*walk, *before.tips, "--remotes", "FETCH_HEAD", "--").split())
    own = {}
    for line in repository.git(*walk, "--format=%H %at %ct %P", "--").splitlines()[1::2]:
        name, written, committed, *parents = line.split()
        if name in made_here or (name in local and int(committed) >= int(began)):
            own[name] = _Commit(parents, int(written))
    return own


def _below(own: dict[str, _Commit], tips: list[str]) -> list[str]:
    """The commits on which the agent's own rest. That of the first parents comes first."""
    found, seen, waiting = [], set(), tips[::-1]
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        if name in own and own[name].parents:
            waiting += reversed(own[name].parents)
        elif name not in own:
            found.append(name)
    return found


def _fork(repository: Repository, commit: str, others: list[str]) -> str:
    with suppress(GitError):
        return repository.git("merge-base", commit, *others)
    return ""


def _log(repository: Repository) -> list[_Entry]:
    entries, end = [], 0
    with suppress(FileNotFoundError):
        for line in (repository.own / "logs/HEAD").read_bytes().splitlines(keepends=True):
            end += len(line)
            facts, _, message = line.decode(errors="replace").partition("\t")
            words = facts.split()
            entries.append(_Entry(words[1], int(words[-2]), message, end))
    return entries
