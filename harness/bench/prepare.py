"""From a project to a run's folder. Whatever can be refused is refused here, before anything is spent."""

import os
import platform
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec

from harness.agents import registry
from harness.agents.base import Agent
from harness.bench.approaches import Resolver
from harness.bench.caps import require_measurable
from harness.bench.manifest import (
    FORMAT,
    HISTORY_FOLDER,
    PROBLEMS_FOLDER,
    SCRIPTS_FOLDER,
    Caps,
    Manifest,
    RunOrigin,
)
from harness.bench.order import interleaved
from harness.bench.run import Run
from harness.config import AgentSettings, Variant
from harness.errors import HarnessError, suggest
from harness.problems.folder import ProblemFolder
from harness.problems.freeze import freeze, jobs_for, oldest_first
from harness.problems.model import Problem, ProblemFiles
from harness.problems.predictions import Predictions
from harness.problems.start import Start
from harness.problems.stored_history import Storage
from harness.problems.suite import Suite
from harness.project.project import Project
from harness.system.files import remove, write_atomic
from harness.system.git.sources import Repository
from harness.system.sandbox import Sandbox
from harness.system.threads import Stop, cores, side_by_side
from harness.trial.spec import Approach

AgentCheck = Callable[[Iterable[Approach]], dict[str, str | None]]


class Proposal:
    """A run that has been checked, but has no folder yet."""

    def __init__(
        self,
        project: Project,
        suite: Suite,
        work: Mapping[str, Variant] | Predictions,
        repeats: int,
        caps: Caps,
        *,
        beyond: bool = False,
    ) -> None:
        self._work, self._beyond = work, beyond
        self.project, self.suite, self.caps = project, suite, caps
        self.notes: list[str] = []  # on the starting commits, once they are made
        self._resolver = Resolver(project)
        self._approaches = {problem.name: self._approaches_to(problem) for problem in suite.problems}
        self.variants = variants = next(iter(self._approaches.values()))
        self.trials = interleaved(list(self._approaches), list(variants), repeats)
        require_measurable(caps, self.variants.values(), project.settings.prices)
        baseline = project.settings.baseline
        if baseline and baseline not in project.settings.variants:
            hint = suggest(baseline, project.settings.variants)
            raise HarnessError(f"{project.where('baseline')}: unknown variant {baseline!r}. {hint}")
        self.baseline = baseline if baseline and baseline in variants else next(iter(variants))

    def _approaches_to(self, problem: ProblemFolder) -> dict[str, Approach]:
        if isinstance(self._work, Predictions):
            return {model: Approach.of_predictions(model) for model in self._work.by_model}
        return {name: self._resolver.approach(name, variant, problem) for name, variant in self._work.items()}

    def create(
        self, kind: Literal["run", "bench"], invocation: str, jobs: int = 1, remote: AgentCheck | None = None
    ) -> Run:
        """`remote` looks at the agents where the trials will run, if that is not here."""
        project = self.project
        if not remote:
            Sandbox.choose(project.settings.sandbox)  # refuses if one is required and there is none
        versions = (remote or require_agents)(self.variants.values())
        folder = _new_folder(project.runs)
        try:
            frozen = self._freeze(folder)
            for name, script in self._resolver.scripts.items():
                write_atomic(folder / SCRIPTS_FOLDER / name, script)
            manifest = Manifest(
                format=FORMAT,
                kind=kind,
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                harness=version("gate-harness"),
                machine=_machine(),
                invocation=invocation,
                origin=self._origin(next(iter(frozen.values()))[1]),
                settings=project.settings,
                problems={name: frozen[name][0] for name in self._approaches},
                variants=self.variants,
                prompts=self._resolver.prompts,
                trials=self.trials,
                baseline=self.baseline,
                agent_versions=versions,
                jobs=jobs,
                adapted={name: own for name, own in self._approaches.items() if own != self.variants},
                caps=self.caps,
                beyond=self._beyond,
            )
            return Run(folder, manifest).save()
        except BaseException:
            remove(folder)
            raise

    def _freeze(self, folder: Path) -> dict[str, tuple[Problem, Start]]:
        needs_reference = any(approach.builder.agent == "reference" for approach in self.variants.values())

        def work(problem: ProblemFolder, _: Stop) -> tuple[Problem, Start]:
            files = ProblemFiles(folder / PROBLEMS_FOLDER / problem.name)
            with problem.naming():
                frozen = freeze(problem, files, Storage(folder / HISTORY_FOLDER), self.suite.paths)
                if needs_reference and not files.has_reference:
                    raise HarnessError(
                        "the `reference` agent needs a solution: name its folder with `reference:`"
                    )
            if isinstance(self._work, Predictions) and problem.instance:
                write_atomic(files.predictions, msgspec.json.encode(self._work.of(problem.instance.id)))
            return frozen

        problems = oldest_first(self.suite.problems)
        frozen = side_by_side(work, problems, jobs_for(problems, cores()))
        self.notes = list(dict.fromkeys(note for _, start in frozen for note in start.notes))
        return {problem.name: result for problem, result in zip(problems, frozen, strict=True)}

    def _origin(self, start: Start) -> RunOrigin:
        workspace = self.project.workspace
        repository = Repository.find(workspace)
        commit, prefix = None, ""
        if repository:
            commit, prefix = repository.resolve("HEAD"), repository.prefix(workspace)
        private = tuple(map(str, self.suite.private))
        return RunOrigin(str(self.project.root), commit, prefix, start.left_out, private)


def require_agents(approaches: Iterable[Approach]) -> dict[str, str | None]:
    """The agents' versions, once it is clear that each can start."""
    versions: dict[str, str | None] = {}
    for settings in dict.fromkeys(agent for approach in approaches for agent in approach.agents):
        agent = require_agent(settings)
        if settings.agent not in versions:
            versions[settings.agent] = agent.version()
    return versions


def require_agent(settings: AgentSettings) -> Agent:
    agent = registry.create(settings)
    if problems := agent.problems(os.environ):
        raise HarnessError(f"{settings.label} cannot start: " + "\n".join(problems))
    return agent


def _machine() -> str:
    return f"{platform.system()} {platform.machine()}, {cores()} cores, Python {platform.python_version()}"


def _new_folder(runs: Path) -> Path:
    """It is ignored from within, as a project may keep files of its own in runs/."""
    folder = runs / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
    folder.mkdir(parents=True)
    write_atomic(folder / ".gitignore", "*\n")
    return folder
