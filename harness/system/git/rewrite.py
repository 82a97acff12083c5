"""Making a line of commits again, with other files or other words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.system.git.plumbing import Git, Tree, identity
from harness.system.git.trees import write_tree

_FORMAT = "%H%x00%P%x00%an%x00%ae%x00%ad%x00%cn%x00%ce%x00%cd%x00%B%x00"
_FIELDS = 9


class Person(NamedTuple):
    name: str
    email: str
    date: str

    def variables(self, role: str) -> dict[str, str]:
        name = self.name or "Unknown"
        return {
            f"GIT_{role}_NAME": name,
            f"GIT_{role}_EMAIL": self.email,
            f"GIT_{role}_DATE": f"@{self.date}",
        }


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: Person
    committer: Person
    message: str

    @property
    def by_harness(self) -> bool:
        return self.author.email == identity("Harness")["GIT_AUTHOR_EMAIL"]


def commits_between(git: Git, base: str, tip: str) -> list[Commit]:
    """Parents come before their children."""
    if base == tip:
        return []
    options = ("--reverse", "--topo-order", "--date=raw", f"--format=%x00{_FORMAT}")
    fields = git.raw("rev-list", *options, tip, f"^{base}", "--").decode(errors="replace").split("\0")
    rows = (fields[at + 1 : at + 1 + _FIELDS] for at in range(0, len(fields) - 1, _FIELDS + 1))
    commits = []
    for name, parents, *people, message in rows:
        author, committer = Person(*people[:3]), Person(*people[3:])
        commits.append(Commit(name, tuple(parents.split()), author, committer, message))
    return commits


def rewrite(
    git: Git,
    commits: Sequence[Commit],
    base: str,
    onto: str,
    files: Callable[[Tree], Tree],
    words: Callable[[Commit], Commit] = lambda commit: commit,
) -> str:
    """The last of the commits that follow `base`, made again to follow `onto`.

    One that stays the same keeps its id. One whose changes all fall away is dropped.
    """
    made, last = {base: onto}, onto

    def new_parent(old: str) -> str:
        """One from before the base stays only if the base does."""
        if base == onto:
            return made.get(old, old)
        return made.get(old, onto)

    for commit in commits:
        parents = tuple(dict.fromkeys(map(new_parent, commit.parents)))
        before, new = git.tree(commit.id), words(commit)
        after = files(before)
        if (parents, after, new) == (commit.parents, before, commit) and not commit.by_harness:
            last = commit.id
        elif len(parents) == 1 and after == git.tree(parents[0]) and not _meant_empty(git, commit, before):
            last = parents[0]
        else:
            writer = git.using(**new.author.variables("AUTHOR"), **new.committer.variables("COMMITTER"))
            last = writer.commit(write_tree(git, after), new.message, *parents)
        made[commit.id] = last
    return last


def _meant_empty(git: Git, commit: Commit, files: Tree) -> bool:
    return not commit.by_harness and [files] == [git.tree(parent) for parent in commit.parents]
