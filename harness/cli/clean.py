"""`harness clean`"""

import click

from harness.app.hook import state
from harness.cli.common import emit_json, json_option
from harness.environment import packages, store
from harness.system.files import cache_root, remove, scratch, size_of
from harness.system.text import count


@click.command()
@json_option
def command(as_json: bool) -> int:
    """Empty the caches: prepared environments, toolchains, packages, and what ended trials left behind."""
    root = cache_root()
    before = size_of(root)
    in_use = _empty_caches()
    removed = max(0, before - size_of(root))
    unfinished = len(list(root.glob("trials/*")))
    if as_json:
        emit_json({"folder": str(root), "bytes": removed, "in_use": in_use, "unfinished_trials": unfinished})
        return 0
    click.echo(f"Removed {removed / 1024**2:,.1f} MB from {root}.")
    if in_use:
        click.echo(f"Kept {count(in_use, 'folder')} that another run is using.")
    if unfinished:
        click.echo(
            f"Kept the agents' folders of {count(unfinished, 'unfinished trial')} "
            f"for `harness resume`. They are in {root / 'trials'}."
        )
    return 0


def _empty_caches() -> int:
    """All that can be made again for nothing goes, and the hook's notes. Reviews stay.

    Returns the number of folders that a running harness holds.
    """
    with scratch():  # which removes the scratch folders that a kill left
        pass
    entries = [*store.ENVIRONMENTS.folder().iterdir(), *store.TOOLCHAINS.folder().iterdir()]
    for entry in entries:
        store.discard(entry)
    packages.empty()
    state.forget(unused_for=0)
    for name in (store.RUNS.name, "tests", "fetched", "overlays-work"):
        remove(cache_root() / name)
    for mark in list(cache_root().glob("trials/*/ended")):
        remove(mark.parent)
    return sum(folder.exists() for folder in [*entries, packages.folder()])
