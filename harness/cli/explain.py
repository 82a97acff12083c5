"""`harness explain`: how a line of the command language is read."""

import click

from harness.cli.common import emit_json, json_option
from harness.language.errors import SHELL_HINT
from harness.language.model import ExtraGate, Step, Workflow
from harness.language.operators import help_text
from harness.language.parser import parse


@click.command("explain", epilog=help_text())
@click.argument("words", metavar="COMMAND", nargs=-1)
@json_option
def command(words: tuple[str, ...], as_json: bool) -> int:
    """Show how COMMAND is parsed. Runs nothing, and looks no name up."""
    if len(words) != 1:
        # Joining the words would explain a line from which the shell has already taken the quotes.
        raise click.UsageError(f"Expected one COMMAND, but got {len(words)}.\n{SHELL_HINT}")
    workflow = parse(words[0])
    if as_json:
        emit_json(_workflow_fields(workflow))
    else:
        from harness.report.console import console
        from harness.report.workflow import show_workflow

        show_workflow(workflow, console())
    return 0


def _workflow_fields(workflow: Workflow) -> dict[str, object]:
    return {
        "strategy": workflow.strategy,
        "framework": workflow.framework,
        "style": workflow.style,
        "gates": [_gate_fields(gate) for gate in workflow.gates],
        "stages": [[_step_fields(step) for step in stage] for stage in workflow.stages],
    }


def _gate_fields(gate: ExtraGate) -> dict[str, object]:
    options = {"timeout": gate.timeout, "max": gate.max_rounds}
    given = {option: value for option, value in options.items() if value is not None}
    return {"kind": gate.kind, "name": gate.name, "text": gate.text, **given}


def _step_fields(step: Step) -> dict[str, object]:
    branch = None
    if step.branch:
        then = step.branch.then
        branch = {
            "if": step.branch.condition,
            "then": then.name,
            "args": then.args,
            "text": then.text,
            "repeat": then.repeat,
        }
    return {"name": step.name, "args": step.args, "text": step.text, "repeat": step.repeat, "branch": branch}
