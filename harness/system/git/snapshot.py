"""A user's working tree: what is uncommitted in it, and all of it as a commit outside their repository."""

import os
import re
import shutil
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from harness.errors import HarnessError
from harness.system.files import scratch, write_atomic
from harness.system.git import history
from harness.system.git.plumbing import SUBMODULE, Git, Tree, TreeEntry, as_variables, joined, users_settings
from harness.system.git.sources import Repository, Source, submodule_store
from harness.system.git.staging import stage
from harness.system.git.trees import add_to_index, below, names_below
from harness.system.threads import meanwhile

# The settings that decide whether a file counts as changed. None of them names a program.
_COMPARING = (
    r"^core\.(excludesfile|attributesfile|filemode|autocrlf|eol|symlinks|ignorecase|precomposeunicode"
    r"|trustctime|checkstat)$"
)
# In `git ls-files --stage -v`: a submodule, or a file that is marked in some way. Most files are neither.
_UNUSUAL = re.compile(rf"\0([^H]|H(?= {SUBMODULE})) (\d+) (\w+) \d\t([^\0]*)")
_OUTSIDE_GIT = "outside-git"


def uncommitted(repository: Repository, head: str, places: Sequence[Path]) -> list[Path]:
    """The changed and untracked files in these places, as the user's `git status` would list them."""
    query = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty", "--")
    inside = (place for place in places if place.resolve().is_relative_to(repository.top))
    paths = [f":(literal){repository.prefix(place).rstrip('/')}" for place in inside]
    with _users_index(repository, head, repository.common / "objects") as git:
        changed = {line[3:] for line in git.names(*query, *paths)}
        if not changed:
            return []
        if filtered := changed.intersection(_filtered(git)):
            # No filter runs here, so only its size and time can say that such a file is unchanged.
            os.utime(git.directory / "index", (0, 2**31 - 1))
            changed -= filtered - {line[3:] for line in git.names(*query, *paths)}
    return [repository.top / name for name in sorted(changed)]


def snapshot(folder: Path, store: Path | None = None, leave_out: Sequence[Path] = ()) -> Source:
    """The files that git does not ignore, as a commit on top of HEAD. The same files give the same commit.

    Its new objects go into the git directory `store`, or else into one that lasts as long as the source.
    Changes below `leave_out` do not count.
    """
    if not folder.is_dir():
        raise HarnessError(f"the workspace {folder} is not a folder")
    with ExitStack() as cleanup:
        store = store or cleanup.enter_context(scratch())
        folder, leave_out = folder.resolve(), [path.resolve() for path in leave_out]
        repository = Repository.find(folder)
        source = None
        if repository:
            source = _of_repository(repository, folder, store, leave_out)
        if not source:
            source = _of_folder(folder, store, leave_out)
        weakref.finalize(source.git, cleanup.pop_all().close)
    return source


def stored(folder: Path, store: Path, revision: str) -> Source:
    """A snapshot that was made earlier, also by another process."""
    repository = Repository.find(folder)
    if not repository or (store / _OUTSIDE_GIT / revision).exists():
        return Source(Git(store), revision, temporary=True)
    source = replace(repository.source(revision, folder), temporary=True)
    if repository.resolve(revision):
        return source
    return replace(source, git=Git(store))


def _of_folder(folder: Path, store: Path, leave_out: Sequence[Path]) -> Source:
    kept, skipped = Git.create(store), names_below(folder, leave_out)
    with scratch() as place:
        git = Git.create(place, folder).using(GIT_OBJECT_DIRECTORY=str(kept.objects))
        _require_read(stage(git, lambda name: not below(name, skipped)))
        commit = git.dated(history.NO_DATE).commit(git("write-tree"), "The files as they are")
    history.show_refs(kept, {})
    write_atomic(store / _OUTSIDE_GIT / commit, "")
    return Source(kept, commit, temporary=True)


def _of_repository(
    repository: Repository, folder: Path, store: Path, leave_out: Sequence[Path]
) -> Source | None:
    """None if the repository sees no file in the folder, as when it ignores all of it."""
    head, prefix = repository.resolve("HEAD"), repository.prefix(folder)
    sha256 = len(head or "") > 40
    if not head:
        sha256 = repository.git("rev-parse", "--show-object-format") == "sha256"
    kept = Git.create(store, sha256=sha256).borrow_history(Git(repository.common))
    with _users_index(repository, head, kept.objects, sha256=sha256) as git:
        submodules = _prepare_index(git, prefix)
        skipped = [*names_below(repository.top, leave_out), *submodules]
        _require_read(stage(git, lambda name: not below(name, skipped), prefix))
        if prefix and not git.raw("ls-files", "--", f":(literal){prefix}"):
            return None
        for path in submodules:
            if (repository.top / path / ".git").exists():
                inner = snapshot(repository.top / path, submodule_store(store, path), leave_out)
                add_to_index(git, {path: TreeEntry(SUBMODULE, inner.revision)})
        tree = git("write-tree", "--missing-ok")
    date = history.NO_DATE
    if head:
        old_tree, date = kept.show(head, "%T %ct").split()
        if tree == old_tree:
            return replace(repository.source(head, folder), temporary=True)
    refs = history.listed_refs(repository.git)
    history.write_refs(kept, refs)
    history.show_refs(kept, refs)
    commit = kept.dated(date).commit(tree, "The files as they are", *filter(None, [head]))
    return Source(kept, commit, prefix, repository.top, temporary=True)


def _prepare_index(git: Git, prefix: str) -> list[str]:
    """Make git look again at the files that it was told to pass over, or that a filter changes.

    Returns the paths of the submodules.
    """
    assert git.work_tree
    finding_filtered = meanwhile(lambda: _filtered(git, prefix))
    listing = os.fsdecode(git.raw("ls-files", "-z", "--stage", "-v", "--", f":(literal){prefix}"))
    again, submodules = finding_filtered(), []
    for flag, mode, name, path in _UNUSUAL.findall(f"\0{listing}"):
        is_left_out_of_checkout = flag in "Ss" and not os.path.lexists(git.work_tree / path)
        if mode == SUBMODULE:
            submodules.append(path)
        if mode == SUBMODULE or is_left_out_of_checkout:
            again.pop(path, None)
        else:
            again[path] = TreeEntry(mode, name)
    if again:
        git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(again))
        add_to_index(git, again)
    return submodules


def _filtered(git: Git, prefix: str = "") -> Tree:
    """The tracked files that have a `filter` attribute."""
    found = {}
    for record in git.names("ls-files", "-z", "--stage", "--", ".", ":(exclude,attr:!filter)"):
        facts, _, path = record.partition("\t")
        mode, name, _ = facts.split()
        if path.startswith(prefix):
            found[path] = TreeEntry(mode, name)
    return found


@contextmanager
def _users_index(
    repository: Repository, head: str | None, objects: Path, *, sha256: bool = False
) -> Iterator[Git]:
    """A scratch git directory with a copy of the user's index, which keeps their filters from running."""
    with scratch() as place:
        git = Git.create(place, repository.top, sha256=sha256 or len(head or "") > 40)
        (place / "info/attributes").unlink()
        if head:
            (place / "HEAD").write_text(head + "\n")
        for file in (repository.own / "index", *repository.own.glob("sharedindex.*")):
            with suppress(FileNotFoundError):
                shutil.copy2(file, place)
        for name in ("info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(repository.common / name, place / name)
        yield git.using(GIT_OBJECT_DIRECTORY=str(objects), **_users_settings(repository))


def _users_settings(repository: Repository) -> dict[str, str]:
    """Variables that give another git directory the user's rules for ignoring and comparing files."""
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git"
    settings = {"core.excludesfile": str(own / "ignore"), "core.attributesfile": str(own / "attributes")}
    for key, value in users_settings(repository.top, _COMPARING).items():
        settings[key] = os.path.expanduser(value)  # noqa: PTH111
    return as_variables(settings)


def _require_read(unreadable: list[str]) -> None:
    if unreadable:
        raise HarnessError(f"{unreadable[0]} cannot be read; mend its permissions, or have git ignore it")
