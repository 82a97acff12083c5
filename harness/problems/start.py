"""The commit that a run's trials start from."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.config import SETTINGS_FILE, Settings
from harness.errors import HarnessError
from harness.ledger.names import LEDGER_FOLDER, RUN_FOLDER, is_review, is_status
from harness.plans.model import CHECKS_SUFFIX, Phase
from harness.problems.model import plan_path
from harness.problems.stored_history import (
    OWN_COPY,
    Storage,
    holds_a_copy,
    may_hold,
    pack,
    refs_up_to,
    store_history,
)
from harness.project.project import Project
from harness.system.files import remove, scratch
from harness.system.git import history
from harness.system.git.plumbing import Git, Tree
from harness.system.git.snapshot import snapshot
from harness.system.git.sources import Source
from harness.system.git.trees import below, covered, names_below, store, write_tree


class Start(NamedTuple):
    commit: str
    protected: tuple[str, ...]
    left_out: tuple[str, ...]  # in the workspace, but not the trial's to change
    tree: str  # its id
    notes: tuple[str, ...]  # for the user


def make_start(
    project: Project,
    phases: Sequence[Phase],
    source: Source | None,
    into: Path,
    *,
    private: Sequence[Path] = (),
    storage: Storage = OWN_COPY,
    pinned: bool = False,
) -> Start:
    """A repository at `into` with the workspace, its history, the plans and the protected files.

    No object in it holds a file below `private`. With `pinned`, the protected files come from the source,
    not from the disk.
    """
    if project.workspace.is_relative_to(project.hidden):
        raise HarnessError(
            f"{project.where('hidden')}: the hidden checks' folder must not hold the workspace"
        )
    on_disk = None
    if source and source.temporary:
        on_disk = source
    if project.settings.start == "empty":
        source = None
    answers = [project.hidden, *map(project.path, filter(None, [project.settings.reference]))]
    secret = _in_workspace(project, source, [*answers, *private])
    runs = _in_workspace(project, source, [project.root / RUN_FOLDER])
    settings = _in_workspace(project, source, [project.root / SETTINGS_FILE])
    ledgers = [path for path in _in_workspace(project, source, [project.ledger]) if path != LEDGER_FOLDER]
    absent = list(dict.fromkeys([*ledgers, *secret, *copied_paths(project.settings)]))

    current = source
    if project.settings.protected and not pinned and project.workspace.is_dir():
        current = on_disk or snapshot(project.workspace)
    current_files = current.files if current else {}
    protected, notes = _protected(project, current_files)
    files: Tree = {}
    if source:
        files = {p: e for p, e in source.files.items() if not covered(p, protected)}
    files |= {p: e for p, e in current_files.items() if covered(p, protected)}
    files = {p: e for p, e in files.items() if not below(p, absent) and not covered(p, runs)}
    files = {p: e for p, e in files.items() if not is_ledger_file(p)}

    with scratch() as place:
        known = source or current
        git = known.scratch_git(place) if known else Git.create(place)
        git.borrow(*(folder for one in (source, current) if one for folder in one.object_folders))
        plans = store(git, {path: text for path, text in plan_files(phases).items() if text})
        made = None
        if source and not source.temporary and not source.prefix:
            # Searching a long history is slow, and only a project that uses the harness has such files.
            is_foreign = pinned and not _uses_the_harness(project, source)
            if is_foreign or not may_hold(source, secret, runs):
                refs = refs_up_to(source, _words(phases))
                made = _with_history(git, source, refs, files | plans, into, storage, answers)
            if not made:
                notes.append("the history may hold hidden files, so agents and checks get a new one")
        if made:  # the history shows the settings, so the files do too
            protected += [path for path in settings if path in files and not covered(path, protected)]
        else:
            files = {path: entry for path, entry in files.items() if path not in settings}
            made = _with_new_history(git, source, files | plans, into)
    # Where the project keeps its plans elsewhere, a changed one would reach it through the branch.
    originals = _in_workspace(project, source, [project.root / phase.path for phase in phases])
    protected += [
        name for path in originals if path in files and path not in plans for name in _with_checks(path)
    ]
    submodules = list(source.submodules) if source else []
    commit, tree = made
    return Start(commit, (*protected, *submodules), (*absent, *settings, *submodules), tree, tuple(notes))


def _uses_the_harness(project: Project, source: Source) -> bool:
    holds_the_problem = source.top is not None and project.root.is_relative_to(source.top)
    return holds_the_problem or any(below(path, (SETTINGS_FILE, "plans")) for path in source.tree)


def is_ledger_file(path: str) -> bool:
    """Any other file in the ledger's folder is the project's own, and is worked on like the rest."""
    return is_status(path) or is_review(path) or path == LEDGER_FOLDER


def plan_files(phases: Sequence[Phase]) -> dict[str, str]:
    """By their paths in a trial: the plans, and the drafted checks that each has or could be given."""
    return {
        path: text
        for phase in phases
        for path, text in zip(_with_checks(plan_path(phase.name)), (phase.text, phase.drafted), strict=True)
    }


def _with_checks(plan: str) -> tuple[str, str]:
    return plan, os.path.splitext(plan)[0] + CHECKS_SUFFIX  # noqa: PTH122


def copied_paths(settings: Settings) -> list[str]:
    """The files of `copy` in a checkout. They are secrets, so no commit may hold them."""
    return [os.path.normpath(name) for name in settings.copy if not name.startswith("~")]


def _words(phases: Sequence[Phase]) -> set[str]:
    """All that could be the name of a branch in the plans, as in `git diff origin/next...HEAD`."""
    return {word for phase in phases for word in re.findall(r"[\w/-]+(?:\.[\w/-]+)*", phase.text)}


def _with_history(
    git: Git,
    source: Source,
    refs: history.Refs,
    files: Tree,
    into: Path,
    storage: Storage,
    answers: Sequence[Path],
) -> tuple[str, str] | None:
    """The commit and its tree. None if an earlier commit turns out to hold one of the `answers`."""
    sha256 = len(source.revision) > 40
    start = Git.create(into, sha256=sha256)
    store_history(git, source, start, storage)
    if holds_a_copy(start, answers, {entry.id for entry in files.values()}, sha256=sha256):
        remove(into)
        return None
    commit, tree = source.revision, write_tree(git, files)
    if files != source.tree:
        commit = git.dated(git.show(commit, "%ct")).commit(tree, "Start the trial", commit)
        history.mark_on_top(start, commit, source.revision)
    _finish(git, start, commit, refs, f"^{source.revision}")
    return commit, tree


def _with_new_history(git: Git, source: Source | None, files: Tree, into: Path) -> tuple[str, str]:
    tree = write_tree(git, files)
    commit, refs = history.new_history(git, tree, (source.git, source.revision) if source else None)
    _finish(git, Git.create(into, sha256=len(commit) > 40), commit, refs)
    return commit, tree


def _finish(git: Git, start: Git, commit: str, refs: history.Refs, *stored: str) -> None:
    pack(git, start.objects, [commit, *refs.values(), *stored])
    history.show_refs(start, refs)
    history.write_refs(start, history.tags(refs))
    start.set_branch("main", commit)


def _in_workspace(project: Project, source: Source | None, paths: Sequence[Path]) -> list[str]:
    """The names of those that lie in the workspace, also through a link."""
    tops = [project.workspace, project.workspace.resolve()]
    if source and source.top:
        tops.append(source.top / source.prefix)
    both = [*paths, *(path.resolve() for path in paths)]
    return list(dict.fromkeys(name for top in tops for name in names_below(top, both) if name != "."))


def _protected(project: Project, files: Collection[str]) -> tuple[list[str], list[str]]:
    """Paths or patterns, from the workspace or else from the project, as seen from the workspace.

    Also a note on each that names no file yet, as it may be mistyped.
    """
    found, notes = [], []
    for entry in project.settings.protected:
        places = (Path(os.path.normpath(root / entry)) for root in (project.workspace, project.root))
        readings = names_below(project.workspace, places)
        matching = [name for name in readings if any(covered(path, [name]) for path in files)]
        if not readings or (not matching and "." in readings):
            raise HarnessError(f"{project.where('protected')}: {entry!r} names nothing inside the workspace")
        if not matching:
            notes.append(
                f"{project.where('protected')}: {entry!r} names no file yet, so none can be made there"
            )
        found.append(matching[0] if matching else readings[-1])
    return found, notes
