"""Reading a user's repository, its commits and their files. `checkout.py` lays those out."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.errors import HarnessError
from harness.system.digests import digest, digest_of
from harness.system.files import clear_way, scratch
from harness.system.git import history
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import SUBMODULE, SYMLINK, Git, GitError, Tree, TreeEntry, joined, run_git
from harness.system.git.trees import add_to_index, edit_tree, store
from harness.system.variables import picked

DEFAULT_BRANCHES = tuple(
    f"refs/{place}/{name}"
    for place in ("remotes/origin", "heads")
    for name in ("HEAD", "main", "master", "trunk")
)


def as_user(folder: Path, *args: str) -> bytes:
    """A query that runs nothing, with the user's own settings. They say which folders are safe."""
    names = [name for name in os.environ if name.startswith(("GIT_CONFIG_", "GIT_COMMITTER_"))]
    return run_git(args, picked(["HOME", "XDG_CONFIG_HOME", "SUDO_UID", "EMAIL", *names]), folder)


@dataclass(frozen=True)
class Repository:
    """A user's repository."""

    top: Path
    own: Path  # this work tree's git directory
    common: Path  # the one with the objects, which differs in a linked worktree

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        while not folder.is_dir():
            folder = folder.parent
        query = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        try:
            found = as_user(folder, *query)
        except GitError as error:
            if "not a git repository" in str(error):
                return None
            raise
        if len(paths := os.fsdecode(found).splitlines()) != 3:
            raise HarnessError("git 2.31 or newer is needed")
        return cls(*map(Path, paths))

    @property
    def git(self) -> Git:
        return Git(self.own)

    def in_each_work_tree(self, path: Path) -> list[Path]:
        """Where this work tree and the others have the same path. It need not exist there."""
        listing = os.fsdecode(self.git.raw("worktree", "list", "--porcelain"))
        tops = re.findall(r"^worktree (.*)\n(?!bare$)", listing, re.MULTILINE)
        return [Path(top, path.relative_to(self.top)) for top in tops if path.is_relative_to(self.top)]

    def resolve(self, revision: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def fork_point(self, revision: str) -> str | None:
        """Where the revision left the default branch, if there is one and their histories meet."""
        known = history.listed_refs(self.git, *DEFAULT_BRANCHES)
        for name in filter(known.get, DEFAULT_BRANCHES):
            if known[name] == revision:
                return revision
            with suppress(GitError):
                return self.git("merge-base", known[name], revision)
        return None

    def common_ancestor(self, commits: Iterable[str]) -> str | None:
        """The last commit that HEAD shares with all of these that are here."""
        known = [commit for commit in map(self.resolve, commits) if commit]
        if not known:
            return None
        try:
            return self.git("merge-base", "--octopus", "HEAD", *known)
        except GitError:
            return None

    def prefix(self, folder: Path) -> str:
        """The folder's path in a tree: "" for the top, otherwise with a last slash."""
        relative = folder.resolve().relative_to(self.top).as_posix()
        return "" if relative == "." else f"{relative}/"

    def source(self, commit: str, folder: Path) -> "Source":
        return Source(Git(self.common), commit, self.prefix(folder), self.top)


@dataclass(frozen=True)
class Source:
    """A folder of a commit. `worktree` and `archive` would run the repository's hooks and filters."""

    git: Git
    revision: str
    prefix: str = ""
    top: Path | None = None  # the work tree, where submodules are found
    temporary: bool = False  # it stands for files that nobody has committed
    branches: bool = True  # without them in its checkouts, its identity outlasts new commits

    @property
    def commit(self) -> str | None:
        """The commit that a verdict can name."""
        return None if self.temporary else self.revision

    @cached_property
    def head(self) -> str:
        """The commit that git shows in a checkout. In a trial, that is the work without the ledger."""
        return history.work_commit(self.git, self.revision)

    @cached_property
    def refs(self) -> history.Refs:
        refs = history.shown_refs(self.git)
        return refs if self.branches else history.tags(refs)

    @cached_property
    def identity(self) -> str:
        """The same for sources of which `checkout.lay_out` writes the same."""
        shallow = self.git.directory / "shallow"
        return digest_of(
            (self.head, self.prefix, sorted(self.refs.items()), len(self.git.object_folders)),
            self.head != self.revision and self.tree,
            shallow.exists() and shallow.read_bytes(),
            [inner.identity for inner in self.submodules.values()],
        )

    @property
    def tree_name(self) -> str:
        return f"{self.revision}:{self.prefix.rstrip('/')}"

    @cached_property
    def tree(self) -> Tree:
        try:
            return self.git.tree(self.tree_name)
        except GitError as error:
            if not self.prefix:
                raise GitError(f"commit {self.revision[:10]} cannot be read: {error}") from None
            raise HarnessError(
                f"the workspace {self.prefix} is not in commit {self.revision[:10]}; "
                "commit it, or check the files as they are with `harness verify --worktree`"
            ) from None

    @cached_property
    def head_tree(self) -> Tree:
        return self.git.tree(self.head)

    @cached_property
    def files(self) -> Tree:
        """The tree, with its submodules' files in place."""
        files = {path: entry for path, entry in self.tree.items() if entry.mode != SUBMODULE}
        for path, inner in self.submodules.items():
            files |= {f"{path}/{name}": entry for name, entry in inner.files.items()}
        return files

    @property
    def links(self) -> list[str]:
        return [path for path, entry in self.tree.items() if entry.mode == SYMLINK]

    @cached_property
    def submodules(self) -> dict[str, "Source"]:
        return {
            path: self._submodule(path, entry.id)
            for path, entry in self.tree.items()
            if entry.mode == SUBMODULE
        }

    def _submodule(self, path: str, commit: str) -> "Source":
        folder = self.top / self.prefix / path if self.top else None
        inner = Repository.find(folder) if folder and (folder / ".git").exists() else None
        if inner and inner.resolve(commit):
            return inner.source(commit, inner.top)
        for objects in self.git.object_folders:
            if inner and (kept := submodule_store(objects.parent, self.prefix + path)).is_dir():
                return Source(Git(kept), commit, "", inner.top)
        raise HarnessError(
            f"the submodule {path} lacks commit {commit[:10]} here; "
            "run `git submodule update --init --recursive`"
        )

    @property
    def object_folders(self) -> list[Path]:
        """Where the objects of its files and history are."""
        inner = (folder for source in self.submodules.values() for folder in source.object_folders)
        return [*self.git.object_folders, *inner]

    def scratch_git(self, directory: Path, work_tree: Path | None = None) -> Git:
        """A new repository that reads all of this source's objects."""
        git = Git.create(directory, work_tree, sha256=len(self.revision) > 40)
        git.borrow(*self.object_folders)
        git.end_history_like(self.git)
        return git

    def read(self, path: str) -> bytes:
        """A file as it is stored. That of a link is its target."""
        git = self.git.borrowing(*self.object_folders) if self.submodules else self.git
        return git.raw("cat-file", "blob", self.files[path].id)

    def file(self, path: str) -> File:
        return File(self.read(path), self.files[path].mode)

    def write(self, paths: Iterable[str], folder: Path) -> None:
        """Put these files into the folder as a checkout has them, in place of whatever is there."""
        paths = list(paths)
        with scratch() as place:
            (place / "work").mkdir()
            git = self.scratch_git(place / "git", place / "work")
            add_to_index(git, self.files)
            git("checkout-index", "-z", "--stdin", stdin=joined(paths))
            for path in paths:
                shutil.move(place / "work" / path, clear_way(folder, path))

    @contextmanager
    def edited(self, edits: Edits) -> Iterator["Source"]:
        """The source with these edits. The same edits always give the same commit."""
        if not edits:
            yield self
            return
        with scratch() as place:
            git = self.scratch_git(place).dated(self.git.show(self.head, "%ct"))
            history.show_refs(git, self.refs)
            history.write_refs(git, self.refs)
            changes = self._stored(git, edits)
            commit = git.commit(edit_tree(git, self.head, changes), "Change some files", self.head)
            if self.head != self.revision:
                tree = edit_tree(git, self.revision, changes)
                commit = history.commit_on_top(git, tree, "Add the ledger", commit)
            yield replace(self, git=git, revision=commit)

    def _stored(self, git: Git, edits: Edits) -> dict[str, TreeEntry | None]:
        """The edits as entries of the commit's whole tree."""
        files = {path: file for path, file in edits.items() if file}
        stored = store(git, {path: file.content for path, file in files.items()})
        changes: dict[str, TreeEntry | None] = dict.fromkeys(self.prefix + path for path in edits)
        for path, file in files.items():
            changes[self.prefix + path] = TreeEntry(file.mode, stored[path].id)
        return changes


def submodule_store(directory: Path, path: str) -> Path:
    """Where the git directory of a snapshot keeps that of a submodule."""
    return directory / "submodules" / digest(os.fsencode(path))[:16]
