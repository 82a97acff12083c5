"""harness-python: installs a project's dependencies apart from the project, which pip cannot do."""

import argparse
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .editable import install_editable
from .manifest import canonical, read_text, reference, references
from .python_project import PythonProject, from_elsewhere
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
    build_tools = [entry for project in projects for entry in project.build_requirements()]
    venv.install_build_tools(list(from_elsewhere(build_tools, projects)))
    if asked.action == "dependencies":
        _install_dependencies(venv, projects, asked)
    else:
        venv.install(asked.packages, locked=venv.installed().keys() - {"pip", "setuptools"})
    _compile_plugins(venv)


def _install_dependencies(venv: Venv, projects: Sequence[PythonProject], asked: argparse.Namespace) -> None:
    wanted = [*asked.packages, *(entry for project in projects for entry in project.dependencies())]
    wanted += _sets(projects, "extra", asked.extras) + _sets(projects, "group", asked.groups)
    files = _with_included(asked.files)
    filtered, of_extras = _without_projects(files, projects)
    # The files go first and alone: one with hashes allows no other requirement beside it.
    with replaced(filtered):
        venv.install([f"--requirement={name}" for name in asked.files])
    pins = re.findall(r"^([\w.-]+)(?:\[.*?\])? *==", "\n".join(map(read_text, files)), re.MULTILINE)
    venv.install(list(from_elsewhere([*wanted, *of_extras], projects)), locked=set(map(canonical, pins)))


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


def _with_included(names: Sequence[str]) -> list[Path]:
    files = [Path(name).resolve() for name in names]
    for file in files:  # it grows on the way
        included = [found.path for found in references(read_text(file)) if found.kind == "include"]
        paths = [(file.parent / name).resolve() for name in included]
        files += [path for path in paths if path not in files]
    return files


def _without_projects(
    files: Sequence[Path], projects: Sequence[PythonProject]
) -> tuple[dict[Path, str], list[str]]:
    """The files that have lines such as `-e .[tests]`, without those, and what their extras require."""
    local = {project.folder.resolve(): project for project in projects}
    filtered = {}
    wanted: list[str] = []
    for file in files:
        lines = read_text(file).splitlines()
        for number, found in enumerate(map(reference, lines)):
            if not found or found.kind != "path" or Path(found.path).resolve() not in local:
                continue
            for extra in found.extras:
                wanted += local[Path(found.path).resolve()].extra(extra) or ()
            lines[number] = ""
            filtered[file] = "\n".join(lines)
    return filtered, wanted


def _compile_plugins(venv: Venv) -> None:
    """pytest rewrites its plug-ins when it first loads them, which each throw-away checkout would repeat."""
    if (venv.folder / "bin/pytest").exists():
        command = [venv.python, "-m", "pytest", "-VV", "-c", "/dev/null", "-p", "no:cacheprovider"]
        subprocess.run(command, capture_output=True, check=False)
