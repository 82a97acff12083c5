"""The virtual environment that a project is installed into."""

import os
from pathlib import Path
from typing import NamedTuple

from .manifest import canonical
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

    def installed(self) -> set[str]:
        return {canonical(path.name.partition("-")[0]) for path in self.site_packages.glob("*-info")}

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
                "--compile-bytecode",
                "--python",
                self.python,
                *requirements,
            )
