"""The trees that the hook keeps: marking the files, and carrying other people's changes into a base."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from harness.app.hook import commits
from harness.app.hook.idle import Probe
from harness.app.hook.state import Checkout, Layout, Mark, State, Turn
from harness.system.files import held, lay_over, remove, scratch, write_atomic
from harness.system.git import history
from harness.system.git.plumbing import SUBMODULE, SYMLINK, Git, GitError, Tree, TreeEntry
from harness.system.git.snapshot import snapshot, stored
from harness.system.git.sources import Repository, Source
from harness.system.git.trees import differing, store, write_tree

# Python and the agents' CLIs write these by themselves.
_NO_WORK = re.compile(
    r"(^|/)(__pycache__/|\.claude/settings\.local\.json$"
    r"|\.opencode/(\.gitignore$|node_modules/|package(-lock)?\.json$|bun\.lockb?$))"
)
# In `git ls-files --stage -v`: a file that git is told to pass over, or a submodule.
_UNWATCHED = re.compile(rf"\0(?:[^H] \d+|H ({SUBMODULE})) \w+ \d\t([^\0]*)")
_MOST_BASES = 20  # of open findings. The last commit stands in for an older one
_MOST_COPIES = 1000  # objects of the last few commits, which an amend or a rebase would orphan


def read_settings(checkout: Checkout) -> bytes:
    with suppress(FileNotFoundError):
        return checkout.settings_file.read_bytes()
    return b""


class Trees:
    def __init__(self, checkout: Checkout, layout: Layout) -> None:
        self._checkout, self._layout = checkout, layout
        self._workspace, self._git = Path(layout.workspace), Git(checkout.store)

    @cached_property
    def repository(self) -> Repository | None:
        return Repository.find(self._workspace)

    def look(self, known: Mark | None) -> Mark:
        """If the files are those of `known`, so is the commit, and with it the runs that are kept."""
        settings, repository = read_settings(self._checkout), self.repository
        left_out = [*map(Path, self._layout.secrets), *self._inner_work_trees()]
        source = snapshot(self._workspace, self._checkout.store, left_out)
        head = commits.head_of(repository) if repository and source.top else None
        now = Mark(source.revision, source.git("rev-parse", source.tree_name), settings, head)
        if known and known.tree == now.tree and self.has(known):
            return replace(now, revision=known.revision)
        return self._pinned(now)

    def probe(self, others: Iterable[Path]) -> Probe | None:
        """What tells quickly that `look` would give the same. None outside git."""
        repository = self.repository
        if not repository:
            return None
        paths = [str(repository.own / name) for name in ("index", "HEAD", "logs/HEAD", "MERGE_HEAD")]
        prefix = f":(literal){repository.prefix(self._workspace)}"
        listing = os.fsdecode(repository.git.raw("ls-files", "-z", "--stage", "-v", "--", prefix))
        for submodule, name in _UNWATCHED.findall(f"\0{listing}"):
            paths.append(f"{repository.top / name}{'/' if submodule else ''}")
        paths += [f"{path}/" if path.is_dir() else str(path) for path in others]
        # The store's settings name no filter, so comparing a file runs nothing.
        index = {
            "GIT_DIR": str(self._checkout.store),
            "GIT_INDEX_FILE": str(repository.own / "index"),
            "GIT_WORK_TREE": str(repository.top),
        }
        return str(self._workspace), index, paths

    def source(self, mark: Mark) -> Source:
        if mark.head:
            return stored(self._workspace, self._checkout.store, mark.revision)
        return Source(self._git, mark.revision, temporary=True)

    def has(self, mark: Mark) -> bool:
        """Whether its files can still be read."""
        try:
            self._git("rev-list", "--objects", "--quiet", "--no-walk", "--missing=allow-any", mark.revision)
        except GitError:
            return False
        return True

    def changed(self, base: Mark, now: Mark) -> list[str]:
        """The files in which somebody's work differs."""
        if base.tree == now.tree:
            return []
        paths = self._git.names("diff-tree", "-r", "--name-only", "-z", base.tree, now.tree)
        return [path for path in paths if not _NO_WORK.search(path)]

    def last_commit(self, now: Mark) -> Mark:
        """What stands in for a base that is not known."""
        if not (now.head and now.head.commit):
            return now
        with suppress(GitError):  # the workspace is not committed
            return self._at(now.head.commit, now)
        return now

    def as_of(self, time: float, now: Mark) -> Mark:
        """A work tree as it was when the hook was not looking, by its log and the times of its files."""
        if not (self.repository and now.head):
            return now
        base = self.last_commit(replace(now, head=commits.head_at(self.repository, now.head, time)))
        file = self._checkout.settings_file
        if file.is_relative_to(self.repository.top) and file.exists() and _time_of_change(file) > time:
            base = replace(base, settings=self._settings_in(base.revision))
        return self._with_files(base, now, lambda path: _time_of_change(path) < time)

    def with_later_edits(self, base: Mark, now: Mark, time: float) -> Mark:
        """With the files that were written after that time."""
        return self._with_files(base, now, lambda path: _time_of_change(path) > time)

    def with_edits(self, base: Mark, before: Mark, now: Mark) -> Mark:
        """With what was done between two marks."""
        return self._merged(replace(base, head=now.head), [commits.Move(before.revision, now.revision)])[0]

    def with_pulls(self, base: Mark, now: Mark, began: float) -> tuple[Mark, list[Path]]:
        """With other people's commits, and the files that those changed."""
        if not (self.repository and base.head and now.head):
            return base, []
        moves = commits.moves(self.repository, base.head, now.head, began)
        merged, names = self._merged(replace(base, head=now.head), moves)
        paths = [self.repository.top / name for name in names]
        if self._checkout.settings_file in paths:
            merged = replace(merged, settings=self._settings_in(merged.revision))
        if merged.tree == now.tree:
            merged = replace(merged, revision=now.revision)
        return merged, paths

    def left_behind(self, turn: Turn, now: Mark) -> Turn | None:
        """What a turn committed on a branch that is no longer checked out, as a turn of its own."""
        repository, before = self.repository, turn.base.head
        if not (repository and before and now.head and before.commit and before.branch):
            return None
        tip = before.commit if before.branch == now.head.branch else repository.resolve(before.branch)
        if tip in (None, before.commit):
            return None
        left = self.last_commit(replace(turn.base, head=replace(before, commit=tip)))
        base, _ = self.with_pulls(turn.base, turn.left or left, turn.began)
        if turn.left:  # what was committed beyond that is the user's
            base = self.with_edits(base, turn.left, left)
        names = self._git.names("diff-tree", "-r", "--name-only", "-z", before.commit, left.revision)
        committed = {repository.top / name for name in names}
        return Turn(self._with_files(left, base, committed.__contains__), turn.began, "", left)

    def _inner_work_trees(self) -> list[Path]:
        """They are checkouts of their own, also where git does not ignore them."""
        repository = self.repository
        if not (repository and (repository.common / "worktrees").exists()):
            return []
        return [top for top in repository.in_each_work_tree(repository.top) if repository.top in top.parents]

    def _prefix(self, mark: Mark) -> str:
        return self.repository.prefix(self._workspace) if self.repository and mark.head else ""

    def _at(self, revision: str, like: Mark) -> Mark:
        tree = self._git("rev-parse", f"{revision}:{self._prefix(like).rstrip('/')}")
        return self._pinned(replace(like, revision=revision, tree=tree))

    def _settings_in(self, revision: str) -> bytes:
        assert self.repository
        with suppress(GitError):
            name = self._checkout.settings_file.relative_to(self.repository.top)
            return self._git.raw("cat-file", "blob", f"{revision}:{name}")
        return b""

    def _with_files(self, base: Mark, now: Mark, is_wanted: Callable[[Path], bool]) -> Mark:
        """With those files of `now` that are wanted."""
        top = self.repository.top if self.repository and now.head else self._workspace
        files, new = self._git.tree(base.revision), self._git.tree(now.revision)
        for name in differing(files, new):
            if is_wanted(top / name):
                _put(files, name, new.get(name))
        return self._written(files, base)

    def _merged(self, base: Mark, moves: list[commits.Move]) -> tuple[Mark, list[str]]:
        """A three-way merge, in which a move has the last word."""
        if not moves:
            return base, []
        files, names = self._git.tree(base.revision), []
        for move in moves:
            old, new = self._git.tree(move.old), self._git.tree(move.new)
            for name in differing(old, new):
                _put(files, name, self._merged_file(files.get(name), old.get(name), new.get(name)))
                names.append(name)
        return self._written(files, base), names

    def _merged_file(
        self, ours: TreeEntry | None, old: TreeEntry | None, theirs: TreeEntry | None
    ) -> TreeEntry | None:
        if not (ours and old and theirs) or ours in (old, theirs):
            return theirs
        if {ours.mode, old.mode, theirs.mode} & {SUBMODULE, SYMLINK}:
            return theirs
        with scratch() as place, suppress(GitError):  # it is not text
            for number, entry in enumerate((ours, old, theirs)):
                (place / str(number)).write_bytes(self._git.raw("cat-file", "blob", entry.id))
            text = self._git.raw("merge-file", "-p", "--theirs", *(f"{place}/{n}" for n in range(3)))
            return TreeEntry(theirs.mode, store(self._git, {"": text})[""].id)
        return theirs

    def _written(self, files: Tree, like: Mark) -> Mark:
        parents = [like.head.commit] if like.head and like.head.commit else []
        date = self._git.show(parents[0], "%ct") if parents else history.NO_DATE
        if self.repository and like.head:
            history.show_refs(self._git, history.listed_refs(self.repository.git))
        commit = self._git.dated(date).commit(write_tree(self._git, files), "The files as they are", *parents)
        return self._at(commit, like)

    def _pinned(self, mark: Mark) -> Mark:
        """Note the objects that it needs, and copy those that `git gc` could take away."""
        record = self._checkout.store / "needs" / mark.revision
        if record.exists():
            return mark
        names = self._objects(mark, "~5")
        if len(names) > _MOST_COPIES:
            names = self._objects(mark, "")
        lent = sorted(set(names).difference(*_object_files(self._git).values()))
        if lent:
            packing = ("pack-objects", "--stdout", "--window=0", "-q")
            with (
                scratch() as place,
                self._git.stream(*packing, stdin="\n".join([*lent, ""]).encode()) as pack,
            ):
                own = Git.create(place, sha256=len(mark.revision) > 40)
                own("unpack-objects", "-q", stdin=pack)
                lay_over(own.objects, self._git.objects)
        write_atomic(record, "\n".join(names))
        return mark

    def _objects(self, mark: Mark, back: str) -> list[str]:
        """Those of the mark that its last commit lacks, or one so far `back` from it."""
        listing = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any")
        older = [f"^{mark.head.commit}{back}"] if mark.head and mark.head.commit else []
        return self._git(*listing, mark.revision, *older, "--").split()


def sweep(checkout: Checkout, state: State) -> None:
    """Remove all from the store that the state does not need, unless a check is reading it."""
    marks = [state.last]
    for turn in filter(None, [state.turn, *state.parked.values()]):
        marks += [turn.base, turn.left, *(guard.base for guard in turn.guards)]
    marks += list(dict.fromkeys(each.base for each in state.all_open))[:_MOST_BASES]
    revisions = {mark.revision for mark in marks if mark}
    with held(checkout.store, alone=True) as is_free:
        records = list(checkout.store.glob("needs/*"))
        needed = [record for record in records if record.name in revisions]
        if not (is_free and needed) or len(needed) == len(records):
            return
        for record in set(records).difference(needed):
            record.unlink()
            remove(checkout.store / "outside-git" / record.name)
        names = {name for record in needed for name in record.read_text().split()}
        for file, held_in_it in _object_files(Git(checkout.store)).items():
            if names.isdisjoint(held_in_it):
                file.unlink()
                remove(file.with_suffix(".pack"))
        # Git touches those of a submodule's objects that a new snapshot needs again.
        oldest = min(record.stat().st_mtime for record in needed) - 3600
        for file in checkout.store.glob("submodules/**/objects/??/*"):
            if file.stat().st_mtime < oldest:
                file.unlink()


def _object_files(git: Git) -> dict[Path, list[str]]:
    """With the objects in each. Git puts a large file into a pack, for which its index stands."""
    found = {file: [file.parent.name + file.name] for file in git.objects.glob("??/*")}
    for index in git.objects.glob("pack/*.idx"):
        found[index] = [line.split()[1] for line in git("show-index", stdin=index.read_bytes()).splitlines()]
    return found


def _put(files: Tree, name: str, entry: TreeEntry | None) -> None:
    files.pop(name, None)  # where a file and a folder have the same path, the later entry wins
    if entry:
        files[name] = entry


def _time_of_change(path: Path) -> float:
    """For a file that is gone, that of the folder which held it."""
    return next(place for place in (path, *path.parents) if os.path.lexists(place)).lstat().st_ctime
