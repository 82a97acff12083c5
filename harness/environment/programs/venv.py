"""The virtual environment that a project is installed into."""

import csv
import os
import shutil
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

    def installed(self) -> dict[str, Path]:
        """The folder that describes each package."""
        return {canonical(path.name.partition("-")[0]): path for path in self.site_packages.glob("*-info")}

    def uninstall(self, name: str) -> None:
        if not (information := self.installed().get(canonical(name))):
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

    def install(self, *requirements: str) -> None:
        """An environment that uv made has no pip."""
        if requirements and "pip" in self.installed():
            run(self.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)
        elif requirements:
            run(
                "uv",
                "pip",
                "install",
                "--quiet",
                "--python",
                self.python,
                *requirements,
            )
