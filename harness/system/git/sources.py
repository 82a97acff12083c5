"""Reading a user's repository, its commits and their files. `checkout.py` lays those out."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.errors import HarnessError
from harness.system.digests import digest, digest_of
from harness.system.files import clear_way, scratch
from harness.system.git import history, partial
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import SUBMODULE, SYMLINK, Git, GitError, Tree, TreeEntry, joined
from harness.system.git.plumbing import as_user as as_user
from harness.system.git.trees import add_to_index, edit_tree, store

USUAL_BRANCHES = ("main", "master", "trunk")
DEFAULT_BRANCHES = tuple(
    f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in ("HEAD", *USUAL_BRANCHES)
)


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
        paths = os.fsdecode(found).splitlines()
        if len(paths) != 3:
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

    @property
    def is_shallow(self) -> bool:
        return (self.common / "shallow").exists()

    def merge_base(self, one: str, other: str) -> str | None:
        """None if their histories never meet. A shallow clone cannot know that, so there it is an error."""
        with suppress(GitError):
            return self.git("merge-base", "--end-of-options", one, other)
        if self.is_shallow:
            raise HarnessError(
                f"this shallow clone ends before the histories of {one[:40]} and {other[:40]} meet; "
                "run `git fetch --unshallow`, or check out with `fetch-depth: 0` in GitHub Actions"
            )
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
        if relative == ".":
            return ""
        return f"{relative}/"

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
        if self.temporary:
            return None
        return self.revision

    @cached_property
    def head(self) -> str:
        """The commit that git shows in a checkout. In a trial, that is the work without the ledger."""
        return history.work_commit(self.git, self.revision)

    @cached_property
    def refs(self) -> history.Refs:
        refs = history.shown_refs(self.git)
        if self.branches:
            return refs
        return history.tags(refs)

    @cached_property
    def identity(self) -> str:
        """The same for sources of which `checkout.lay_out` writes the same."""
        shallow = self.git.directory / "shallow"
        return digest_of(
            (self.head, self.prefix, sorted(self.refs.items()), len(self.own_object_folders)),
            self.head != self.revision and self.tree,
            shallow.exists() and shallow.read_bytes(),
            [inner.identity for inner in self.submodules.values()],
        )

    @property
    def tree_name(self) -> str:
        return f"{self.revision}:{self.prefix.rstrip('/')}"

    def files_with(self, pattern: str, *options: str, among: Sequence[str] = ()) -> list[str]:
        """The text files in which `git grep` finds it."""
        try:
            found = self.git.names("grep", "-lzI", *options, "-e", pattern, self.tree_name, "--", *among)
        except GitError:  # nothing matches
            return []
        return [name.removeprefix(self.tree_name).lstrip(":/") for name in found]

    @cached_property
    def tree(self) -> Tree:
        with suppress(GitError):
            return self.git.tree(self.tree_name)
        try:  # a partial clone may lack even the folders
            return self.git.borrowing(*self.own_object_folders).tree(self.tree_name)
        except GitError as error:
            if not self.prefix:
                raise GitError(f"commit {self.revision[:10]} cannot be read: {error}") from None
            raise HarnessError(
                f"the workspace {self.prefix} is not in commit {self.revision[:10]}; "
                "commit it, or check the files as they are with `harness verify --worktree`"
            ) from None

    @cached_property
    def head_tree(self) -> Tree:
        return self.git.borrowing(*self.own_object_folders).tree(self.head)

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
        """Those that git is told not to fetch may be absent. Their folders are then empty, as in a clone."""
        found = {}
        for path, entry in self.tree.items():
            if entry.mode != SUBMODULE:
                continue
            if inner := self._submodule(path, entry.id):
                found[path] = inner
            elif self.prefix + path not in self._optional_submodules:
                raise HarnessError(
                    f"the submodule {path} lacks commit {entry.id[:10]} here; "
                    "run `git submodule update --init --recursive --checkout`"
                )
        return found

    def _submodule(self, path: str, commit: str) -> "Source | None":
        if not self.top:
            return None
        folder = self.top / self.prefix / path
        if not (folder / ".git").exists():
            return None
        inner = Repository.find(folder)
        if not inner:
            return None
        if inner.resolve(commit):
            return inner.source(commit, inner.top)
        for objects in self.git.object_folders:
            kept = submodule_store(objects.parent, self.prefix + path)
            if kept.is_dir():
                return Source(Git(kept), commit, "", inner.top)
        return None

    @cached_property
    def _optional_submodules(self) -> list[str]:
        """The paths of those that have `update = none` in .gitmodules."""
        git = self.git.borrowing(*self.own_object_folders)
        try:
            entries = git.names("config", "-z", "--list", "--blob", f"{self.revision}:.gitmodules")
        except GitError:
            return []
        settings = dict(entry.partition("\n")[::2] for entry in entries)
        skipped = [key for key, value in settings.items() if key.endswith(".update") and value == "none"]
        return [settings.get(key.removesuffix("update") + "path", "") for key in skipped]

    @cached_property
    def own_object_folders(self) -> list[Path]:
        """Where its files and history are. Those of its files that a partial clone lacks are fetched."""
        return [*self.git.object_folders, *partial.completing(self.git, self.revision, self.tree_name)]

    @property
    def object_folders(self) -> list[Path]:
        """Its own, and those of its submodules."""
        inner = (folder for source in self.submodules.values() for folder in source.object_folders)
        return [*self.own_object_folders, *inner]

    def scratch_git(self, directory: Path, work_tree: Path | None = None) -> Git:
        """A new repository that reads all of this source's objects."""
        git = Git.create(directory, work_tree, sha256=len(self.revision) > 40)
        git.borrow(*self.object_folders)
        git.end_history_like(self.git)
        return git

    def read(self, path: str) -> bytes:
        """A file as it is stored. That of a link is its target."""
        return self.git.borrowing(*self.object_folders).raw("cat-file", "blob", self.files[path].id)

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
