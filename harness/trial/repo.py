"""A trial's shared repository. Only the harness writes to it, and only through plumbing.

A commit of the trial is the work, with at most one commit on top that adds the ledger and the plans.
Checks, agents and the branch get the history of the work alone.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from harness.ledger.names import LEDGER_FOLDER, is_review
from harness.problems.start import is_ledger_file
from harness.system.digests import digest_of
from harness.system.files import remove, scratch
from harness.system.git import diffs, history
from harness.system.git.plumbing import Git, GitError, Tree
from harness.system.git.sources import Source
from harness.system.git.trees import differing, store, write_tree

REPO_FOLDER = "repo"
_REMEMBERED = 16  # commits
_SHOWN = f"/plans/*.md\n/{LEDGER_FOLDER}/*.md\n"


@dataclass(frozen=True)
class _RememberingGit(Git):
    """It lists the files of a recent commit without a process. Revisions are ids, never branches."""

    trees: dict[str, Tree] = field(default_factory=dict, compare=False, repr=False)

    def tree(self, revision: str) -> Tree:
        commit = revision.removesuffix(":")
        return self.trees.get(commit) or self.remember(commit, super().tree(revision))

    def remember(self, commit: str, tree: Tree) -> Tree:
        self.trees[commit] = tree
        for old in list(self.trees)[:-_REMEMBERED]:
            self.trees.pop(old, None)
        return tree


class TrialRepo:
    def __init__(self, folder: Path, start: Path, commit: str) -> None:
        self.folder = folder / REPO_FOLDER
        self.start = Source(Git(start), commit)
        self.sha256 = len(commit) > 40
        if not self.folder.exists():  # made aside and moved in, so that a crash leaves all of it or none
            draft = folder / f".{REPO_FOLDER}"
            remove(draft)
            git = Git.create(draft / ".git", draft, sha256=self.sha256)
            git.borrow_history(self.start.git, relative=True)
            git.configure("[gc]\n\tpruneExpire = never\n")  # only the journal names the earlier ledgers
            history.show_refs(git, self.start.refs)
            history.write_refs(git, history.tags(self.start.refs))
            history.mark_on_top(git, commit, self.start.head)
            git.set_branch("main", commit)
            draft.rename(self.folder)
        self.git = _RememberingGit(self.folder / ".git", self.folder)
        self.source = lru_cache(_REMEMBERED)(partial(Source, self.git))
        self.code = lru_cache(256)(self._code)
        self._blob = lru_cache(256)(partial(self.git.raw, "cat-file", "blob"))
        self._ledger: dict[str, str] = {}  # the texts of the last one, by id

    def work(self, commit: str) -> str:
        return history.work_commit(self.git, commit)

    def tree(self, commit: str) -> Tree:
        return self.source(commit).tree

    def content(self, commit: str) -> Tree:
        """The commit's files without the ledger."""
        return {path: entry for path, entry in self.tree(commit).items() if not is_ledger_file(path)}

    def _code(self, commit: str) -> str:
        """A name that is the same for commits whose files are the same, apart from the ledger."""
        return digest_of(sorted((path, *entry) for path, entry in self.content(commit).items()))

    def read(self, commit: str, path: str) -> str:
        entry = self.tree(commit).get(path)
        if not entry:
            return ""
        return self._ledger.get(entry.id) or self._blob(entry.id).decode(errors="replace")

    def store_ledger(self, texts: Mapping[str, str]) -> Tree:
        """These files for a tree. The next round reads them again, and needs no git process for that."""
        stored = store(self.git, texts)
        self._ledger = {entry.id: texts[path] for path, entry in stored.items()}
        return stored

    def holds(self, commits: Iterable[str]) -> bool:
        """Whether all that the trial has added up to these commits can still be read."""
        wanted = "".join(f"{name}\n" for name in (*commits, f"^{self.start.head}")).encode()
        try:
            with self.git.stream(
                "pack-objects", "--revs", "--stdout", "--window=0", "-q", stdin=wanted
            ) as pack:
                while pack.read(1 << 20):
                    pass
        except GitError:
            return False
        return True

    def commit(self, tree: Tree, message: str, parent: str) -> str:
        """The work of `parent` with another ledger: `tree` has all the files."""
        work = self.work(parent)
        for same in (parent, work):
            if tree == self.tree(same):
                return same
        commit = history.commit_on_top(self.git, write_tree(self.git, tree), message, work)
        ledger = [path for path in tree if is_ledger_file(path)]
        if not any(folder in tree for path in ledger for folder in map(str, PurePosixPath(path).parents)):
            self.git.remember(commit, tree)  # else git has dropped a file, or a folder of the same name
        return commit

    def diff(self, old: str, new: str) -> str:
        """What a turn changed, with the Builder's notes."""
        paths = {path for path in differing(self.tree(old), self.tree(new)) if not is_review(path)}
        return diffs.diff(self.source(old), self.source(new), paths)

    def merge(self, ours: str, theirs: str, branch: str, own_notes: Iterable[str]) -> tuple[str, list[str]]:
        """The merge commit, and its files that conflict. The ledger is ours, but for `own_notes`."""
        work, conflicts = self._merge_work(self.work(ours), self.work(theirs), branch)
        mine, other = self.tree(ours), self.tree(theirs)
        ledger = {path: entry for path, entry in other.items() if is_ledger_file(path)}
        on_top = set(differing(self.tree(self.work(ours)), mine))
        tree = {path: entry for path, entry in self.content(work).items() if path not in on_top}
        tree |= ledger | {
            path: entry for path, entry in mine.items() if path in on_top or is_ledger_file(path)
        }
        tree |= {path: ledger[path] for path in own_notes if path in ledger}
        return self.commit(tree, "Join the ledgers", work), [p for p in conflicts if not is_ledger_file(p)]

    def _merge_work(self, ours: str, theirs: str, branch: str) -> tuple[str, list[str]]:
        if ours == theirs:
            return ours, []
        with scratch() as place:
            (place / "work").mkdir()
            git = Git.create(place / "git", place / "work", sha256=self.sha256)
            git.keep_bytes()
            git.end_history_like(self.git)
            git = git.using(GIT_OBJECT_DIRECTORY=str(self.git.objects))
            git.set_branch("main", ours)
            git.set_branch(branch, theirs)
            git("read-tree", "--reset", "-u", ours)
            failure = None
            try:
                git("merge", "--no-commit", "--no-ff", f"refs/heads/{branch}")
            except GitError as error:
                failure = error
            unmerged = git.names("diff", "--name-only", "-z", "--diff-filter=U")
            if failure and not unmerged:
                raise failure
            git("add", "-A", "-f")
            return self.git.commit(git("write-tree"), f"Merge {branch}", ours, theirs), unmerged


def check_out(trial: Path) -> None:
    """Show the plans and the ledger in the trial's folder. The project's own tools would find the code."""
    git = Git(trial / REPO_FOLDER / ".git", trial / REPO_FOLDER)
    (git.directory / "index.lock").unlink(missing_ok=True)
    with suppress(GitError, FileNotFoundError):  # the commit has the files all the same
        if not (patterns := git.directory / "info/sparse-checkout").exists():
            git.configure("[core]\n\tsparseCheckout = true\n")
            patterns.write_text(_SHOWN)
        git("read-tree", "--reset", "-u", "HEAD")
