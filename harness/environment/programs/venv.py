"""The virtual environment that a project is installed into."""

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .manifest import canonical, lines, read_text
from .running import run


class Venv(NamedTuple):
    folder: Path

    @classmethod
    def find(cls) -> "Venv":
        for folder in (Path(".venv"), Path(os.environ.get("VIRTUAL_ENV", ".venv"))):
            if (folder / "pyvenv.cfg").exists():
                return cls(folder.absolute())
        raise ValueError("there is no virtual environment; put `python -m venv .venv` before this line")

    @property
    def python(self) -> str:
        return str(self.folder / "bin/python")

    @property
    def site_packages(self) -> Path:
        return next(self.folder.glob("lib/*/site-packages"))

    @property
    def build_tools(self) -> list[Path]:
        """What builds the project lies apart from what it runs on, as their versions may conflict."""
        return sorted(self.folder.glob("build-tools/*"), reverse=True)

    def markers(self) -> dict[str, str]:
        """Where the project's Python differs from the one that runs this program."""
        found = re.search(r"^version\w* *= *(\d+\.\d+)(\.\d+)?", read_text(self.folder / "pyvenv.cfg"), re.M)
        if not found:
            return {}
        return {"python_version": found[1], "python_full_version": found[1] + (found[2] or ".0")}

    def installed(self) -> dict[str, Path]:
        """The folder that describes each package."""
        return {canonical(path.name.partition("-")[0]): path for path in self.site_packages.glob("*-info")}

    def uninstall(self, name: str) -> None:
        information = self.installed().get(canonical(name))
        if not information:
            return
        files = [self.site_packages / row[0] for row in csv.reader(lines(read_text(information / "RECORD")))]
        for file in files:
            file.unlink(missing_ok=True)
        # An empty folder would still be imported, as a namespace package.
        for folder in sorted({file.parent for file in files} - {self.site_packages}, reverse=True):
            shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()
        shutil.rmtree(information, ignore_errors=True)

    def install(self, requirements: Sequence[str], locked: Collection[str] = ()) -> None:
        """The packages named `locked` keep the versions that they have, or it fails."""
        if not requirements:
            return
        described = self.installed()
        versions = {name: described[name].stem.split("-")[1] for name in locked if name in described}
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraints:
            constraints.writelines(f"{name}=={version}\n" for name, version in versions.items())
            constraints.flush()
            self._pip(*requirements, "-c", constraints.name)

    def install_build_tools(self, requirements: Sequence[str]) -> None:
        """Each call fills a new folder, since pip does not add to one."""
        if requirements:
            self._pip("--target", f"{self.folder}/build-tools/{len(self.build_tools)}", *requirements)

    def _pip(self, *arguments: str) -> None:
        """An environment that uv made has no pip."""
        if "pip" in self.installed():
            run(self.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments)
        else:
            run("uv", "pip", "install", "--quiet", "--python", self.python, *arguments)
