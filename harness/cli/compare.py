"""`harness compare`"""

import click

from harness.app.compare import compare_runs
from harness.app.runs import find_run, warn
from harness.cli.common import emit_json, json_option
from harness.report.changes import show_changes
from harness.report.console import console


@click.command()
@click.argument("first", metavar="BEFORE")
@click.argument("second", metavar="AFTER")
@json_option
def command(first: str, second: str, as_json: bool) -> int:
    """Compare two runs problem by problem, and name the problems that were gained and lost."""
    before, after = find_run(first), find_run(second)
    pairing = compare_runs(before, after)
    warn(pairing.warnings)
    if as_json:
        refused = [{"name": name, "reason": reason} for name, reason in pairing.refused.items()]
        runs = {"before": str(before.folder), "after": str(after.folder)}
        emit_json(runs | {"problems": pairing.problems, "refused": refused, "variants": pairing.variants})
    else:
        show_changes(before.name, after.name, pairing.variants, pairing.refused, console())
    return 0
