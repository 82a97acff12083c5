"""`harness tokens`: count a transcript file or folder."""

from pathlib import Path

import click

from harness.agents.registry import create
from harness.agents.usage import Usage
from harness.cli.common import emit_json, json_option
from harness.config import AgentSettings


@click.command("tokens")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--agent", required=True, metavar="NAME", help="The agent that wrote the transcripts.")
@json_option
def command(path: Path, agent: str, as_json: bool) -> int:
    """Count the tokens in an agent's transcripts, a file or a folder, sub-agents included.

    Exits 1, with a warning, when they cannot be told.
    """
    usage = create(AgentSettings(agent)).meter(path).read()
    if usage.models == {} and not usage.files:
        usage = Usage(None, [*usage.warnings, f"there is no transcript of {agent} at {path}"])
    if as_json:
        emit_json(
            {"agent": agent, "tokens": usage.tokens, "models": usage.models, "warnings": usage.warnings}
        )
    if usage.warnings or not as_json:
        from harness.report.tokens import show_usage, show_warnings

        show_warnings(usage)
        if not as_json:
            show_usage(usage)
    return 1 if usage.tokens is None else 0
