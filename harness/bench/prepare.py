"""From a project to a run's folder. Whatever can be refused is refused here, before anything is spent."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec

from harness.agents import registry
from harness.bench.approaches import Resolver
from harness.bench.manifest import FORMAT, Manifest, RunOrigin, TrialName
from harness.bench.run import PROBLEMS_FOLDER, SCRIPTS_FOLDER, Run
from harness.config import Variant
from harness.errors import HarnessError, suggest
from harness.ledger.state import ProjectState
from harness.plans.model import Phase
from harness.plans.reader import require_valid
from harness.problems.model import Problem, ProblemFiles
from harness.problems.start import make_start
from harness.project import Project, find_name, plans_in
from harness.system.files import lay_over, remove, write_atomic
from harness.system.packed import pack, read_files
from harness.system.sandbox import Sandbox
from harness.system.sources import FolderSource
from harness.system.threads import cores
from harness.system.trees import below
from harness.trial.spec import Approach

AgentCheck = Callable[[Iterable[Approach]], dict[str, str | None]]


class Proposal:
    """A run that has been checked, but has no folder yet."""

    def __init__(self, project: Project, variants: Mapping[str, Variant], repeats: int = 1) -> None:
        self.project, self.state = project, ProjectState(project)
        self.hidden = _hidden_phases(project, self.state.phases)
        for phase in (*self.state.phases, *self.hidden):
            require_valid(phase)
        self._resolver = Resolver(project, self.state.phases)
        self.variants = {name: self._resolver.approach(name, variant) for name, variant in variants.items()}
        self.trials = _interleaved(project.root.name, list(variants), repeats)
        baseline = project.settings.baseline
        if baseline and baseline not in project.settings.variants:
            hint = suggest(baseline, project.settings.variants)
            raise HarnessError(f"{project.where('baseline')}: unknown variant {baseline!r}. {hint}")
        self.baseline = baseline if baseline and baseline in variants else next(iter(variants))

    def warnings(self) -> list[str]:
        """A trial starts from a commit, so what is not in that is not in the trial."""
        return self.state.warnings() if self.project.settings.start == "head" and self.state.head else []

    def create(
        self, kind: Literal["run", "bench"], invocation: str, jobs: int = 1, remote: AgentCheck | None = None
    ) -> Run:
        """`remote` looks at the agents where the trials will run, if that is not here."""
        project, state = self.project, self.state
        if not remote:
            Sandbox.choose(project.settings.sandbox)  # refuses if one is required and there is none
        versions = (remote or require_agents)(self.variants.values())
        folder = _new_folder(project.runs)
        try:
            files = ProblemFiles(folder / PROBLEMS_FOLDER / project.root.name)
            start = make_start(project, state.phases, state.source(), files.start)
            for name, script in self._resolver.scripts.items():
                write_atomic(folder / SCRIPTS_FOLDER / name, script)
            if (project.hidden / "files").is_dir():
                files.hidden_files.mkdir()
                lay_over(project.hidden / "files", files.hidden_files)
            if project.settings.start == "empty" and project.workspace.is_dir():
                names = [n for n in FolderSource(project.workspace).files if not below(n, start.left_out)]
                write_atomic(files.reference_pack, pack(read_files(project.workspace, names)))
            prefix = state.repository.prefix(project.workspace) if state.repository else ""
            manifest = Manifest(
                format=FORMAT,
                kind=kind,
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                harness=version("gate-harness"),
                machine=_machine(),
                invocation=invocation,
                origin=RunOrigin(str(project.root), state.head, prefix, start.left_out),
                settings=project.settings,
                problems={
                    project.root.name: Problem(
                        project.settings,
                        tuple(state.phases),
                        tuple(self.hidden),
                        start.protected,
                        start.commit,
                        str(project.root),
                    )
                },
                variants=self.variants,
                prompts=self._resolver.prompts,
                trials=self.trials,
                baseline=self.baseline,
                agent_versions=versions,
                jobs=jobs,
            )
            return Run(folder, manifest).save()
        except BaseException:
            remove(folder)
            raise


def require_agents(approaches: Iterable[Approach]) -> dict[str, str | None]:
    """The agents' versions, once it is clear that each can start."""
    versions: dict[str, str | None] = {}
    for settings in dict.fromkeys(agent for approach in approaches for agent in approach.agents):
        agent = registry.create(settings)
        if problems := agent.problems(os.environ):
            raise HarnessError(f"{settings.label} cannot start: " + "\n".join(problems))
        if settings.agent not in versions:
            versions[settings.agent] = agent.version()
    return versions


def _hidden_phases(project: Project, visible: list[Phase]) -> list[Phase]:
    if project.settings.hidden and not project.hidden.is_dir():
        raise HarnessError(f"{project.where('hidden')}: {project.settings.hidden} is not a folder")
    if not (files := plans_in(project.hidden)):
        return []
    names = [phase.name for phase in visible]
    unused = [file.stem for file in plans_in(project.path(project.settings.plans))]  # left out by `phases`
    found = {find_name(p.name, [*names, *unused], p.path): p for p in project.phases(files)}
    phases = [msgspec.structs.replace(found[name], name=name) for name in names if name in found]
    for phase in phases:
        for check in (check for check in phase.checks if check.expect.unclear):
            raise HarnessError(
                f"{phase.path}:{check.line}: the expectation {check.expect.unclear!r} is not understood"
            )
    return phases


def _interleaved(problem: str, variants: list[str], repeats: int) -> tuple[TrialName, ...]:
    """Every variant once, and then again, so that a slow hour or a new model version hits all alike."""
    stems: dict[str, str] = {}
    for variant in variants:
        stem = re.sub(r"[^\w.+-]", "_", variant).strip(".")[:80] or "variant"
        while stem.lower() in map(str.lower, stems.values()):
            stem += "_"
        stems[variant] = stem
    return tuple(TrialName(f"{stems[v]}-{n}", v, problem, n) for n in range(1, repeats + 1) for v in variants)


def _machine() -> str:
    return f"{platform.system()} {platform.machine()}, {cores()} cores, Python {platform.python_version()}"


def _new_folder(runs: Path) -> Path:
    folder = runs / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
    folder.mkdir(parents=True)
    if not (runs / ".gitignore").exists():
        write_atomic(runs / ".gitignore", "*\n")
    return folder
