"""harness-python: installs a project's dependencies apart from the project, which pip cannot do."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .editable import install_editable
from .manifest import read_text
from .python_project import PythonProject, from_elsewhere, name_of
from .requirement_files import reference
from .running import replaced
from .venv import Venv


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("harness-python", description=__doc__)
    parser.add_argument("action", choices=("dependencies", "build-tools", "project"))
    parser.add_argument("folders", nargs="*", default=["."], metavar="FOLDER")
    for flag, name in (("--extra", "extras"), ("--group", "groups"), ("-r", "files"), ("--with", "packages")):
        parser.add_argument(flag, dest=name, action="append", default=[], metavar="NAME")
    asked = parser.parse_args(arguments)
    venv, projects = Venv.find(), [PythonProject(folder) for folder in asked.folders]
    if asked.action == "project":
        install_editable(venv, [project for project in projects if project.is_package], asked.extras)
        return
    wanted = [*asked.packages, *(entry for project in projects for entry in project.build_requirements())]
    if asked.action == "dependencies":
        if "setuptools" in map(name_of, wanted):
            venv.uninstall("setuptools")  # `venv` brings an old one, and projects count on the newest
        wanted += [entry for project in projects for entry in project.dependencies()]
        wanted += _sets(projects, "extra", asked.extras) + _sets(projects, "group", asked.groups)
        # These go first and alone: a file with hashes allows no other requirement beside it.
        wanted += _install_files(venv, asked.files, projects)
    venv.install(*from_elsewhere(wanted, projects))
    _compile_plugins(venv)


def _sets(projects: Sequence[PythonProject], kind: str, names: Sequence[str]) -> list[str]:
    wanted = []
    for name in names:
        found = [getattr(project, kind)(name) for project in projects]
        if any(entries is not None for entries in found):
            wanted += [entry for entries in found for entry in entries or ()]
        elif any((project.folder / "setup.py").exists() for project in projects):
            print(f"harness-python: setup.py does not show the {kind} {name!r} yet", file=sys.stderr)
        else:
            raise ValueError(f"the project has no {kind} {name!r}")
    return wanted


def _install_files(venv: Venv, names: Sequence[str], projects: Sequence[PythonProject]) -> list[str]:
    """Install all but lines such as `-e .[tests]`, and return the extras that those ask for."""
    local = {project.folder.resolve(): project for project in projects}
    pending, filtered, wanted = [Path(name).resolve() for name in names], {}, []
    for file in pending:  # it grows on the way
        lines = read_text(file).splitlines()
        for number, found in enumerate(map(reference, lines)):
            if found and found.kind == "include" and (file.parent / found.path).resolve() not in pending:
                pending.append((file.parent / found.path).resolve())
            elif found and found.kind == "path" and (project := local.get(Path(found.path).resolve())):
                wanted += [entry for extra in found.extras for entry in project.extra(extra) or ()]
                lines[number] = ""
                filtered[file] = "\n".join(lines)
    with replaced(filtered):
        venv.install(*(f"--requirement={name}" for name in names))
    return wanted


def _compile_plugins(venv: Venv) -> None:
    """pytest rewrites its plug-ins when it first loads them, which each throw-away checkout would repeat."""
    if (venv.folder / "bin/pytest").exists():
        command = [venv.python, "-m", "pytest", "-VV", "-c", "/dev/null", "-p", "no:cacheprovider"]
        subprocess.run(command, capture_output=True, check=False)
