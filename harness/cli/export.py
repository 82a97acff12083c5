"""`harness export`"""

import shlex
from pathlib import Path

import click

from harness.app.runs import find_run
from harness.cli.common import emit_json, json_option
from harness.report.console import console
from harness.report.export.job import Export
from harness.report.gates import show_warnings
from harness.system.text import count


@click.command()
@click.argument("name", metavar="RUN")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@json_option
def command(name: str, folder: Path, as_json: bool) -> int:
    """Write a run as a Harbor job in DIR, with an ATIF trajectory for each trial.

    DIR must be new, empty, or an earlier export of the same run.
    """
    export = Export(find_run(name), folder).write()
    show_warnings(export.warnings, console(stderr=True))
    if as_json:
        emit_json({"files": [str(file) for file in export.files], "warnings": export.warnings})
    else:
        click.echo(f"Exported {count(len(export.results), 'trial')} to {folder}")
        click.echo(f"To see it: harbor view {shlex.quote(str(folder.resolve().parent))}")
    return 0
