"""An agent's clone. The harness reads files and objects from it, but never uses it as a repository.

So no hook, filter or setting that the agent put there ever runs.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from harness.ledger.names import LEDGER_FOLDER, is_status
from harness.system.files import clear_way, remove, scratch
from harness.system.git import checkout, history
from harness.system.git.plumbing import Git, GitError, joined
from harness.system.git.sources import Source
from harness.system.sandbox import SandboxDirs
from harness.trial.repo import TrialRepo

_NEVER_COMMITTED = b"__pycache__/\n*.pyc\n.pytest_cache/\n.venv/\nnode_modules/\n*.egg-info/\n"
_TEXT_LIMIT = 5 * 1024 * 1024


class Work(NamedTuple):
    commit: str
    remarks: list[str]
    held_back: tuple[str, ...] = ()  # files that hold a secret


class Clone:
    def __init__(self, folder: Path, repo: TrialRepo, dirs: SandboxDirs) -> None:
        self.folder, self.repo, self._dirs = folder, repo, dirs
        self._made_by_setup = folder.with_name("made-by-setup")

    def reset(self, commit: str, *, cold: bool) -> None:
        """Put the clone at the commit, with a new `.git` that borrows the history.

        A `cold` one keeps no ignored file, and can read no object of the trial that the commit lacks.
        """
        remove(self.folder if cold else self.folder / ".git")
        self.folder.mkdir(exist_ok=True)
        if any(self.folder.iterdir()):
            with self.scratch_git() as git, suppress(GitError):
                git("read-tree", "--reset", "-u", commit)
                git("clean", "-ffdq")
        source = self._set_apart(commit) if cold else self.repo.source(commit)
        checkout.lay_out(source, self._dirs)
        clear_way(self.folder, f"{LEDGER_FOLDER}/.keep")  # which makes the folder
        git = Git(self.folder / ".git", self.folder)
        # The project's own `main` stays where it is, for checks that compare with it.
        branch = next(name for name in _branch_names() if f"refs/heads/{name}" not in source.refs)
        git.set_branch(branch, source.head)
        (git.directory / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
        checkout.exclude(git, self._excludes())
        if not cold:  # the Builder may commit its notes like any file; they are taken out again later
            checkout.exclude(git, f"!/{LEDGER_FOLDER}/STATUS*\n".encode())
            if notes := [p for p in self.repo.tree(source.head) if is_status(p) and p in source.tree]:
                git = git.borrowing(*source.object_folders)
                git("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=joined(notes))

    def _set_apart(self, commit: str) -> Source:
        start, directory = self.repo.start, self.folder.with_name("commit.git")
        remove(directory)
        git = start.scratch_git(directory)
        self.repo.git.copy_to(git, commit, f"^{start.head}")
        history.show_refs(git, start.refs)
        history.mark_on_top(git, commit, self.repo.work(commit))
        return Source(git, commit)

    def untracked(self, commit: str) -> set[str]:
        with self.scratch_git() as git:
            git("read-tree", commit)
            return set(
                git.names("ls-files", "-oz", "--exclude-standard", "--directory", "--no-empty-directory")
            )

    def keep_out(self, paths: set[str]) -> None:
        """What setup made is no part of the Builder's work."""
        patterns = checkout.ignore_patterns(paths)
        with self._made_by_setup.open("ab") as file:
            file.write(patterns)
        if (excludes := self._plain(".git/info/exclude")) and excludes.is_file():
            checkout.exclude(Git(self.folder / ".git"), patterns)

    def read(self, path: str) -> str | None:
        """A text file's content. Links are not followed, as they could lead out of the sandbox."""
        file = self._plain(path)
        if not file or not file.is_file():
            return None
        try:
            with file.open("rb") as handle:
                return handle.read(_TEXT_LIMIT).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        except OSError:
            return None

    def head(self) -> str | None:
        head = (self.read(".git/HEAD") or "").strip()
        if branch := re.fullmatch(r"ref: (refs/[\w./-]+)", head):
            head = self._branch_tip(branch[1])
        if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", head):
            return head
        return None

    def _branch_tip(self, ref: str) -> str:
        if loose := self.read(f".git/{ref}"):
            return loose.strip()
        packed = re.search(rf"^(\w+) {re.escape(ref)}$", self.read(".git/packed-refs") or "", re.MULTILINE)
        return packed[1] if packed else ""

    @contextmanager
    def scratch_git(self, *, agents_objects: bool = False) -> Iterator[Git]:
        """A git directory of the harness's own for the clone's files, which reads the trial's objects."""
        with scratch() as place:
            git = Git.create(place, self.folder, sha256=self.repo.sha256).borrow_history(self.repo.git)
            checkout.exclude(git, self._excludes())
            if agents_objects:
                (place / "agents").mkdir()
                for folder in self._object_folders():
                    (place / "agents" / folder.name).symlink_to(folder)
                git = git.borrowing(place / "agents")
            yield git

    def _object_folders(self) -> list[Path]:
        """Those that hold plain files. A link, or a list in `info`, could lead to the user's repository."""
        objects = self._plain(".git/objects")
        if not objects:
            return []
        return [
            folder
            for folder in objects.glob("*")
            if folder.name != "info"
            and not any(path.is_symlink() or path.is_fifo() for path in (folder, *folder.glob("*")))
        ]

    def _excludes(self) -> bytes:
        if not self._made_by_setup.exists():
            return _NEVER_COMMITTED
        return _NEVER_COMMITTED + self._made_by_setup.read_bytes()

    def _plain(self, path: str) -> Path | None:
        file = self.folder / path
        if Path(os.path.realpath(file)) == file and os.path.lexists(file):
            return file
        return None


def _branch_names() -> Iterator[str]:
    yield from ("main", "trial")
    yield f"trial-{os.urandom(4).hex()}"
