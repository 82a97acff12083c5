"""What the commands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
accept_option = click.option(
    "--accept", multiple=True, metavar="ID|all", help="Accept a finding, or all that can be, for this run."
)
all_option = click.option("--all", "everything", is_flag=True, help="Show every finding, and all of each.")
FILE = click.Path(dir_okay=False, path_type=Path)


def append(file: Path, text: str) -> None:
    with file.open("a", encoding="utf-8") as opened:
        opened.write(text)


def emit_json(fields: Mapping[str, object]) -> None:
    """Print the command's one object. Structs may be among the values."""
    data = msgspec.json.encode({"format": 1, **fields})
    sys.stdout.buffer.write(data.replace(b"##[", rb"#\u0023[") + b"\n")  # which a CI job would obey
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
