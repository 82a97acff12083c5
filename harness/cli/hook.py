"""`harness hook`"""

import sys
from pathlib import Path

import click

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
    """Check each change of the agent in your own session, and send it back if it broke something."""


@command.command()
@_agent
@_timeout
@json_option
def install(agent: str, timeout: int, as_json: bool) -> int:
    """Add the hook to an agent CLI's settings for this project."""
    from harness.app.hook.install import install, project_root

    root, cli = project_root(), CLIS[agent]
    changed = install(root, agent, timeout)
    to_do = [*_left_alone(root, agent), cli.to_do]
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
    from harness.app.hook.install import project_root, uninstall

    root, file = project_root(), CLIS[agent].file
    changed, to_do = uninstall(root, agent), _left_alone(root, agent)
    if as_json:
        emit_json({"file": file, "changed": changed, "to_do": to_do})
        return 0
    if changed:
        click.echo(f"Took the hook out of {file}.")
    elif not to_do:
        click.echo(f"The hook is not in {file}.")
    for line in to_do:
        click.echo(line)
    return 0


@command.command()
@click.argument("phases", nargs=-1, metavar="[PHASE]...")
@plan_option
@click.option("--default", is_flag=True, help="The phases that hold, and the first that does not.")
@click.option("--off", is_flag=True, help="Check nothing.")
@json_option
def focus(phases: tuple[str, ...], plans: tuple[Path, ...], default: bool, off: bool, as_json: bool) -> int:
    """Say which phases the agent is held to. Without arguments, show them."""
    from harness.app.hook.focus import in_focus, set_focus
    from harness.app.hook.install import project_root
    from harness.app.hook.state import Checkout
    from harness.project.project import Project

    if (given := sum(map(bool, (phases, plans, default, off)))) > 1:
        raise click.UsageError("give only one of PHASE, --plan, --default and --off")
    project = Project.at(project_root())
    chosen = set_focus(project, phases, plans, off=off) if given else Checkout(project.root).focus()
    names = in_focus(project, chosen)
    if as_json:
        emit_json({"phases": names, "off": chosen.off})
    elif chosen.off:
        click.echo("The focus is off: nothing is checked.")
    elif not names:
        click.echo("There is no plan to focus on, so the hook runs the project's checks alone.")
    else:
        click.echo(f"In focus: {', '.join(names)}.")
        if not (chosen.phases or chosen.plans):
            click.echo("A session adds the phases that hold at its start, and the first that does not.")
    return 0


@command.command(hidden=True)
@_agent
@click.argument("event", type=click.Choice(["start", "prompt", "reply", "stop", "prepare"]))
@_timeout
def run(agent: str, event: str, timeout: int) -> int:
    """What the agent's CLI calls, with a JSON object on stdin."""
    from harness.app.hook.run import run

    sys.stdout.write(run(agent, event, sys.stdin.buffer.read(), timeout))
    return 0


def _left_alone(root: Path, agent: str) -> list[str]:
    from harness.app.hook.install import users_lines
    from harness.system.text import one_line

    lines = users_lines(root, agent)
    return [f"This line of yours calls the hook, and was left as it is: {one_line(line)}" for line in lines]
