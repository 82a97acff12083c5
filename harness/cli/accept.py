"""`harness accept`"""

import click

from harness.cli.common import emit_json, json_option
from harness.errors import HarnessError
from harness.project.acceptance import accept, refuse_in_a_trial
from harness.project.project import Project
from harness.system.git.sources import Repository
from harness.system.text import count, printable


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@json_option
def command(ids: tuple[str, ...], as_json: bool) -> int:
    """Accept the open findings that you were last shown, or those with these ids.

    That holds in this checkout, for as long as they read the same. A failing test cannot be accepted.
    """
    refuse_in_a_trial()
    repository = Repository.find(Project.find().workspace)
    if not repository:
        raise HarnessError("this folder is not in a git repository, so it has no findings")
    accepted, still_open = accept(repository, ids)
    if as_json:
        emit_json({"accepted": accepted, "open": still_open})
    else:
        for label, findings in (("Accepted", accepted), ("Still open", still_open)):
            for finding in findings:
                click.echo(printable(f"{label}: {finding.heading}"))
        if not (accepted or still_open):
            click.echo("No finding is open. `harness check` looks at your files as they are now.")
        elif unmendable := sum(not finding.can_be_accepted for finding in still_open):
            click.echo(f"{count(unmendable, 'failure')} cannot be accepted, but only mended.")
    return int(any(not finding.can_be_accepted for finding in still_open) and not ids)
