"""What the commands share."""

import sys
from collections.abc import Mapping

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


def emit_json(fields: Mapping[str, object]) -> None:
    """Print the command's one object. Structs may be among the values."""
    sys.stdout.buffer.write(msgspec.json.encode({"format": 1, **fields}) + b"\n")
    sys.stdout.flush()
