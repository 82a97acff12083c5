"""The files to be checked, from a commit or from a folder, laid out in a new place."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from harness.errors import HarnessError
from harness.system.files import scratch
from harness.system.git import SUBMODULE, SYMLINK, Git, GitError, Tree, run_git
from harness.system.sandbox import SandboxDirs
from harness.system.variables import picked


class Source(Protocol):
    @property
    def commit(self) -> str | None: ...

    @property
    def links(self) -> list[str]:
        """The paths of its symbolic links."""

    def lay_out(self, dirs: SandboxDirs) -> None:
        """Put the files into the work folder."""


@dataclass(frozen=True)
class Repository:
    """A user's repository, which is only ever read."""

    top: Path
    own: Path  # this work tree's git directory
    common: Path  # the one with the objects, which differs in a linked worktree

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        while not folder.is_dir():
            folder = folder.parent
        query = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        try:
            # The user's own settings say which folders are safe, and this query runs nothing.
            found = run_git(query, picked(["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"]), folder)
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

    def resolve(self, revision: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def prefix(self, folder: Path) -> str:
        """The folder's path in a tree: "" for the top, otherwise with a last slash."""
        relative = folder.resolve().relative_to(self.top).as_posix()
        return "" if relative == "." else f"{relative}/"

    def source(self, commit: str, folder: Path) -> "CommitSource":
        return CommitSource(Git(self.common), commit, self.prefix(folder), self.top)

    def uncommitted(self, head: str, folder: Path) -> list[Path]:
        """Changed and untracked files. A scratch git directory keeps the user's filters from running."""
        with scratch() as place:
            git = Git.create(place, self.top, sha256=len(head) > 40).borrowing(self.common / "objects")
            (place / "HEAD").write_text(head + "\n")
            for file in (self.own / "index", *self.own.glob("sharedindex.*")):
                if file.exists():
                    shutil.copy2(file, place)
            if (self.common / "info/exclude").exists():
                shutil.copy(self.common / "info/exclude", place / "info")
            query = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
            found = git.using(GIT_LITERAL_PATHSPECS="1").raw(*query, "--", self.prefix(folder) or ".")
        return [self.top / line[3:] for line in os.fsdecode(found).split("\0")[:-1]]


@dataclass(frozen=True)
class CommitSource:
    """A folder of a commit. `worktree` and `archive` would run the source's hooks and filters."""

    git: Git
    commit: str
    prefix: str = ""
    top: Path | None = None  # the work tree, where submodules are found

    @property
    def _revision(self) -> str:
        return f"{self.commit}:{self.prefix.rstrip('/')}"

    @cached_property
    def tree(self) -> Tree:
        try:
            return self.git.tree(self._revision)
        except GitError:
            raise HarnessError(
                f"the workspace {self.prefix or './'} is not in commit {self.commit[:10]}; "
                "commit it, or check the files as they are with `harness verify --worktree`"
            ) from None

    @property
    def links(self) -> list[str]:
        return [path for path, entry in self.tree.items() if entry.mode == SYMLINK]

    def submodules(self) -> dict[str, "CommitSource"]:
        found = {}
        for path, entry in self.tree.items():
            if entry.mode != SUBMODULE:
                continue
            folder = self.top / self.prefix / path if self.top else None
            inner = Repository.find(folder) if folder and (folder / ".git").exists() else None
            if not inner or not inner.resolve(entry.id):
                raise HarnessError(
                    f"the submodule {path} lacks commit {entry.id[:10]} here; "
                    "run `git submodule update --init --recursive`"
                )
            found[path] = inner.source(entry.id, inner.top)
        return found

    def lay_out(self, dirs: SandboxDirs, target: Path | None = None) -> None:
        """The checkout is a repository too, so that checks can call git."""
        work = target or dirs.work
        submodules = self.submodules()
        git = Git.create(work / ".git", work, sha256=len(self.commit) > 40).borrowing(self.git.objects)
        try:
            git("read-tree", "--reset", "-u", self._revision)
        except GitError as error:
            raise HarnessError(
                f"commit {self.commit[:10]} cannot be checked out (a partial clone?): {error}"
            ) from None
        if self.prefix:
            git.set_branch("main", git.commit(self._revision, f"{self.prefix} at {self.commit}"))
        else:
            (git.directory / "HEAD").write_text(self.commit + "\n")
            refs = self.git.raw("for-each-ref", "--format=%(objectname) %(refname)")
            (git.directory / "packed-refs").write_bytes(refs)
            if (self.git.directory / "shallow").exists():
                shutil.copy(self.git.directory / "shallow", git.directory)
        objects = self.git.objects
        if dirs.sandbox.active:  # the source is hidden there, so its objects appear beside the checkout
            objects = dirs.root / f"objects-{len(dirs.mounts)}"
            dirs.mounts[objects] = self.git.objects
            dirs.readable += _lenders(self.git.objects)
        (git.objects / "info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        for path, inner in submodules.items():
            inner.lay_out(dirs, work / path)


@dataclass(frozen=True)
class FolderSource:
    """A copy of the files as they are, without those that git ignores."""

    folder: Path
    leave_out: Sequence[Path] = ()
    commit: None = None

    @cached_property
    def files(self) -> list[str]:
        if not self.folder.is_dir():
            raise HarnessError(f"the workspace {self.folder} is not a folder")
        names = [name for name in _visible(self.folder) if os.path.lexists(self.folder / name)]
        return [
            name for name in names if not any((self.folder / name).is_relative_to(p) for p in self.leave_out)
        ]

    @property
    def links(self) -> list[str]:
        return [name for name in self.files if (self.folder / name).is_symlink()]

    def lay_out(self, dirs: SandboxDirs) -> None:
        self.copy_to(dirs.work)

    def copy_to(self, target: Path) -> None:
        for name in self.files:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.folder / name, target / name, follow_symlinks=False)


def _lenders(objects: Path, depth: int = 5) -> list[Path]:
    """The object folders that a clone made with --shared or --reference borrows from."""
    file = objects / "info/alternates"
    lines = os.fsdecode(file.read_bytes()).splitlines() if depth and file.is_file() else []
    direct = [objects / line for line in lines if line and not line.startswith("#")]
    return [path for lender in direct for path in (lender, *_lenders(lender, depth - 1))]


def _visible(folder: Path) -> list[str]:
    query = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if Repository.find(folder):
        listing = run_git(query, picked(["HOME", "XDG_CONFIG_HOME"]), folder)
    else:
        with scratch() as place:
            listing = Git.create(place, folder).raw(*query)
    names = []
    for name in dict.fromkeys(os.fsdecode(listing).split("\0")[:-1]):
        path = folder / name
        if path.is_symlink() or not path.is_dir():
            names.append(name)
        elif (path / ".git").exists():
            names += [f"{name.rstrip('/')}/{inner}" for inner in _visible(path)]
    return names
