"""The environment of each problem, in a sandbox that hides all of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from harness.bench.run import Run
from harness.config import Settings
from harness.environment.environment import Environment
from harness.project.project import Project
from harness.project.state import sandbox_for
from harness.system.git.sources import Repository
from harness.system.sandbox import Sandbox


@dataclass(frozen=True)
class Environments:
    project: Project  # the user's
    sandbox: Sandbox
    fresh_since: float | None = None  # what was prepared before this time is prepared again, once

    @classmethod
    def of(
        cls, project: Project, private: Iterable[Path], fresh_since: float | None = None
    ) -> "Environments":
        repository, work_trees = None, []
        if project.root.is_dir():
            repository = Repository.find(project.workspace)
        if repository:
            work_trees = repository.in_each_work_tree(repository.top)
        sandbox = sandbox_for(project, repository)
        return cls(project, sandbox, fresh_since).hiding([*private, *work_trees])

    @classmethod
    def of_run(cls, run: Run, fresh_since: float | None = None) -> "Environments":
        """The run's folder is hidden too, wherever it has been moved to."""
        project = Project(Path(run.manifest.origin.project), run.manifest.settings)
        private = [project.runs.resolve(), run.folder, *map(Path, run.manifest.origin.private)]
        return cls.of(project, private, fresh_since)

    def hiding(self, paths: Iterable[Path]) -> "Environments":
        hidden = tuple(dict.fromkeys([*self.sandbox.hidden, *paths]))
        return replace(self, sandbox=replace(self.sandbox, hidden=hidden))

    def for_problem(self, settings: Settings, folder: Path | None) -> Environment:
        """`folder` is the problem's, if it is on this machine."""
        return Environment(
            settings,
            self.sandbox,
            folder / settings.workspace if folder else None,
            fresh=self.fresh_since is not None,
            started=self.fresh_since or 0.0,
            copy_from=self.project.workspace,
        )
