"""`harness report`"""

import click

from harness.app.runs import find_run
from harness.cli.common import json_option
from harness.cli.runs import publish_option, report


@click.command()
@click.argument("name", metavar="RUN")
@publish_option
@json_option
def command(name: str, publish: bool, as_json: bool) -> int:
    """Render a run's reports again from its journals. The exit status is that of the run."""
    return report(find_run(name), as_json=as_json, publish=publish)
