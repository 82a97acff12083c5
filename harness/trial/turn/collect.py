"""Taking a turn's work out of the Builder's clone, without what is not the Builder's to write."""

import os
from contextlib import suppress
from functools import partial

from harness.ledger.files import own_words
from harness.ledger.names import is_review, is_status, status_path
from harness.problems.start import copied_paths, is_ledger_file, plan_files
from harness.system.git import history
from harness.system.git.plumbing import SUBMODULE, Git, GitError, Tree, TreeEntry
from harness.system.git.rewrite import commits_between, rewrite
from harness.system.git.staging import stage
from harness.system.git.trees import add_to_index, below, covered, differing, store, write_tree
from harness.system.secrets import Secrets
from harness.system.text import one_line, printable
from harness.trial.context import Workplace
from harness.trial.turn.clone import Clone, Work

_PIECE = 4 * 1024 * 1024
_LONGEST_SECRET = 128 * 1024


def collect(clone: Clone, place: Workplace, base: str, secrets: Secrets) -> Work:
    """The agent's commits, then what it left uncommitted, and its notes on top, in the trial's repository.

    Plans, protected files and reviews are as they were. A full disk raises OSError.
    """
    if not clone.folder.is_dir():
        return Work(base, [])
    head, work = clone.head(), clone.repo.work(base)
    if head and head != work:
        # If the history is rewritten or damaged, only the files count.
        with clone.scratch_git(agents_objects=True) as git, suppress(GitError):
            git("merge-base", "--is-ancestor", work, head)
            return _Collector(git, clone, place, base, secrets).collect(head)
    try:
        with clone.scratch_git() as git:
            return _Collector(git, clone, place, base, secrets).collect(work)
    except GitError as error:
        if "fsck error" not in str(error):  # that is about the Builder's files; any other may be our fault
            raise
        return Work(base, [f"The turn's changes were undone, as one is unsafe: {one_line(str(error), 500)}"])


class _Collector:
    def __init__(self, git: Git, clone: Clone, place: Workplace, base: str, secrets: Secrets) -> None:
        self._git, self._clone, self._place, self._base, self._secrets = git, clone, place, base, secrets
        self._work = clone.repo.work(base)
        self._before, self._committed = clone.repo.tree(base), clone.repo.tree(self._work)
        self._copied = copied_paths(place.settings)
        # What the branch could not carry must not help a check to pass.
        self._guarded = (*place.protected, *place.left_out, *plan_files(place.phases), *self._copied)
        self._remarks: list[str] = []
        self._staged: tuple[Tree, str] | None = None  # the folder's files, and the id of their tree
        self._known: dict[str, Tree] = {}  # by commit, those that have just these files

    def collect(self, head: str) -> Work:
        git, base = self._git, self._base
        built = self._files(head)
        notes = self._notes(built)
        work, commit = self._commit(head, built, notes)
        if commit == base:
            return Work(base, self._remarks)
        new = (commit, f"^{base}", f"^{base}^{{tree}}")
        held_back: list[str] = []
        if self._secrets and (name := self._secret_in(*new)):
            clean = self._without_secrets(built)
            held_back = [printable(self._secrets.redact(path)) for path in differing(built, clean)]
            work, commit = self._commit(self._work, clean, notes)
            new = (commit, *new[1:])
            self._remarks.append(
                f"The value of {name} was in the commits, so they were squashed and its files left out."
            )
        git.copy_to(self._clone.repo.git, *new)
        history.mark_on_top(self._clone.repo.git, commit, work)
        for known in self._known.items():
            self._clone.repo.git.remember(*known)
        return Work(commit, self._remarks, tuple(held_back[:20]))

    def _files(self, head: str) -> Tree:
        """What is in the folder now, less what git ignores."""
        git, on_top = self._git, set(differing(self._committed, self._before))
        known = self._tree(head)
        known = {p: e for p, e in known.items() if p not in on_top and e.mode != SUBMODULE}
        known |= {path: self._before[path] for path in on_top & self._before.keys()}
        add_to_index(git, known)
        same = self._same_bytes(known)
        if unreadable := stage(git, lambda path: path not in same and not below(path, self._copied)):
            self._remarks.append(f"Some files could not be read or committed: {', '.join(unreadable[:20])}")
        built = git.tree(name := git("write-tree"))
        self._staged = built, name
        fixed = (path for path in differing(self._before, built) if self._is_guarded(path) or is_review(path))
        if undone := list(fixed):
            self._remarks.append(
                f"The Builder's changes to these files were undone: {', '.join(undone[:20])}"
            )
        return built

    def _tree(self, commit: str) -> Tree:
        if commit == self._work:
            return self._committed
        return self._git.tree(commit)

    def _same_bytes(self, known: Tree) -> set[str]:
        """Files that nobody touched, though git would now store them with other line ends."""
        if not any(path.endswith(".gitattributes") for path in known):
            return set()
        with self._clone.scratch_git() as plain:
            plain.keep_bytes()
            add_to_index(plain, known)
            return known.keys() - set(plain.names("ls-files", "-z", "--modified"))

    def _notes(self, built: Tree) -> Tree:
        """The STATUS files, with no verdict of the Builder's own. A .gitignore may hide them from git."""
        kept, texts = {}, {}
        for path in {*(status_path(phase.name) for phase in self._place.phases), *filter(is_status, built)}:
            if path in self._before and built.get(path) == self._before[path]:
                kept[path] = self._before[path]
            elif text := self._clone.read(path):
                texts[path] = self._secrets.redact(own_words(text)) + "\n"
        return kept | store(self._git, texts)

    def _commit(self, head: str, built: Tree, notes: Tree) -> tuple[str, str]:
        """The last commit of the work, and the one that has the ledger too."""
        git, files = self._git, self._work_files(built)
        work = rewrite(git, commits_between(git, self._work, head), self._work, self._work, self._work_files)
        if files != self._tree(work):
            work = self._commit_files(files, "Commit what the Builder left uncommitted", work)
        everything = {
            path: entry
            for path, entry in built.items()
            if not (self._is_guarded(path) or is_ledger_file(path))
        }
        everything |= notes | {p: e for p, e in self._before.items() if self._is_guarded(p) or is_review(p)}
        if work == self._work and everything == self._before:
            return work, self._base
        if everything == files:
            return work, work
        return work, self._commit_files(everything, "Keep the Builder's notes", work)

    def _commit_files(self, files: Tree, message: str, parent: str) -> str:
        if not self._staged or files != self._staged[0]:
            return self._git.commit(write_tree(self._git, files), message, parent)
        commit = self._git.commit(self._staged[1], message, parent)
        self._known[commit] = files
        return commit

    def _work_files(self, tree: Tree) -> Tree:
        """The tree with the ledger and the guarded files as the history has them."""

        def fixed(path: str) -> bool:
            return is_ledger_file(path) or self._is_guarded(path)

        own = {path: entry for path, entry in tree.items() if not fixed(path) and entry.mode != SUBMODULE}
        return own | {path: entry for path, entry in self._committed.items() if fixed(path)}

    def _is_guarded(self, path: str) -> bool:
        return covered(path, self._guarded)

    def _secret_in(self, *revisions: str) -> str | None:
        """The name of a secret in the objects of these revisions, which are read a piece at a time."""
        git, tail = self._git, b""
        with (
            git.stream("rev-list", "--objects", "--no-object-names", *revisions) as names,
            git.stream("cat-file", "--batch", stdin=names) as contents,
        ):
            for piece in iter(partial(contents.read, _PIECE), b""):
                if name := self._secrets.found_in(tail + piece):
                    return name
                tail = piece[-_LONGEST_SECRET:]
        return None

    def _without_secrets(self, built: Tree) -> Tree:
        def holds(entry: TreeEntry | None) -> bool:
            return bool(entry and self._secret_in(entry.id))

        old, clean = self._before, {}
        for path, entry in built.items():
            # A file that came with the value in it may still be edited.
            leaks = entry != old.get(path) and holds(entry) and not holds(old.get(path))
            if not leaks and not self._secrets.found_in(os.fsencode(path)):
                clean[path] = entry
            elif path in old:
                clean[path] = old[path]
        return clean
