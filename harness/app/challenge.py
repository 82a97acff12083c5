"""`challenge` for a user's project: from its settings and plans to a target and options."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from harness.change.mutants.faults import Selection
from harness.change.mutants.runner import Target
from harness.plans.reader import require_valid
from harness.project.project import Project, find_name
from harness.project.state import ProjectState
from harness.system.threads import Stop
from harness.verify.challenge.challenger import Options, Progress, challenge
from harness.verify.challenge.results import Challenge


def challenge_project(
    state: ProjectState,
    names: Sequence[str],
    options: Options,
    progress: Progress,
    *,
    revision: str | None = None,
    worktree: bool = False,
) -> Challenge:
    """The named phases, or all. The patterns in `options` are taken from the project's root."""
    project = state.project
    asked = {find_name(name, [phase.name for phase in state.phases], "challenge") for name in names}
    phases = [phase for phase in state.phases if not asked or phase.name in asked]
    for phase in phases:
        require_valid(phase)
    inside = project.workspace.is_relative_to(project.root)
    prefix = ""
    if inside:
        prefix = "".join(f"{part}/" for part in project.workspace.relative_to(project.root).parts)
    only = [_within(prefix, pattern) for pattern in options.selection.only]
    exclude = [_within(prefix, pattern) for pattern in options.selection.exclude]
    options = replace(
        options,
        selection=Selection(only, [*exclude, *_never_mutated(project)]),
        partial=len(phases) < len(state.phases),
        prefix=prefix,
    )
    source = state.source(revision, worktree=worktree)
    target = Target(source, state.environment)
    found = challenge(target, phases, options, progress, Stop())
    warnings = [] if worktree or revision else state.warnings()
    if not inside:
        warnings.append(f"the workspace is outside the project, so the diffs apply in {project.workspace}")
    return msgspec.structs.replace(found, warnings=(*warnings, *found.warnings))


def _within(prefix: str, pattern: str) -> str:
    pattern = pattern.removeprefix("./")
    if f"{pattern.rstrip('/')}/" == prefix:
        return "*"
    return pattern.removeprefix(prefix)


def _never_mutated(project: Project) -> Iterable[str]:
    settings = project.settings
    places: list[Path] = [project.path(settings.plans), project.hidden, project.ledger, project.runs]
    places += map(project.path, settings.protected)
    below = (place.relative_to(project.workspace) for place in places if project.workspace in place.parents)
    return [*settings.protected, *(place.as_posix() for place in below)]
