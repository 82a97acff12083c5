"""An editable install that asks the build backend directly. It runs for each commit, and pip is slow."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from email.parser import HeaderParser
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile
from pyproject_hooks import BackendUnavailable, BuildBackendHookCaller, HookMissing

from .manifest import canonical
from .python_project import PythonProject, parsed
from .venv import Venv


def install_editable(venv: Venv, projects: Sequence[PythonProject], extras: Sequence[str]) -> None:
    required = []
    for project in projects:
        with tempfile.TemporaryDirectory() as folder, WheelFile.open(_build(venv, project, folder)) as wheel:
            venv.uninstall(wheel.distribution)  # a dependency may have brought in a release
            installer.install(wheel, _destination(venv, wheel.distribution), {"INSTALLER": b"harness\n"})
            required += HeaderParser().parsestr(wheel.read_dist_info("METADATA")).get_all("Requires-Dist", [])
    # Some dependencies show only now, such as those that setup.py reads from the project's code.
    venv.install(_missing(venv, required, extras))


def _build(venv: Venv, project: PythonProject, folder: str) -> Path:
    backend = _Backend(venv, project)
    try:
        return backend.build(folder)
    except (subprocess.CalledProcessError, BackendUnavailable):
        pass
    # Asking what else the backend needs can cost as much as the build, so that waits for a failure.
    try:
        more = backend.requirements()
        if more:
            venv.install_build_tools(more)
            return backend.build(folder)
    except subprocess.CalledProcessError:
        pass
    except BackendUnavailable as error:
        backend.output = f"{error}\n"
    sys.exit(f"{backend.output}harness-python: the project in {project.folder}/ cannot be built")


class _Backend:
    """Its hooks run in the project's Python. One that cannot make an editable install makes a plain one."""

    def __init__(self, venv: Venv, project: PythonProject) -> None:
        system = project.build_system
        self._venv = venv
        self._hooks = BuildBackendHookCaller(
            str(project.folder), system["build-backend"], system.get("backend-path"), self._run, venv.python
        )
        self._has_editable = True
        self.output = ""  # of the last hook that failed

    def build(self, folder: str) -> Path:
        try:
            return Path(folder, self._hooks.build_editable(folder))
        except HookMissing:
            self._has_editable = False
            return Path(folder, self._hooks.build_wheel(folder))

    def requirements(self) -> Sequence[str]:
        if self._has_editable:
            return self._hooks.get_requires_for_build_editable()
        return self._hooks.get_requires_for_build_wheel()

    def _run(
        self, cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        tools = self._venv.build_tools
        programs = [str(folder / "bin") for folder in (*tools, self._venv.folder)]
        env = {
            **os.environ,
            **(extra_environ or {}),
            "PATH": os.pathsep.join([*programs, os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(map(str, tools)),
        }
        done = subprocess.run(
            cmd, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        if done.returncode:
            self.output = done.stdout.decode(errors="replace")
        done.check_returncode()


def _destination(venv: Venv, name: str) -> SchemeDictionaryDestination:
    places = {
        "purelib": venv.site_packages,
        "platlib": venv.site_packages,
        "scripts": venv.folder / "bin",
        "headers": venv.folder / "include" / name,
        "data": venv.folder,
    }
    schemes = {scheme: str(folder) for scheme, folder in places.items()}
    return SchemeDictionaryDestination(schemes, venv.python, "posix", overwrite_existing=True)


def _missing(venv: Venv, required: Sequence[str], extras: Sequence[str]) -> list[str]:
    """Those that apply to this Python with these extras, and are not installed. They lose their markers."""
    present, markers = venv.installed(), venv.markers()
    missing = []
    for requirement in filter(None, map(parsed, required)):
        marker, requirement.marker = requirement.marker, None
        if canonical(requirement.name) in present:
            continue
        if not marker or any(marker.evaluate(markers | {"extra": extra}) for extra in ("", *extras)):
            missing.append(str(requirement))
    return missing
