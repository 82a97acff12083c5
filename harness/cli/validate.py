"""`harness validate`"""

from pathlib import Path

import click

from harness.app.validate import validate
from harness.cli.common import emit_json, json_option
from harness.cli.runs import fresh_option, paths_argument
from harness.project.project import Project
from harness.report.console import console
from harness.report.suites import show_problem
from harness.system.text import count


@click.command()
@paths_argument
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Problems at a time. Default: one a core.")
@fresh_option
@json_option
def command(paths: tuple[Path, ...], jobs: int | None, fresh: bool, as_json: bool) -> int:
    """Check that each problem's reference passes, and that its untouched start fails.

    Each PATH is a problem, or a folder of problems. Without one, the project is the problem.
    """
    project, out = Project.find(), console(stderr=as_json)
    found = validate(
        project,
        paths or (project.root,),
        jobs,
        lambda one: show_problem(one.name, one.reason, out),
        fresh=fresh,
    )
    valid = sum(problem.valid for problem in found)
    if as_json:
        emit_json({"problems": found})
    else:
        out.print(f"\nValid: {valid} of {count(len(found), 'problem')}.")
    return int(valid < len(found))
