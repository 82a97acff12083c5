"""Ways for other code to get into a cold checkout: the user's own tree, or an earlier install."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.environment.view import View
from harness.system.git.sources import Source
from harness.system.shell import Command, CommandResult, Shell
from harness.system.threads import Stop

MEND = 'setup: ["python -m venv .venv", ". .venv/bin/activate", "pip install -e ."]'
_MANIFEST = re.compile(r"((?:[^/]+/){0,2})(?:pyproject\.toml|setup\.py|setup\.cfg)")
_TOP_MODULE = re.compile(r"(src/|lib/|)(\w+)(?:\.py|/__init__\.py)")
_NOT_SHIPPED = re.compile(r"tests?|test_\w+|conftest|setup|docs?|examples?|scripts|noxfile|manage")
# It runs in the project's Python. It prints the folders that path files and editable installs add to the
# search, and where the modules that it is asked for would come from.
_PROBE = """
import glob, importlib.util, json, os, site, sys, urllib.parse
added, origins = [], {}
for folder in site.getsitepackages():
    for name in glob.glob(folder + "/*.pth") + glob.glob(folder + "/*.egg-link"):
        for line in open(name, errors="replace").read().splitlines():
            if line and not line.startswith(("#", "import")):
                target = os.path.realpath(os.path.join(folder, line))
                target.startswith(os.path.realpath(folder)) or added.append(target)
    for name in glob.glob(folder + "/*.dist-info/direct_url.json"):
        record = json.load(open(name))
        if record.get("dir_info", {}).get("editable"):
            added.append(urllib.parse.unquote(urllib.parse.urlparse(record["url"]).path))
for name in sys.argv[1:]:
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    if spec and spec.origin and os.path.isabs(spec.origin):
        origins[name] = os.path.realpath(spec.origin)
print(json.dumps([added, origins]))
"""


class Leaks(NamedTuple):
    of_own_tree: list[str]  # each with its remedy
    stand_ins: dict[str, str]  # by the checkout's folder, a file elsewhere that Python takes for one in it


def find(view: View, source: Source, workspace: Path | None, stop: Stop) -> Leaks:
    projects = {found[1] for found in map(_MANIFEST.fullmatch, source.files) if found}
    modules = _modules(source, projects)
    added: list[str] = []
    origins: dict[str, str] = {}
    # Asking Python costs a start-up, which only a project that can be installed has to pay.
    if projects and not _has_own_python(view):
        added, origins = _ask_python(view, modules, stop)
    own = (view.dirs.place.resolve(), view.dirs.root.resolve())
    stand_ins = {}
    for name, origin in origins.items():
        if not any(map(Path(origin).is_relative_to, own)):
            stand_ins[modules[name]] = origin
    if not workspace:
        return Leaks([], stand_ins)
    return Leaks(list(_of_own_tree(view, source, workspace.resolve(), added)), stand_ins)


def mend(view: View, leaks: Leaks) -> None:
    """Put the commit's code in front of its stand-ins, and refuse a view that sees the user's own tree."""
    view.warnings += leaks.of_own_tree
    if leaks.of_own_tree and not view.dirs.sandbox.confines:  # nothing but the sandbox hides that tree
        view.broken = (f"not run: {leaks.of_own_tree[0]}", CommandResult(None, "", "", 0))
    elif leaks.stand_ins:
        folders = [str(view.work / folder) for folder in leaks.stand_ins]
        view.env["PYTHONPATH"] = os.pathsep.join(filter(None, [*folders, view.env.get("PYTHONPATH")]))


def _modules(source: Source, projects: set[str]) -> dict[str, str]:
    """The top modules of the projects in these folders, each with the folder that it lies in."""
    modules = {}
    for project in sorted(projects, key=len, reverse=True):
        if any(map(_NOT_SHIPPED.fullmatch, project.split("/"))):
            continue
        inside = (path.removeprefix(project) for path in source.files if path.startswith(project))
        for found in filter(None, map(_TOP_MODULE.fullmatch, inside)):
            if found[2] not in sys.stdlib_module_names and not _NOT_SHIPPED.fullmatch(found[2]):
                modules[found[2]] = project + found[1]
    return modules


def _ask_python(view: View, modules: dict[str, str], stop: Stop) -> tuple[list[str], dict[str, str]]:
    with Shell(view.dirs, view.env, stop) as shell:
        line = shlex.join(["python", "-I", "-c", _PROBE, *modules])
        said = shell.run(Command(line, 30)).stdout
    try:
        added, origins = json.loads(said.rstrip().rpartition("\n")[2])
    except ValueError:  # there is no Python 3, and so nothing that it could import
        return [], {}
    return added, origins


def _has_own_python(view: View) -> bool:
    """Whether its virtual environment was made for this checkout, where the user's tree is hidden."""
    lines = " ".join((*view.settings.install, *view.settings.setup))
    is_own = view.env.get("VIRTUAL_ENV", "").startswith(f"{view.dirs.place}/")
    return is_own and view.dirs.sandbox.confines and "system-site" not in lines


def _of_own_tree(view: View, source: Source, workspace: Path, added: list[str]) -> Iterator[str]:
    dirs = view.dirs
    checkout = dirs.layers[-1] / "work" if dirs.layers else dirs.work
    for link in source.links:
        if Path(os.path.realpath(checkout / link)).is_relative_to(workspace):
            yield f"the link {link} points into your own tree; make it relative"
    if any(Path(os.path.realpath(folder)).is_relative_to(workspace) for folder in added):
        yield (
            "an editable install points into your own tree, not at the cold checkout. "
            f"Install the checkout instead, with this line in harness.yaml: {MEND}"
        )
