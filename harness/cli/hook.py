"""`harness hook`"""

import sys
from pathlib import Path

import click
import msgspec

from harness.app.hook.clis import CLIS, SECONDS
from harness.cli.common import emit_json, json_option, plan_option

_agent = click.argument("agent", type=click.Choice(list(CLIS), case_sensitive=False))
_timeout = click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=SECONDS,
    metavar="SECONDS",
    help=f"How long the agent's CLI waits for the hook. Default: {SECONDS}.",
)


@click.group()
def command() -> None:
    """Hold the agent in your own session to the plans: it is sent back when a gate fails."""


@command.command()
@_agent
@_timeout
@json_option
def install(agent: str, timeout: int, as_json: bool) -> int:
    """Add the hook to an agent CLI's settings for this project."""
    from harness.app.hook.focus import rules_for
    from harness.app.hook.install import install
    from harness.app.hook.note import read_focus
    from harness.errors import HarnessError
    from harness.project.project import Project

    project, cli = Project.find(), CLIS[agent]
    changed, to_do = install(project.root, agent, timeout), [cli.to_do]
    try:
        rules_for(project, read_focus(project.root))
    except HarnessError as error:
        to_do.insert(0, f"The hook can verify nothing yet: {error}")
    if as_json:
        emit_json({"file": cli.file, "changed": changed, "to_do": to_do})
    else:
        click.echo(f"Added the hook to {cli.file}." if changed else f"The hook is already in {cli.file}.")
        click.echo("\n".join(to_do))
    return 0


@command.command()
@_agent
@json_option
def uninstall(agent: str, as_json: bool) -> int:
    """Take the hook out of those settings, and leave the rest."""
    from harness.app.hook.install import uninstall
    from harness.project.project import Project

    file, changed = CLIS[agent].file, uninstall(Project.find().root, agent)
    if as_json:
        emit_json({"file": file, "changed": changed})
    else:
        click.echo(f"Took the hook out of {file}." if changed else f"The hook is not in {file}.")
    return 0


@command.command()
@click.argument("phases", nargs=-1, metavar="[PHASE]...")
@plan_option
@click.option("--default", is_flag=True, help="The first phase without a pass, and those before it.")
@click.option("--off", is_flag=True, help="Hold the agent to nothing.")
@json_option
def focus(phases: tuple[str, ...], plans: tuple[Path, ...], default: bool, off: bool, as_json: bool) -> int:
    """Say which phases the agent is held to. Without arguments, show them."""
    from harness.app.hook.focus import rules_for, set_focus
    from harness.app.hook.note import read_focus
    from harness.project.project import Project

    if (given := sum(map(bool, (phases, plans, default, off)))) > 1:
        raise click.UsageError("give only one of PHASE, --plan, --default and --off")
    project = Project.find()
    chosen = set_focus(project, phases, plans, off=off) if given else read_focus(project.root)
    names = [phase.name for phase in rules_for(project, chosen).phases]
    if as_json:
        emit_json({"phases": names, "off": chosen.off})
    else:
        click.echo(f"In focus: {', '.join(names)}." if names else "The focus is off: nothing is checked.")
    return 0


@command.command(hidden=True)
@_agent
@click.argument("event", type=click.Choice(["start", "prompt", "stop"]))
@_timeout
def run(agent: str, event: str, timeout: int) -> int:
    """What the agent's CLI calls, with a JSON object on stdin."""
    from harness.app.hook.run import run

    if answer := run(agent, event, sys.stdin.buffer.read(), timeout):
        sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
    return 0
