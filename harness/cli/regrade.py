"""`harness regrade`"""

from pathlib import Path

import click

from harness.app.runs import find_run, warn, working_on
from harness.bench.regrade import regrade
from harness.cli import runs
from harness.cli.common import json_option
from harness.report.console import console, text
from harness.report.suites import regrade_lines


@click.command()
@click.argument("name", metavar="RUN")
@runs.paths_argument
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Problems at a time.")
@runs.publish_option
@json_option
def command(name: str, paths: tuple[Path, ...], jobs: int, publish: bool, as_json: bool) -> int:
    """Score a run's commits again with today's hidden checks. No agent runs, and the earlier scores are kept.

    The PATHs say where the problems are, if they have moved.
    """
    run = find_run(name)
    with working_on(run):
        done = regrade(run, paths, jobs)
        for line in regrade_lines(done.run, done.changed):
            console(stderr=as_json).print(text(line), soft_wrap=True)
        warn(done.warnings)
        return runs.report(done.run, as_json=as_json, publish=publish) or int(done.incomplete)
