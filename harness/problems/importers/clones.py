"""The suite's own clones of the repositories that its problems come from."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.system.files import remove, write_atomic
from harness.system.git.plumbing import Git, GitError, run_git
from harness.system.git.sources import Repository, Source
from harness.system.text import one_line

CLONES_FOLDER = ".sources"
REPOSITORY_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_OF_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class Clones:
    """Each is made when it is first needed: from the path in `local`, which is only read, or from GitHub."""

    def __init__(self, suite: Path, local: Mapping[str, Path], starting: Callable[[str], None]) -> None:
        self._folder, self._starting = suite.resolve() / CLONES_FOLDER, starting
        self._local = {name.lower(): path.resolve() for name, path in local.items()}
        self._failed: dict[str, HarnessError] = {}
        self._turn = threading.Lock()

    def local(self, name: str) -> Path | None:
        return self._local.get(name.lower())

    def of(self, name: str) -> Repository:
        if not REPOSITORY_NAME.fullmatch(name):
            raise HarnessError(f"{name!r} is not the name of a repository, as in OWNER/NAME")
        folder = self._folder / name.lower().replace("/", "__")
        with self._turn:
            if name in self._failed:
                raise self._failed[name]
            if not folder.exists():
                self._clone(name, folder)
        return Repository(folder, folder / ".git", folder / ".git")

    def with_commit(self, name: str, commit: str) -> Repository:
        """A commit that is on no branch, or is newer than the clone, is fetched by its id."""
        repository = self.of(name)
        if not repository.resolve(commit):
            with self._turn, suppress(GitError):
                _as_the_user(repository.top, "fetch", "-q", "--no-tags", "--", self._origin(name), commit)
        if not repository.resolve(commit):
            raise HarnessError(f"its commit is not in the repository: {self._origin(name)} lacks {commit}")
        return repository

    def _origin(self, name: str) -> str:
        return str(self.local(name) or f"https://github.com/{name}.git")

    def _clone(self, name: str, folder: Path) -> None:
        """It is made aside and moved in, so that a kill leaves all of it or none."""
        self._starting(name)
        write_atomic(self._folder / ".gitignore", "*\n")
        draft = folder.with_name(f".{folder.name}")
        remove(draft)
        try:
            _as_the_user(self._folder, "clone", "-q", "--no-checkout", "--", self._origin(name), str(draft))
        except GitError as error:
            remedy = f"If you have a clone, name it with --repo {name}=PATH"
            self._failed[name] = HarnessError(
                f"{name} cannot be cloned: {one_line(str(error), 300)}. {remedy}"
            )
            raise self._failed[name] from None
        Git(draft / ".git")("commit-graph", "write", "--reachable")  # every start walks the history
        draft.rename(folder)


def one_file(source: Source, path: str) -> bytes:
    """Unlike `Source.read`, it does not need the commit's other files, which a partial clone lacks."""
    return source.git.raw("cat-file", "blob", source.tree[path].id)


def _as_the_user(folder: Path, *args: str) -> None:
    """With the user's settings and variables, which may name a proxy or hold a login."""
    env = {name: value for name, value in os.environ.items() if name not in _OF_A_REPOSITORY}
    run_git(args, env | {"GIT_TERMINAL_PROMPT": "0"}, folder)
