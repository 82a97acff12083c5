"""A problem as people keep it: a folder with settings, plans, hidden checks and a reference."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.plans.model import Phase
from harness.plans.reader import load_plan, require_valid
from harness.problems.imported import IMPORTED_FILE, Commits, Imported, read_imported
from harness.problems.instance import INSTANCE_FILE, Instance, read_instance
from harness.project.project import Project, find_name, plans_in
from harness.project.state import ProjectState
from harness.project.terms import checks_as_a_phase
from harness.system.git.sources import Repository, Source
from harness.system.textfile import read_text

# A problem may come from a stranger, so it has no say in what its trials can reach or whom they pay.
_THE_USERS = ("sandbox", "env", "copy", "variants")


@dataclass(frozen=True)
class ProblemFolder:
    """Read and checked, but not yet frozen into a run."""

    project: Project
    phases: tuple[Phase, ...]
    hidden: tuple[Phase, ...]
    imported: Imported
    own: bool  # it is the user's project itself
    ignored: tuple[str, ...] = ()  # the settings of its own that do not count

    @classmethod
    def of(cls, project: Project) -> "ProblemFolder":
        """The user's project as a problem."""
        return cls._read(project, own=True)

    @classmethod
    def at(cls, folder: Path, user: Project, named: Sequence[Path] = ()) -> "ProblemFolder":
        """A problem of a suite, for a run of this user's project.

        If the user has `named` paths, it may take its files only from those that hold it.
        """
        if folder == user.root:
            return cls.of(user)
        with naming(folder):
            found = Project.at(folder)
            if named:
                _require_inside(found, [path for path in map(Path.resolve, named) if path in folder.parents])
            written = found.document.data if found.document else {}
            taken = {key: getattr(user.settings, key) for key in (*_THE_USERS, "prices")}
            taken["variants"] = {}  # the run has those
            project = Project(folder, replace(found.settings, **taken), found.document)
            return cls._read(project, own=False, ignored=[key for key in _THE_USERS if key in written])

    @classmethod
    def _read(cls, project: Project, *, own: bool, ignored: Sequence[str] = ()) -> "ProblemFolder":
        imported = read_imported(project.root) or Imported()
        if not (files := project.plan_files()):
            if own:
                project.phases()  # which says how to begin
            raise HarnessError(f"there is no plan in {project.settings.plans}/")
        hidden = _hidden_phases(project, [file.stem for file in files])
        phases = [_visible_phase(project, file, imported, scored=bool(hidden)) for file in files]
        for phase in (*phases, *hidden):
            require_valid(phase)
        if not any(phase.gates for phase in phases):  # as `verify` does where there is no plan
            written = checks_as_a_phase(project)
            phases[-1] = replace(phases[-1], gates=written.gates, checks=written.checks)
        problem = cls(project, tuple(phases), tuple(hidden), imported, own, tuple(ignored))
        problem._require_files()
        return problem

    @property
    def name(self) -> str:
        return self.project.root.name or "project"

    @cached_property
    def instance(self) -> Instance | None:
        file = self.project.hidden / INSTANCE_FILE
        return read_instance(file, self.project.shown(file))

    @cached_property
    def state(self) -> ProjectState | None:
        """If its start is its repository's HEAD. In a suite, that is only so for one that is a repository."""
        tops = (self.project.root, self.project.workspace)
        versioned = self.own or any((folder / ".git").exists() for folder in tops)
        if versioned and not self.imported.commits:
            return ProjectState(self.project)
        return None

    @cached_property
    def commits(self) -> tuple[Source, Source] | None:
        """The start and the solution of one that was imported from a repository."""
        if not (commits := self.imported.commits):
            return None
        return self._commit(commits, commits.start), self._commit(commits, commits.solution)

    def naming(self) -> AbstractContextManager[None]:
        """Meanwhile, errors say which problem of a suite they are about."""
        if self.own:
            return nullcontext()
        return naming(self.project.root)

    def warnings(self) -> list[str]:
        """A trial starts from a commit, so what is not in that is not in the trial."""
        if self.project.settings.start != "head" or not (self.state and self.state.head):
            return []
        if self.own:
            return self.state.warnings()
        return [f"{self.name}: {warning}" for warning in self.state.warnings()]

    def _commit(self, commits: Commits, revision: str) -> Source:
        if not re.fullmatch("[0-9a-f]{40,}", revision):  # with HEAD, a stranger could take any repository
            raise HarnessError(f"{IMPORTED_FILE}: {revision!r} is not the whole id of a commit")
        folder = self.project.path(commits.folder)
        repository = Repository.find(folder) if folder.is_dir() else None
        if not repository or not (commit := repository.resolve(revision)):
            raise HarnessError(
                f"{IMPORTED_FILE}: there is no repository with the commit {revision[:10]} at {folder}. "
                "If it has moved, change `commits.folder` and `sources`."
            )
        return repository.source(commit, folder)

    def _require_files(self) -> None:
        project, settings = self.project, self.project.settings
        if settings.reference and not project.path(settings.reference).is_dir():
            raise HarnessError(f"{project.where('reference')}: {settings.reference} is not a folder")
        inside = settings.reference and project.workspace.is_relative_to(project.path(settings.reference))
        if inside and settings.start == "head":
            raise HarnessError(f"{project.where('reference')}: the reference must not hold the workspace")
        if not self.commits and not self.own and settings.start == "head" and not project.workspace.is_dir():
            raise HarnessError(f"{project.where('workspace')}: {settings.workspace} is not a folder")


@contextmanager
def naming(folder: Path) -> Iterator[None]:
    """Errors name a problem's files from its own folder. Make them do so from the current one."""
    try:
        yield
    except HarnessError as error:
        shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder

        def named(line: str) -> str:
            file = re.match(r"([^:/][^:]{0,200}):", line)
            if file and (folder / file[1]).exists():
                return f"{shown}/{line}"
            return line

        first, *rest = str(error).split("\n")
        first = f"{shown}: {first}" if named(first) == first else named(first)
        raise HarnessError("\n".join([first, *map(named, rest)])) from None


def _require_inside(project: Project, suites: Sequence[Path]) -> None:
    """Its files go to a model and to its own commands, so a stranger's must not be the user's."""

    def require(where: str, path: Path) -> None:
        real = Path(os.path.realpath(path))
        if not any(real.is_relative_to(top) for top in (project.root, *suites)):
            raise HarnessError(
                f"{where}: this leads to {real}, outside the problem and the suite that you named. "
                "If you trust the problem, run the command in its own folder."
            )

    for key in ("workspace", "plans", "hidden", "reference"):
        if setting := getattr(project.settings, key):
            require(project.where(key), project.path(setting))
    for folder in filter(Path.is_dir, (project.path(project.settings.plans), project.hidden)):
        for path in sorted(folder.iterdir()):  # links here are followed; others are kept as links
            require(project.shown(path), path)


def _visible_phase(project: Project, file: Path, imported: Imported, *, scored: bool) -> Phase:
    """A task may be plain text if hidden checks score it."""
    shown = project.shown(file)
    if imported.plain_text:
        return Phase(file.stem, shown, read_text(file, shown))
    return load_plan(file, shown=shown, cover=project.settings.unlinked == "cover", needs_gates=not scored)


def _hidden_phases(project: Project, names: list[str]) -> list[Phase]:
    if project.settings.hidden and not project.hidden.is_dir():
        raise HarnessError(f"{project.where('hidden')}: {project.settings.hidden} is not a folder")
    if not (files := plans_in(project.hidden)):
        return []
    unused = [file.stem for file in plans_in(project.path(project.settings.plans))]  # left out by `phases`
    found = {find_name(p.name, [*names, *unused], p.path): p for p in project.phases(files)}
    phases = [replace(found[name], name=name) for name in names if name in found]
    for phase in phases:
        for check in (check for check in phase.checks if check.expect.unclear):
            raise HarnessError(
                f"{phase.path}:{check.line}: the expectation {check.expect.unclear!r} is not understood"
            )
    return phases
