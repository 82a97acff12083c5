"""`harness export`"""

import shlex
from pathlib import Path

import click

from harness.app.runs import find_run
from harness.cli.common import emit_json, json_option
from harness.report.console import console
from harness.report.export.job import Export
from harness.report.export.predictions import write_predictions
from harness.report.gates import show_warnings
from harness.system.text import count


@click.command()
@click.argument("name", metavar="RUN")
@click.argument("target", metavar="PATH", type=click.Path(path_type=Path))
@click.option("--predictions", is_flag=True, help="Write the patches, for SWE-bench's own grader.")
@click.option("--variant", metavar="NAME", help="Only this variant's patches.")
@json_option
def command(name: str, target: Path, predictions: bool, variant: str | None, as_json: bool) -> int:
    """Write a run as a Harbor job, with an ATIF trajectory for each trial, or as a predictions file.

    PATH must be new, empty, or an earlier export of the same run.
    """
    if variant and not predictions:
        raise click.UsageError("--variant chooses among the patches of --predictions")
    run = find_run(name)
    if predictions:
        written, warnings = write_predictions(run, target, variant)
        files, told = [target.resolve()], f"Exported {count(written, 'prediction')} to {target}"
    else:
        export = Export(run, target).write()
        files, warnings = export.files, export.warnings
        told = f"Exported {count(len(export.results), 'trial')} to {target}\n"
        told += f"To see it: harbor view {shlex.quote(str(target.resolve().parent))}"
    show_warnings(warnings, console(stderr=True))
    if as_json:
        emit_json({"files": [str(file) for file in files], "warnings": warnings})
    else:
        click.echo(told)
    return 0
