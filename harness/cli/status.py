"""`harness status`"""

from pathlib import Path

import click

from harness.cli.common import emit_json, json_option, plan_option
from harness.project.project import Project
from harness.project.state import ProjectState


@click.command()
@plan_option
@click.option("--trust-judgements", is_flag=True, help="Believe judgements that were made elsewhere.")
@json_option
def command(plans: tuple[Path, ...], trust_judgements: bool, as_json: bool) -> int:
    """Show what the ledger records, and whether it is still fresh. Runs and writes nothing."""
    state = ProjectState(Project.find(), plans, trusts_judgements=trust_judgements)
    standing, warnings = state.ledger.standing(), state.warnings()
    if as_json:
        emit_json(
            {
                "done": standing.done,
                "phases": standing.phases,
                "vetoes": standing.vetoes,
                "warnings": warnings,
            }
        )
    else:
        from harness.report.console import console
        from harness.report.gates import show_standing

        show_standing(standing, warnings, console())
    if standing.done:
        return 0
    sound = all(phase.fresh and phase.verdict != "FAIL" for phase in standing.phases)
    return 3 if sound and not standing.vetoes else 1
