"""What the commands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


def emit_json(fields: Mapping[str, object]) -> None:
    """Print the command's one object. Structs may be among the values."""
    sys.stdout.buffer.write(msgspec.json.encode({"format": 1, **fields}) + b"\n")
    sys.stdout.flush()


def plan_option(function: Any) -> Any:
    kind = click.Path(exists=True, dir_okay=False, path_type=Path)
    text = "Use this plan file; no settings are needed. May be repeated."
    return click.option("--plan", "plans", multiple=True, type=kind, metavar="FILE", help=text)(function)


class LanguageCommand(click.Command):
    """A command whose help ends with the operators, which are loaded only for that."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from harness.language.operators import help_text

        self.epilog = help_text()
        super().format_epilog(ctx, formatter)
