"""Ways for the user's uncommitted files to get into a cold checkout."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.environment.view import View
from harness.system.shell import Command, Shell
from harness.system.threads import Stop

MEND = 'setup: ["python -m venv .venv", ". .venv/bin/activate", "pip install -e ."]'
_PACKAGE_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
# Prints every folder that a path file or an editable install adds to Python's search.
_PROBE = """
import glob, json, os, site, urllib.parse
for folder in site.getsitepackages():
    for name in glob.glob(folder + "/*.pth") + glob.glob(folder + "/*.egg-link"):
        for line in open(name, errors="replace").read().splitlines():
            if line and not line.startswith(("#", "import")):
                target = os.path.realpath(os.path.join(folder, line))
                target.startswith(os.path.realpath(folder)) or print(target)
    for name in glob.glob(folder + "/*.dist-info/direct_url.json"):
        record = json.load(open(name))
        if record.get("dir_info", {}).get("editable"):
            print(urllib.parse.unquote(urllib.parse.urlparse(record["url"]).path))
"""


def leaks(view: View, links: Iterable[str], workspace: Path, stop: Stop) -> Iterator[str]:
    """Each path from the checkout back into the user's workspace, with its remedy."""
    workspace, dirs = workspace.resolve(), view.dirs
    checkout = dirs.layers[-1] / "work" if dirs.layers else dirs.work
    for link in links:
        if Path(os.path.realpath(checkout / link)).is_relative_to(workspace):
            yield f"the link {link} points into your own tree; make it relative"
    own_venv = view.env.get("VIRTUAL_ENV", "").startswith(f"{dirs.place}/")
    lines = " ".join((*view.settings.install, *view.settings.setup))
    if own_venv and dirs.sandbox.active and "system-site" not in lines:  # made where that tree is hidden
        return
    # Asking Python costs a start-up, which only a workspace that can be installed has to pay.
    if not any(
        next(workspace.glob(f"{depth}{name}"), None)
        for depth in ("", "*/", "*/*/")
        for name in _PACKAGE_FILES
    ):
        return
    with Shell(dirs, view.env, stop) as shell:
        found = shell.run(Command(f"python -I -c {shlex.quote(_PROBE)}", 30)).stdout
    if any(Path(os.path.realpath(line)).is_relative_to(workspace) for line in found.splitlines() if line):
        yield (
            "an editable install points into your own tree, not at the cold checkout. "
            f"Install the checkout instead, with this line in harness.yaml: {MEND}"
        )
