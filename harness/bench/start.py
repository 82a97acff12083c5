"""The commit that a run's trials start from, and the way back from a trial to the user's repository."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.bench.run import Run
from harness.errors import HarnessError
from harness.loop.repo import REPO_FOLDER, below, store, write_tree
from harness.loop.restore import plan_path
from harness.plans.model import Phase
from harness.project import LEDGER_FOLDER, SETTINGS_FILE, Project
from harness.system.checkout import CommitSource, FolderSource, Repository
from harness.system.files import scratch
from harness.system.git import SUBMODULE, Git, Tree


class Start(NamedTuple):
    commit: str
    protected: tuple[str, ...]
    left_out: tuple[str, ...]  # in the workspace, but not the trial's to change


def make_start(
    project: Project, phases: Sequence[Phase], source: CommitSource | FolderSource, into: Path
) -> Start:
    """A repository at `into` with one commit: the workspace, the plans and the protected files."""
    private = (project.hidden, project.runs, project.ledger, project.root / SETTINGS_FILE)
    if project.workspace.is_relative_to(project.hidden):
        raise HarnessError(
            f"{project.where('hidden')}: the hidden checks' folder must not hold the workspace"
        )
    left_out = [LEDGER_FOLDER, *_inside(project.workspace, [*private, project.hidden.resolve()])]
    protected = _protected(project)
    sha256 = len(source.commit or "") > 40
    with scratch() as place:
        git, tree = Git.create(place, sha256=sha256), Tree()
        if project.settings.start == "head" and isinstance(source, CommitSource):
            tree, objects = _flattened(source)
            git = git.borrowing(*objects)
            submodules = [path for path, entry in source.tree.items() if entry.mode == SUBMODULE]
        else:
            submodules = []
            if project.settings.start == "head" and isinstance(source, FolderSource):
                tree = _stored(git, project.workspace, source.files)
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
    objects = [source.git.objects]
    for path, inner in source.submodules().items():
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


def graft(run: Run, commit: str) -> str | None:
    """Put the trial's commits on the branch `harness/<run>`, on top of the commit that it started from."""
    origin, problem = run.manifest.origin, run.manifest.problem
    project = Path(origin.project)
    repository = Repository.find(project / problem.settings.workspace) if project.is_dir() else None
    if (
        problem.settings.start != "head"
        or not origin.commit
        or not repository
        or not repository.resolve(origin.commit)
    ):
        return None
    trial, user = Git(run.folder / REPO_FOLDER / ".git"), Git(repository.common)
    not_its = [*origin.left_out, *(plan_path(phase.name) for phase in problem.phases)]
    first, base = trial.tree(problem.commit), user.tree(origin.commit)
    with scratch() as place:
        git = Git.create(place, sha256=len(commit) > 40).borrowing(trial.objects, user.objects)
        head, previous = origin.commit, base
        for step in trial("rev-list", "--reverse", "--first-parent", commit, f"^{problem.commit}").split():
            now = trial.tree(step)
            changed = {
                p for p in first.keys() | now.keys() if first.get(p) != now.get(p) and not below(p, not_its)
            }
            changed -= {path for path in changed if below(path, problem.protected)}
            gone = {origin.prefix + path for path in changed}
            tree = {path: entry for path, entry in base.items() if path not in gone}
            tree |= {origin.prefix + path: now[path] for path in sorted(changed) if path in now}
            if tree != previous:
                name, email, message = trial("log", "-1", "--format=%an%n%ae%n%B%n.", step)[:-1].split(
                    "\n", 2
                )
                author = git.using(GIT_AUTHOR_NAME=name or "Builder", GIT_AUTHOR_EMAIL=email)
                head, previous = author.commit(write_tree(git, tree), message.strip() + "\n", head), tree
        git.copy_to(user, head, f"^{origin.commit}")
    branch = f"harness/{run.name}"
    if not repository.resolve(f"refs/heads/{branch}"):  # the user may have built on it since
        user("update-ref", f"refs/heads/{branch}", head)
    return branch
