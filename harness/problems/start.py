"""The commit that a run's trials start from."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.plans.model import Phase
from harness.problems.model import plan_path
from harness.project import LEDGER_FOLDER, SETTINGS_FILE, Project
from harness.system.files import scratch
from harness.system.git import SUBMODULE, Git, Tree
from harness.system.sources import CommitSource, FolderSource
from harness.system.trees import below, store, write_tree


class Start(NamedTuple):
    commit: str
    protected: tuple[str, ...]
    left_out: tuple[str, ...]  # in the workspace, but not the trial's to change


def make_start(project: Project, phases: Sequence[Phase], source: CommitSource, into: Path) -> Start:
    """A repository at `into` with one commit: the workspace, the plans and the protected files."""
    private = (project.hidden, project.runs, project.ledger, project.root / SETTINGS_FILE)
    if project.workspace.is_relative_to(project.hidden):
        raise HarnessError(
            f"{project.where('hidden')}: the hidden checks' folder must not hold the workspace"
        )
    left_out = [LEDGER_FOLDER, *_inside(project.workspace, [*private, project.hidden.resolve()])]
    protected = _protected(project)
    sha256 = len(source.revision) > 40
    with scratch() as place:
        git, tree = Git.create(place, sha256=sha256), Tree()
        if project.settings.start == "head":
            tree, objects = _flattened(source)
            git = git.borrowing(*objects)
            submodules = [path for path, entry in source.tree.items() if entry.mode == SUBMODULE]
        else:
            submodules = []
        if protected:
            files = [name for name in FolderSource(project.workspace).files if below(name, protected)]
            tree = {path: entry for path, entry in tree.items() if not below(path, protected)}
            tree |= _stored(git, project.workspace, files)
        tree = {path: entry for path, entry in tree.items() if not below(path, left_out)}
        tree |= store(
            git, {plan_path(phase.name): phase.text for phase in phases} | {f"{LEDGER_FOLDER}/.keep": ""}
        )
        commit = git.commit(write_tree(git, tree), "Start the trial")
        git.copy_to(Git.create(into, sha256=sha256), commit)
    Git(into).set_branch("main", commit)
    return Start(commit, (*protected, *submodules), (*left_out, *submodules))


def _inside(workspace: Path, paths: Iterable[Path]) -> list[str]:
    return list(
        dict.fromkeys(p.relative_to(workspace).as_posix() for p in paths if p.is_relative_to(workspace))
    )


def _protected(project: Project) -> list[str]:
    """Paths or patterns, from the workspace or else from the project, as paths in the workspace."""
    found: list[str] = []
    for entry in project.settings.protected:
        name = os.path.normpath(entry)
        matches: list[str] = []
        for root in (project.workspace, project.root):
            with suppress(ValueError, NotImplementedError, IndexError):
                literal = [root / name] if os.path.lexists(root / name) else sorted(root.glob(name))
                matches = matches or _inside(project.workspace, (Path(os.path.normpath(p)) for p in literal))
        if not matches or "." in matches:
            raise HarnessError(f"{project.where('protected')}: {entry!r} names nothing inside the workspace")
        found += matches
    return found


def _flattened(source: CommitSource) -> tuple[Tree, list[Path]]:
    """The tree with its submodules' files in place, and the folders that hold its objects."""
    tree = {path: entry for path, entry in source.tree.items() if entry.mode != SUBMODULE}
    objects = source.git.object_folders
    for path, inner in source.submodules.items():
        files, more = _flattened(inner)
        tree |= {f"{path}/{name}": entry for name, entry in files.items()}
        objects += more
    return tree, objects


def _stored(git: Git, folder: Path, names: Sequence[str]) -> Tree:
    with scratch() as place:
        git = Git(git.directory, folder, git.env).using(GIT_INDEX_FILE=str(place / "index"))
        git(
            "update-index",
            "--add",
            "-z",
            "--stdin",
            stdin=os.fsencode("".join(f"{name}\0" for name in names)),
        )
        return git.tree(git("write-tree"))
