"""`harness clean`"""

import click

from harness.cli.common import emit_json, json_option
from harness.environment.cleaning import clean
from harness.system.files import cache_root
from harness.system.text import count


@click.command()
@json_option
def command(as_json: bool) -> int:
    """Empty the caches: prepared environments, packages, and what ended trials left behind."""
    cleaned = clean()
    if as_json:
        emit_json({"folder": str(cache_root()), **cleaned._asdict()})
        return 0
    click.echo(f"Removed {cleaned.bytes / 1024**2:,.1f} MB from {cache_root()}.")
    if cleaned.in_use:
        click.echo(f"Kept {count(cleaned.in_use, 'folder')} that another run is using.")
    if cleaned.unfinished_trials:
        click.echo(
            f"Kept the agents' folders of {count(cleaned.unfinished_trials, 'unfinished trial')} "
            f"for `harness resume`. They are in {cache_root() / 'trials'}."
        )
    return 0
