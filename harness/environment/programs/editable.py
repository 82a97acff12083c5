"""An editable install that asks the build backend directly. It runs for each commit, and pip is slow."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from .manifest import canonical, read_text
from .python_project import PythonProject, name_of
from .venv import Venv

# This runs in the project's Python, which may be an old one.
_CALL = """
import functools, importlib, json, os, sys
system, hook, folder = json.loads(sys.argv[1]), sys.argv[2], sys.argv[3]
sys.path[:1] = map(os.path.abspath, system.get("backend-path", []))
module, _, inner = system["build-backend"].partition(":")
backend = functools.reduce(getattr, filter(None, inner.split(".")), importlib.import_module(module))
kind = "editable" if hasattr(backend, "build_editable") else "wheel"
if hook == "build":
    getattr(backend, "build_" + kind)(folder)
else:
    with open(folder + "/requires.json", "w") as file:
        json.dump(getattr(backend, "get_requires_for_build_" + kind, list)(), file)
"""
_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({function}())
"""


def install_editable(venv: Venv, projects: Sequence[PythonProject], extras: Sequence[str]) -> None:
    required = []
    for project in projects:
        with tempfile.TemporaryDirectory() as folder:
            wheel = _build(venv, project, Path(folder))
            venv.uninstall(wheel.name.partition("-")[0])  # a dependency may have brought in a release
            information = _unpack(venv, wheel)
        _write_scripts(venv, information)
        required += _required(information, extras)
    # Some dependencies show only now, such as those that setup.py reads from the project's code.
    present = venv.installed()
    missing = [entry for entry in required if name_of(entry) not in present]
    if any(";" not in entry for entry in missing):
        venv.install(*missing)


def _build(venv: Venv, project: PythonProject, folder: Path) -> Path:
    def call(hook: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [venv.python, "-c", _CALL, json.dumps(project.build_system), hook, str(folder)],
            cwd=project.folder,
            env=os.environ | {"PATH": f"{venv.folder}/bin:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )

    built = call("build")
    # Asking what else the backend needs can cost as much as the build, so that waits for a failure.
    if built.returncode and not call("requires").returncode:
        more = json.loads((folder / "requires.json").read_text())
        if missing := [entry for entry in more if name_of(entry) not in venv.installed()]:
            venv.install(*missing)
            built = call("build")
    if built.returncode:
        sys.exit(f"{built.stdout}harness-python: the project in {project.folder}/ cannot be built")
    return next(folder.glob("*.whl"))


def _unpack(venv: Venv, wheel: Path) -> Path:
    """Returns the folder that describes the installed project."""
    places = {"scripts": venv.folder / "bin", "data": venv.folder, "headers": venv.folder / "include"}
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        for name in names:
            data = re.fullmatch(r"[^/]+\.data/(\w+)/(.+)", name)
            kind, path = data.groups() if data else ("", name)
            target = places.get(kind, venv.site_packages) / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            target.write_bytes(re.sub(rb"\A#!pythonw?", b"#!/usr/bin/env python", archive.read(name)))
            target.chmod(0o755 if kind == "scripts" else 0o644)
    return venv.site_packages / next(name for name in names if ".dist-info/" in name).partition("/")[0]


def _write_scripts(venv: Venv, information: Path) -> None:
    entries = read_text(information / "entry_points.txt")
    for section in re.findall(
        r"^\[(?:console|gui)_scripts\](.*?)(?=^\[|\Z)", entries, re.MULTILINE | re.DOTALL
    ):
        for name, module, function in re.findall(r"([^\s=]+) *= *([\w.]+) *: *([\w.]+)", section):
            script, first = venv.folder / "bin" / name, function.partition(".")[0]
            python = shlex.quote(venv.python)
            script.write_text(_SCRIPT.format(python=python, module=module, first=first, function=function))
            script.chmod(0o755)


def _required(information: Path, extras: Sequence[str]) -> list[str]:
    """The project's requirements, with those of these extras."""
    headers = read_text(information / "METADATA").partition("\n\n")[0]
    found = []
    for entry in re.findall(r"^Requires-Dist: (.*)", headers, re.MULTILINE):
        extra = re.search(r"""(\s*;|\s+and)\s*extra\s*==\s*["'](.*?)["']""", entry)
        if not extra or canonical(extra[2]) in map(canonical, extras):
            found.append(entry.replace(extra[0], "") if extra else entry)
    return found
