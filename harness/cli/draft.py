"""`harness draft`"""

from pathlib import Path

import click
from msgspec.structs import asdict

from harness.app.draft import draft
from harness.cli.common import emit_json, json_option
from harness.project.project import Project, find_name
from harness.project.state import ProjectState
from harness.report.console import console
from harness.report.draft import show_drafting
from harness.report.judgements import turn_lines


@click.command()
@click.argument("plan", metavar="PLAN")
@click.option("--agent", required=True, metavar="AGENT[:MODEL]", help="The agent that proposes the checks.")
@json_option
def command(plan: str, agent: str, as_json: bool) -> int:
    """Have an agent write checks for the gates that have none, into NAME.checks.md beside the plan.

    PLAN is a plan's file, or the name of a phase.
    """
    project = Project.find()
    if not (file := Path(plan)).is_file():
        files = {file.stem: file for file in project.plan_files()}
        file = files[find_name(plan, files, f"{plan} is not a file")]
    drafting = draft(ProjectState(project, [file]), file.absolute(), agent, turn_lines(console(stderr=True)))
    if as_json:
        emit_json(asdict(drafting))
    else:
        show_drafting(drafting, console())
    return int(any(gate.state == "not drafted" for gate in drafting.gates))
