"""A user's project as it is now: its plans, its commit and its ledger."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness.config import SETTINGS_FILE
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.ledger.freshness import fingerprints
from harness.ledger.ledger import Ledger
from harness.ledger.names import RUN_FOLDER
from harness.plans.model import CHECKS_SUFFIX
from harness.project.project import Project
from harness.project.terms import checks_as_a_phase, side_of_the_files
from harness.system.git.snapshot import snapshot, uncommitted
from harness.system.git.sources import Repository, Source
from harness.system.git.trees import below, covered, names_below
from harness.system.sandbox import Sandbox
from harness.system.text import count, printable
from harness.system.threads import meanwhile


class ProjectState:
    """`plans` names plan files to use in place of the project's own."""

    def __init__(
        self,
        project: Project,
        plans: Sequence[Path] = (),
        *,
        fresh: bool = False,
        trusts_judgements: bool = False,
    ) -> None:
        self.project, self._fresh, self.trusts_judgements = project, fresh, trusts_judgements
        own = {file.resolve(): file for file in project.plan_files()}
        self._asked = list(dict.fromkeys(own.get(file.resolve(), file.resolve()) for file in plans))
        if len({file.stem.lower() for file in self._asked}) < len(self._asked):
            raise HarnessError("two of these plans have the same name, so they would share a ledger")
        foreign = any(file.resolve() not in own for file in plans)
        # A passing plan from elsewhere must not speak for the project's own.
        self.guest = foreign and bool(own)
        self._files = self._asked if foreign else list(own.values())
        located = meanwhile(lambda: _locate(project.workspace))
        self.phases = project.phases(self._files) if self._files else []
        self.repository, self.head = located()
        self._sources: dict[str, Source] = {}
        self.has_plans = bool(self.phases)
        if not self.has_plans:
            self._take_the_checks()

    def _take_the_checks(self) -> None:
        """With no plan, the project's checks are its one phase."""
        settings = side_of_the_files(self.project, self.source(), detect=True).settings
        self.project = replace(self.project, settings=settings)
        if not settings.checks:
            raise HarnessError(
                f"there are no plans in {settings.plans}/, and no check was found. Name some under `checks:` "
                f"in {SETTINGS_FILE}, or name a plan: `harness verify --plan FILE`"
            )
        self.phases = [checks_as_a_phase(self.project)]

    def source(self, revision: str | None = None, *, worktree: bool = False) -> Source:
        """The commit to check, or else the files as they are."""
        if revision and worktree:
            raise HarnessError("--rev and --worktree exclude each other")
        commit = self.repository.resolve(revision) if revision and self.repository else self.head
        if revision and not commit:
            raise HarnessError(f"--rev {revision}: there is no such commit")
        if worktree or not commit or not self.repository:
            return snapshot(self.project.workspace, leave_out=self.secret_files())
        if commit not in self._sources:
            self._sources[commit] = self.repository.source(commit, self.project.workspace)
        return self._sources[commit]

    def secret_files(self) -> list[Path]:
        return secret_files(self.project, self.repository)

    @cached_property
    def sandbox(self) -> Sandbox:
        return sandbox_for(self.project, self.repository)

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.project.settings, self.sandbox, self.project.workspace, fresh=self._fresh)

    @property
    def asked(self) -> list[str]:
        """The step names of the plans that were named, or else of all."""
        if not self.has_plans:
            return [self.phases[0].name]
        return [file.stem.lower() for file in self._asked or self._files]

    @cached_property
    def ledger(self) -> Ledger:
        names = [phase.name for phase in self.phases]
        current: dict[str, str] = {}
        if self.head:
            with suppress(HarnessError):  # the workspace is not committed, so nothing is fresh
                current = self.fingerprints(self.source())
        return Ledger(
            self.project.ledger, names, current, self.phases, self.trusts_judgements, self.repository
        )

    def warnings(self) -> list[str]:
        """What a verdict on HEAD does not cover."""
        project = self.project
        if not self.repository or not self.head:
            why = "nothing is committed yet" if self.repository else "this folder is not in git"
            return [f"{why}, so only a copy of the files can be checked, which never counts as DONE"]
        places = [project.workspace, project.path(project.settings.plans), *self._rules]
        changed = uncommitted(self.repository, self.head, places)
        rules = [path for path in changed if self._is_rule(path)]
        content = [
            path
            for path in changed
            if path.is_relative_to(project.workspace.resolve())
            and not (path in rules or path.is_relative_to(project.ledger) or path.suffix == ".pyc")
            and not covered(project.shown(path), [RUN_FOLDER])
        ]
        found = []
        if content:
            files = count(len(content), "file")
            found.append(f"uncommitted changes in {files} are not checked: {self._listed(content, 3)}")
        if rules:
            found.append(
                "the plans and settings are used as they are in your files, which is not as in commit "
                f"{self.head[:10]}: {self._listed(rules, 20)}"
            )
        attributes = (folder / ".gitattributes" for folder in (self.repository.top, project.workspace))
        if any(file.is_file() and b"filter=lfs" in file.read_bytes() for file in attributes):
            found.append("Git LFS is not supported: a cold checkout has only the pointers to its files")
        return found

    def _listed(self, paths: Sequence[Path], most: int) -> str:
        names = printable(", ".join(map(self.project.shown, paths[:most])))
        return names + (", …" if len(paths) > most else "")

    @cached_property
    def _rules(self) -> list[Path]:
        """No part of the workspace's content: plans and settings count by what they say."""
        files = zip(self._files, self.phases, strict=self.has_plans)
        drafted = (file.with_name(file.stem + CHECKS_SUFFIX) for file, phase in files if phase.drafted)
        return [self.project.root / SETTINGS_FILE, *self._files, *drafted]

    def _is_rule(self, path: Path) -> bool:
        """Whether it is among those, or was a plan until it was deleted."""
        among_plans = path.parent == self.project.path(self.project.settings.plans) and path.suffix == ".md"
        return path in self._rules or (among_plans and not path.exists())

    def fingerprints(self, source: Source) -> dict[str, str]:
        if source.temporary:
            return {}
        left_out = self._in_workspace([self.project.ledger, *self._rules])
        for runs in self._in_workspace([self.project.root / RUN_FOLDER]):
            folder = f"{runs.rpartition('/')[0]}/"
            left_out += [path for path in source.tree if path.startswith(folder) and covered(path, [runs])]
        return fingerprints(source.tree, left_out, self.phases, self.project.settings)

    def _in_workspace(self, paths: Sequence[Path]) -> list[str]:
        return names_below(self.project.workspace, paths)


def _locate(workspace: Path) -> tuple[Repository | None, str | None]:
    """Its repository, and that one's HEAD."""
    repository = Repository.find(workspace)
    return repository, repository.resolve("HEAD") if repository else None


def secret_files(project: Project, repository: Repository | None) -> list[Path]:
    """Those of `copy` that git does not track. No commit may hold them, not even a temporary one."""
    names = [os.path.normpath(name) for name in project.settings.copy if not name.startswith("~")]
    tracked: Iterable[str] = ()
    if names and repository:
        with suppress(HarnessError):  # the workspace is not committed
            tracked = repository.source("HEAD", project.workspace).tree
    return [project.workspace / name for name in names if not any(below(path, [name]) for path in tracked)]


def sandbox_for(project: Project, repository: Repository | None) -> Sandbox:
    """The sandbox that the settings ask for, hiding the project and the repository around it."""
    hidden = [project.root, project.workspace, project.hidden]
    if repository:
        hidden += [repository.top, repository.common]
    exposed = [project.root / os.path.expanduser(path) for path in project.settings.expose]  # noqa: PTH111
    return Sandbox.choose(project.settings.sandbox, hidden, exposed)
