"""A trial's shared repository. Only the harness writes to it, and only through plumbing."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.project import LEDGER_FOLDER
from harness.system.files import remove, scratch
from harness.system.git import Git, GitError, Tree
from harness.system.sources import CommitSource
from harness.system.text import excerpt
from harness.system.trees import below, write_tree

REPO_FOLDER = "repo"
_DIFF_LIMIT = 60_000


class TrialRepo:
    def __init__(self, folder: Path, start: Path, commit: str) -> None:
        self.folder = folder / REPO_FOLDER
        self.sha256 = len(commit) > 40
        if not self.folder.exists():  # made aside and moved in, so that a crash leaves all of it or none
            draft = folder / f".{REPO_FOLDER}"
            remove(draft)
            git = Git.create(draft / ".git", draft, sha256=self.sha256)
            shutil.copytree(start / "objects", git.objects, dirs_exist_ok=True)
            git.set_branch("main", commit)
            draft.rename(self.folder)
        self.git = Git(self.folder / ".git", self.folder)
        self._sources: dict[str, CommitSource] = {}

    def source(self, commit: str) -> CommitSource:
        return self._sources.setdefault(commit, CommitSource(self.git, commit))

    def tree(self, commit: str) -> Tree:
        return self.source(commit).tree

    def content(self, commit: str) -> Tree:
        """The commit's files without the ledger."""
        return {path: entry for path, entry in self.tree(commit).items() if not below(path, [LEDGER_FOLDER])}

    def read(self, commit: str, path: str) -> str:
        entry = self.tree(commit).get(path)
        return self.git.raw("cat-file", "blob", entry.id).decode(errors="replace") if entry else ""

    def commit(self, tree: Tree, message: str, parent: str) -> str:
        """A commit with these files; the parent itself if it has them already."""
        return (
            parent
            if tree == self.tree(parent)
            else self.git.commit(write_tree(self.git, tree), message, parent)
        )

    def diff(self, old: str, new: str) -> str:
        if old == new:
            return ""
        patch = self.git("diff-tree", "-p", "-M", old, new, "--", ".", f":!{LEDGER_FOLDER}/REVIEW-*")
        return excerpt(patch, _DIFF_LIMIT)

    def merge(self, ours: str, theirs: str, branch: str, own_notes: Iterable[str]) -> tuple[str, list[str]]:
        """The merge commit, and its files that conflict. The ledger is ours, but for `own_notes`."""
        with scratch() as place:
            (place / "work").mkdir()
            git = Git.create(place / "git", place / "work", sha256=self.sha256)
            git.keep_bytes()
            git = git.using(GIT_OBJECT_DIRECTORY=str(self.git.objects))
            git.set_branch("main", ours)
            git.set_branch(branch, theirs)
            git("read-tree", "--reset", "-u", ours)
            failure = None
            try:
                git("merge", "--no-commit", "--no-ff", f"refs/heads/{branch}")
            except GitError as error:
                failure = error
            unmerged = os.fsdecode(git.raw("diff", "--name-only", "-z", "--diff-filter=U")).split("\0")[:-1]
            if failure and not unmerged:
                raise failure
            git("add", "-A", "-f")
            tree = git.tree(git("write-tree"))
        ledger = {path: entry for path, entry in self.tree(theirs).items() if below(path, [LEDGER_FOLDER])}
        tree |= ledger | {
            path: entry for path, entry in self.tree(ours).items() if below(path, [LEDGER_FOLDER])
        }
        tree |= {path: ledger[path] for path in own_notes if path in ledger}
        commit = self.git.commit(write_tree(self.git, tree), f"Merge {branch}", ours, theirs)
        return commit, [path for path in unmerged if not below(path, [LEDGER_FOLDER])]


def check_out(trial: Path) -> None:
    """Show the trial's last commit in its folder, for people to look at."""
    folder = trial / REPO_FOLDER
    (folder / ".git/index.lock").unlink(missing_ok=True)
    with suppress(GitError):  # a name that this file system refuses; the commit has it all the same
        Git(folder / ".git", folder)("read-tree", "--reset", "-u", "HEAD")
