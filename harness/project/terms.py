"""What each side of a change says of itself: how it is prepared, its checks and its rules."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from harness.change.rules import Rules, Terms
from harness.checks.model import Check
from harness.config import SETTINGS_FILE, Settings
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.plans.model import Gate, Phase
from harness.project.project import Project
from harness.system.git.sources import Source

_PREPARING = ("install", "install_from", "setup", "toolchain")
_RULES = ("checks", "findings", "tests", "may_change")
_CHECKS_PHASE = "checks"

_Keys = Mapping[str, Any]  # of harness.yaml, as written


@dataclass(frozen=True)
class Side:
    """All other settings, such as the sandbox and the network, are those in the user's own file."""

    settings: Settings  # with what was detected
    rules: Rules  # as written


def side_of_the_files(
    project: Project, source: Source, *, detect: bool, phases: Sequence[Phase] | None = None
) -> Side:
    """By the settings and plans in the user's folder. `source` holds the code that they are for."""
    if phases is None:
        in_plans = {
            project.shown(file): _may_change(file.read_bytes(), file.name) for file in project.plan_files()
        }
    else:
        in_plans = {phase.path: phase.may_change for phase in phases}
    return _side(project, source, _written(project), in_plans, detect=detect)


def side_of_a_commit(project: Project, source: Source, *, detect: bool) -> Side:
    """By the settings and plans that the commit itself holds."""
    top = _top_of(project, source)
    if top is None:
        return side_of_the_files(project, source, detect=detect)
    written: dict[str, Any] = {
        key: value for key, value in _written(project).items() if key in (*_PREPARING, "workspace")
    }
    if SETTINGS_FILE in top.tree:
        with suppress(HarnessError):  # the work may be what mends it
            written = _read_settings(top)
    folder = os.path.normpath(written.get("plans", "plans"))
    plans = [path for path in top.tree if os.path.dirname(path) == folder and path.lower().endswith(".md")]  # noqa: PTH120
    in_plans = {path: _may_change(top.read(path), path) for path in plans}
    try:
        return _side(project, source, written, in_plans, detect=detect)
    except HarnessError:  # so too with a manifest that cannot be read
        return _side(project, source, written, in_plans, detect=False)


def terms_between(
    project: Project,
    base: Source | None,
    work: Side,
    environment: Environment,
    *,
    detect: bool,
    accepted: Collection[str] = (),
    trusted: Mapping[str, Sequence[str]] | None = None,
    old: Side | None = None,
) -> Terms:
    """`environment` is the work's. `trusted` has the `may_change` of plans outside the repository.

    `old` is the base's side, if that is not what its commit holds.
    """
    if base is None:
        return Terms(
            None,
            work.rules,
            checks_of(project, work.settings.checks),
            accepted=accepted,
            checkout=str(project.root),
        )
    old = old or side_of_a_commit(project, base, detect=detect)
    freed = {pattern: path for path, patterns in (trusted or {}).items() for pattern in patterns}
    old_rules = replace(old.rules, may_change={**old.rules.may_change, **freed})
    commands = {command: name for name, command in work.settings.checks.items()}
    replaced = {name: command for name, command in old.settings.checks.items() if command not in commands}
    lines = {key: getattr(old.settings, key) for key in _PREPARING}
    base_settings = msgspec.structs.replace(environment.settings, **lines)
    return Terms(
        base,
        old_rules.tightened_by(work.rules),
        [*checks_of(project, work.settings.checks), *checks_of(project, replaced)],
        set(replaced.values()),
        list(old_rules.loosened_by(work.rules)),
        None if base_settings == environment.settings else replace(environment, settings=base_settings),
        accepted,
        str(project.root),
    )


def checks_of(project: Project, commands: Mapping[str, str]) -> list[Check]:
    """Each starts at the top of the workspace."""
    lines = {command: project.where("checks", name).partition(":")[2] for name, command in commands.items()}
    return [Check(command, int(line or 1), drafted_in=SETTINGS_FILE) for command, line in lines.items()]


def checks_as_a_phase(project: Project) -> Phase:
    """For a project that has no plan. Each check is a gate."""
    named = {command: name for name, command in project.settings.checks.items()}
    gates, checks = [], []
    for number, check in enumerate(checks_of(project, project.settings.checks), 1):
        gates.append(Gate(f"D{number}", named[check.command], check.line))
        checks.append(msgspec.structs.replace(check, gates=(f"D{number}",)))
    return Phase(_CHECKS_PHASE, SETTINGS_FILE, "\n".join(named), tuple(gates), tuple(checks))


def existing(source: Source) -> Source | None:
    """The same source, or None if its commit is from before its folder was there."""
    if source.prefix and not source.git("ls-tree", source.revision, "--", source.prefix.rstrip("/")):
        return None
    return source


def _side(
    project: Project, source: Source, written: _Keys, in_plans: Mapping[str, Sequence[str]], *, detect: bool
) -> Side:
    own = {key: written[key] for key in (*_PREPARING, *_RULES) if key in written}
    as_written = msgspec.convert(own | {"workspace": written.get("workspace", ".")}, Settings)
    if detect:
        own = _detected(source, own) | own
    found = msgspec.convert(own, Settings)
    keys = {key: getattr(found, key) for key in (*_PREPARING, *_RULES)}
    return Side(msgspec.structs.replace(project.settings, **keys), Rules.of(as_written, in_plans))


def _detected(source: Source, written: _Keys) -> dict[str, Any]:
    """The lines that prepare a project go together, so one that is written stands for them all."""
    is_prepared = "install" in written or "setup" in written
    if is_prepared and "checks" in written:
        return {}
    from harness.project.detect.recipe import detected

    found = detected(source)
    return {key: value for key, value in found.items() if not (is_prepared and key in _PREPARING)}


def _written(project: Project) -> _Keys:
    return project.document.data if project.document else {}


def _top_of(project: Project, source: Source) -> Source | None:
    """The project's root in the same commit. None if it lies outside the repository."""
    if not (source.top and project.root.is_relative_to(source.top)):
        return None
    relative = project.root.relative_to(source.top)
    prefix = "" if relative == Path() else f"{relative.as_posix()}/"
    if prefix == source.prefix:
        return source
    return existing(replace(source, prefix=prefix))


def _read_settings(top: Source) -> dict[str, Any]:
    from harness.config.file import read_settings
    from harness.system.textfile import decode

    return dict(read_settings(decode(top.read(SETTINGS_FILE), SETTINGS_FILE), SETTINGS_FILE).data)


def _may_change(content: bytes, shown: str) -> Sequence[str]:
    if b"change" not in content.replace(b"\0", b"").lower():  # which spares most plans the reading
        return ()
    from harness.plans import front_matter
    from harness.system.textfile import decode

    with suppress(HarnessError):
        return front_matter.read(decode(content, shown)).may_change
    return ()
