"""Which commit a piece of work is compared with. It is always one that the work descends from."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from harness.errors import HarnessError
from harness.system.git.plumbing import GitError
from harness.system.git.sources import USUAL_BRANCHES, Repository

_FETCH = "run `git fetch --unshallow`, or check out with `fetch-depth: 0` in GitHub Actions"


class Base(NamedTuple):
    commit: str
    name: str  # such as "main", or "the commit before"


class Bases:
    """For the work at `tip`, which is HEAD if `is_head`."""

    def __init__(self, repository: Repository, tip: str, *, is_head: bool) -> None:
        self._repository, self._tip, self._is_head = repository, tip, is_head

    def named(self, revision: str) -> Base:
        """Where the work left this revision."""
        commit = self._repository.resolve(revision)
        if not commit:
            raise HarnessError(f"--base {revision}: there is no such commit{self._how_to_fetch(revision)}")
        fork = self._repository.merge_base(commit, self._tip)
        if not fork:
            raise HarnessError(f"--base {revision}: the work has no commit in common with it")
        return Base(fork, revision)

    def of_a_branch(self) -> Base | None:
        """Where the work left the default branch. None on that branch itself."""
        forks = [fork for name in self._default_branches if (fork := self._fork(name))]
        if not forks:
            return None
        latest = forks[0]
        if (
            len(forks) > 1
            and self._repository.merge_base(forks[0].commit, forks[1].commit) == forks[0].commit
        ):
            latest = forks[1]
        is_on_another = self._branch not in (None, self._default_name)
        return latest if latest.commit != self._tip or is_on_another else None

    def of_the_upstream(self) -> Base | None:
        """Where the work left what has been pushed, if it is ahead of that."""
        for name in (self._branch and f"{self._branch}@{{upstream}}", f"origin/{self._default_name}"):
            if name and self._repository.resolve(name):
                fork = self._fork(self._asked("rev-parse", "--abbrev-ref", name) or name)
                return fork if fork and fork.commit != self._tip else None
        return None

    def last_commit(self) -> Base:
        return Base(self._tip, "the last commit")

    def commit_before(self) -> Base | None:
        """None for a first commit."""
        header = self._repository.git("cat-file", "commit", self._tip).partition("\n\n")[0]
        parents = [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]
        if parents and not self._repository.resolve(parents[0]):
            raise HarnessError(f"this shallow clone lacks the commit before {self._tip[:10]}; {_FETCH}")
        return Base(parents[0], "the commit before") if parents else None

    def _fork(self, name: str) -> Base | None:
        fork = self._repository.merge_base(name, self._tip)
        return Base(fork, name) if fork else None

    @cached_property
    def _default_name(self) -> str | None:
        of_origin = self._refs.get("origin/HEAD", "").removeprefix("origin/")
        usual = (name for name in USUAL_BRANCHES if name in self._refs or f"origin/{name}" in self._refs)
        return of_origin or next(usual, None)

    @property
    def _default_branches(self) -> list[str]:
        """That of origin first, then the local one."""
        name = self._default_name
        return [branch for branch in (f"origin/{name}", name) if branch in self._refs]

    @cached_property
    def _refs(self) -> dict[str, str]:
        """The branches here and of origin, each with the one that it stands for, if any."""
        form = "--format=%(refname:lstrip=2) %(symref:lstrip=2)"
        listing = self._repository.git("for-each-ref", form, "refs/heads", "refs/remotes/origin")
        return {name: target for name, _, target in (line.partition(" ") for line in listing.splitlines())}

    @cached_property
    def _branch(self) -> str | None:
        return self._asked("symbolic-ref", "--quiet", "--short", "HEAD") if self._is_head else None

    def _asked(self, *query: str) -> str | None:
        with suppress(GitError):
            return self._repository.git(*query)
        return None

    def _how_to_fetch(self, revision: str) -> str:
        if f"origin/{revision}" in self._refs:
            return f" here, but there is origin/{revision}"
        if self._repository.is_shallow:
            return f" in this shallow clone; fetch its branch and {_FETCH}"
        return ""
