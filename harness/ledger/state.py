"""A user's project as it is now: its plans, its commit and its ledger."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.ledger.freshness import fingerprints
from harness.ledger.ledger import Ledger
from harness.project import SETTINGS_FILE, Project
from harness.system.sandbox import Sandbox
from harness.system.sources import CommitSource, FolderSource, Repository
from harness.system.text import count, printable


class ProjectState:
    """`plans` names plan files to use in place of the project's own."""

    def __init__(self, project: Project, plans: Sequence[Path] = ()) -> None:
        self.project = project
        own = {file.resolve(): file for file in project.plan_files()}
        self._asked = list(dict.fromkeys(own.get(file.resolve(), file.resolve()) for file in plans))
        if len({file.stem.lower() for file in self._asked}) < len(self._asked):
            raise HarnessError("two of these plans have the same name, so they would share a ledger")
        foreign = any(file.resolve() not in own for file in plans)
        # A passing plan from elsewhere must not speak for the project's own.
        self.guest = foreign and bool(own)
        self._files = self._asked if foreign else list(own.values())
        self.phases = project.phases(self._files)
        self.repository = Repository.find(project.workspace)
        self.head = self.repository.resolve("HEAD") if self.repository else None
        self._sources: dict[str, CommitSource] = {}

    def source(self, revision: str | None = None, *, worktree: bool = False) -> CommitSource | FolderSource:
        """The commit to check, or else the files as they are."""
        if revision and worktree:
            raise HarnessError("--rev and --worktree exclude each other")
        commit = self.repository.resolve(revision) if revision and self.repository else self.head
        if revision and not commit:
            raise HarnessError(f"--rev {revision}: there is no such commit")
        if worktree or not commit or not self.repository:
            return FolderSource(self.project.workspace, [self.project.runs])
        if commit not in self._sources:
            self._sources[commit] = self.repository.source(commit, self.project.workspace)
        return self._sources[commit]

    @cached_property
    def sandbox(self) -> Sandbox:
        return sandbox_for(self.project, self.repository)

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.project.settings, self.sandbox, self.project.workspace)

    @property
    def asked(self) -> list[str]:
        """The step names of the plans that were named, or else of all."""
        return [file.stem.lower() for file in self._asked or self._files]

    @cached_property
    def ledger(self) -> Ledger:
        try:
            current = self.fingerprints(self.source())
        except HarnessError:  # the workspace is not committed, so nothing is fresh
            current = {}
        return Ledger(self.project.ledger, [phase.name for phase in self.phases], current)

    def warnings(self) -> list[str]:
        """What a verdict on HEAD does not cover."""
        if not self.repository or not self.head:
            why = "nothing is committed yet" if self.repository else "this folder is not in git"
            return [f"{why}, so only a copy of the files can be checked, which never counts as DONE"]
        changed = [
            self.project.shown(path)
            for path in self.repository.uncommitted(self.head, self.project.workspace)
            if not any(path.is_relative_to(other) for other in self._bookkeeping) and path.suffix != ".pyc"
        ]
        names = printable(", ".join(changed[:3])) + (", …" if len(changed) > 3 else "")
        found = []
        if changed:
            found.append(f"uncommitted changes in {count(len(changed), 'file')} are not checked: {names}")
        attributes = (folder / ".gitattributes" for folder in (self.repository.top, self.project.workspace))
        if any(file.is_file() and b"filter=lfs" in file.read_bytes() for file in attributes):
            found.append("Git LFS is not supported: a cold checkout has only the pointers to its files")
        return found

    @cached_property
    def _bookkeeping(self) -> list[Path]:
        """No part of the workspace's content: plans and settings count by what they say."""
        return [self.project.ledger, self.project.runs, self.project.root / SETTINGS_FILE, *self._files]

    def fingerprints(self, source: CommitSource | FolderSource) -> dict[str, str]:
        if isinstance(source, FolderSource):
            return {}
        inside = (path for path in self._bookkeeping if path.is_relative_to(self.project.workspace))
        left_out = [path.relative_to(self.project.workspace).as_posix() for path in inside]
        return fingerprints(source.tree, left_out, self.phases, self.project.settings)


def sandbox_for(project: Project, repository: Repository | None) -> Sandbox:
    """The sandbox that the settings ask for, hiding the project and the repository around it."""
    hidden = [project.root, project.workspace, project.hidden]
    if repository:
        hidden += [repository.top, repository.common]
    return Sandbox.choose(project.settings.sandbox, hidden)
