"""`harness plan`"""

from pathlib import Path

import click

from harness.cli.common import emit_json, json_option
from harness.plans.model import Gate, Phase
from harness.plans.reader import require_valid
from harness.project.project import Project, find_name


@click.command()
@click.argument("names", nargs=-1, metavar="[PHASE or FILE]...")
@json_option
def command(names: tuple[str, ...], as_json: bool) -> int:
    """Show how each gate, command and comment of the plans was read. Runs nothing."""
    project = Project.find()
    phases = project.phases([_file(project, name) for name in names])
    if as_json:
        emit_json({"phases": [_fields(phase) for phase in phases]})
    else:
        from harness.report.console import console
        from harness.report.plan import show_plan

        show_plan(phases, console())
    for phase in phases:
        if not phase.gates:
            require_valid(phase)
    return 0


def _file(project: Project, name: str) -> Path:
    if Path(name).is_file() or "/" in name:
        return Path(name).resolve()
    files = {file.stem: file for file in project.plan_files()}
    return files[find_name(name, files, "plan")]


def _gate_fields(gate: Gate) -> dict[str, object]:
    return {
        "id": gate.id,
        "title": gate.title,
        "line": gate.line,
        "via": gate.via,
        "manual": gate.manual,
        "parent": gate.parent,
    }


def _fields(phase: Phase) -> dict[str, object]:
    checks = [
        {
            "command": check.command,
            "gates": check.gates,
            "expect": check.expect.describe(),
            "line": check.line,
            "stateful": check.stateful,
            "drafted_in": check.drafted_in or None,
        }
        for check in phase.checks
    ]
    return {
        "name": phase.name,
        "path": phase.path,
        "gates": list(map(_gate_fields, phase.gates)),
        "optional": list(map(_gate_fields, phase.optional)),
        "checks": checks,
        "notes": phase.notes,
        "may_change": phase.may_change,
    }
