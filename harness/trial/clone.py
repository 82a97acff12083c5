"""An agent's clone. The harness reads files and objects from it, but never uses it as a repository.

So no hook, filter or setting that the agent put there ever runs.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.system.files import remove, scratch
from harness.system.git import SUBMODULE, Git, GitError, TreeEntry
from harness.system.sandbox import SandboxDirs
from harness.system.trees import write_tree
from harness.system.variables import Secrets
from harness.textfile import decode
from harness.trial.repo import TrialRepo

_NEVER_COMMITTED = "__pycache__/\n*.pyc\n.pytest_cache/\n.venv/\nnode_modules/\n*.egg-info/\n"
_TEXT_LIMIT = 5 * 1024 * 1024


class Work(NamedTuple):
    commit: str
    remarks: list[str]


class Clone:
    def __init__(self, folder: Path, repo: TrialRepo, dirs: SandboxDirs | None = None) -> None:
        self.folder, self._repo = folder, repo
        self._made_by_setup = folder.with_name("made-by-setup")

    def reset(self, commit: str, *, cold: bool) -> None:
        """Put the clone at the commit, with a new `.git`. Unless `cold`, ignored files stay."""
        remove(self.folder if cold else self.folder / ".git")
        git = self._new_git(self.folder / ".git")
        self._repo.git.copy_to(git, commit)
        git.set_branch("main", commit)
        git("read-tree", "--reset", "-u", commit)
        if not cold:
            with suppress(GitError):
                git("clean", "-fdq")

    def untracked(self, commit: str) -> set[str]:
        with scratch() as place:
            git = self._new_git(place).borrowing(self._repo.git.objects)
            git("read-tree", commit)
            listing = git.raw("ls-files", "-oz", "--exclude-standard", "--directory", "--no-empty-directory")
        return set(os.fsdecode(listing).split("\0")[:-1])

    def keep_out(self, paths: set[str]) -> None:
        """What setup made is no part of the Builder's work."""
        patterns = "".join("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) + "\n" for path in sorted(paths))
        with self._made_by_setup.open("ab") as file:
            file.write(os.fsencode(patterns))
        if self._plain(".git/info/exclude"):
            (self.folder / ".git/info/exclude").write_bytes(self._excludes())

    def read(self, path: str) -> str | None:
        """A text file's content. Links are not followed, as they could lead out of the sandbox."""
        file = self._plain(path)
        if not file or not file.is_file():
            return None
        try:
            with file.open("rb") as handle:
                return decode(handle.read(_TEXT_LIMIT), path)
        except (HarnessError, OSError):
            return None

    def collect(self, base: str, secrets: Secrets) -> Work:
        """Bring the agent's commits into the shared repository, and on top what it left uncommitted."""
        if not self.folder.is_dir():
            return Work(base, [])
        head, objects = self._head(), self._plain(".git/objects")
        if head and head != base and objects and not self._borrows():
            with suppress(GitError):  # rewritten or damaged history; then only the files count
                return self._collect(base, head, [objects], secrets)
        return self._collect(base, base, [], secrets)

    def _collect(self, base: str, parent: str, objects: list[Path], secrets: Secrets) -> Work:
        with scratch() as place:
            git = self._new_git(place).borrowing(self._repo.git.objects, *objects)
            if parent != base:
                git("merge-base", "--is-ancestor", base, parent)
            git("read-tree", parent)
            remarks = []
            try:
                git("add", "-A", "--ignore-errors")
            except GitError as error:
                remarks.append(f"Some files could not be committed: {error}")
            tree = git("write-tree")
            same = tree == git("rev-parse", f"{parent}^{{tree}}")
            commit = parent if same else git.commit(tree, "Commit what the Builder left uncommitted", parent)
            if commit == base:
                return Work(base, remarks)
            if secrets and (name := secrets.found_in(_new_objects(git, commit, base))):
                commit = self._without_secrets(git, tree, base, secrets)
                remarks.append(
                    f"The value of {name} was in the commits, so they were squashed and its files left out."
                )
            git.copy_to(self._repo.git, commit, f"^{base}")
        return Work(commit, remarks)

    def _without_secrets(self, git: Git, tree: str, base: str, secrets: Secrets) -> str:
        def holds(entry: TreeEntry | None) -> bool:
            if not entry or entry.mode == SUBMODULE:
                return False
            return bool(secrets.found_in(git.raw("cat-file", "blob", entry.id)))

        old, clean = self._repo.tree(base), {}
        for path, entry in git.tree(tree).items():
            # A file that came with the value in it may still be edited.
            leaks = entry != old.get(path) and holds(entry) and not holds(old.get(path))
            if not leaks and not secrets.found_in(os.fsencode(path)):
                clean[path] = entry
            elif path in old:
                clean[path] = old[path]
        return git.commit(
            write_tree(git, clean), "Commit the Builder's work, without a secret that was in it", base
        )

    def _new_git(self, directory: Path) -> Git:
        git = Git.create(directory, self.folder, sha256=self._repo.sha256)
        (directory / "info/exclude").write_bytes(self._excludes())
        return git

    def _excludes(self) -> bytes:
        return _NEVER_COMMITTED.encode() + (
            self._made_by_setup.read_bytes() if self._made_by_setup.exists() else b""
        )

    def _plain(self, path: str) -> Path | None:
        file = self.folder / path
        return file if Path(os.path.realpath(file)) == file and os.path.lexists(file) else None

    def _borrows(self) -> bool:
        """Whether its objects could come from elsewhere, such as the user's repository."""
        objects = self.folder / ".git/objects"
        entries = [*objects.glob("*"), *objects.glob("*/*")]
        return any(path.name == "alternates" or path.is_symlink() or path.is_fifo() for path in entries)

    def _head(self) -> str | None:
        head = (self.read(".git/HEAD") or "").strip()
        if branch := re.fullmatch(r"ref: (refs/[\w./-]+)", head):
            packed = re.search(
                rf"^(\w+) {re.escape(branch[1])}$", self.read(".git/packed-refs") or "", re.MULTILINE
            )
            head = (self.read(f".git/{branch[1]}") or (packed[1] if packed else "")).strip()
        return head if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", head) else None


def _new_objects(git: Git, commit: str, base: str) -> bytes:
    names = git.raw("rev-list", "--objects", "--no-object-names", commit, f"^{base}")
    return git.raw("cat-file", "--batch", stdin=names)
