"""A Python project in a folder, as far as its manifests describe it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from . import manifest
from .manifest import Table, canonical, lines, table

_SETUPTOOLS = {"requires": ["setuptools", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}
_POETRY = {"requires": ["poetry-core"], "build-backend": "poetry.core.masonry.api"}
_REQUIREMENT = re.compile(r"\s*([\w.-]*)\s*(?:\[(.*?)\])?")


class PythonProject:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise ValueError(f"{folder}: no such folder, or it holds no manifest")
        self.pyproject = manifest.read(self.folder / "pyproject.toml")

    @cached_property
    def _setup_cfg(self) -> Table:
        return manifest.read(self.folder / "setup.cfg", manifest.parse_ini)

    @cached_property
    def _script(self) -> Table:
        from .setup_script import arguments

        return arguments(self.folder)

    @property
    def name(self) -> str:
        tables = (
            table(self.pyproject, "project"),
            table(self.pyproject, "tool", "poetry"),
            table(self._setup_cfg, "metadata"),
            self._script,
        )
        return next((canonical(str(found["name"])) for found in tables if "name" in found), "")

    @property
    def build_system(self) -> Table:
        poetry = "name" in table(self.pyproject, "tool", "poetry")
        return (_POETRY if poetry else _SETUPTOOLS) | table(self.pyproject, "build-system")

    @property
    def is_package(self) -> bool:
        """An application, which only lists its dependencies, is run from its folder and never built."""
        tool, project = table(self.pyproject, "tool"), table(self.pyproject, "project")
        if False in (table(tool, "uv").get("package"), table(tool, "poetry").get("package-mode")):
            return False
        if "poetry" in self.build_system["build-backend"] and "packages" not in table(tool, "poetry"):
            # `poetry init` describes every application as a package.
            module = self.name.replace("-", "_")
            places = (self.folder, self.folder / "src")
            return any(path.stem.lower() == module for place in places for path in place.glob("*"))
        if (self.folder / "setup.py").exists() or "build-system" in self.pyproject:
            return True
        laid_out = "scripts" in project or (self.folder / "src").is_dir() or self.folder != Path()
        described = "setuptools" in tool or "name" in table(tool, "poetry") or "options" in self._setup_cfg
        return described or bool(project and laid_out)

    def build_requirements(self) -> list[str]:
        """`install` cannot see the layout that may make a project a package, so any project may be one."""
        if not (self.is_package or "project" in self.pyproject or table(self.pyproject, "tool", "poetry")):
            return []
        system = self.build_system
        editable = ["editables"] if system["build-backend"] == "hatchling.build" else []
        return [*system["requires"], *editable, *lines(self._script.get("setup_requires"))]

    def dependencies(self) -> list[str]:
        listed = manifest.dependencies(self.pyproject, self._setup_cfg)
        return self._from_files([*listed, *lines(self._script.get("install_requires"))])

    def extra(self, name: str) -> list[str] | None:
        old_style = {"tests": self._script["tests_require"]} if "tests_require" in self._script else {}
        sets = (
            old_style,
            table(self._script, "extras_require"),
            manifest.extras(self.pyproject, self._setup_cfg),
        )
        found = [lines(extras[key]) for extras in sets for key in extras if canonical(key) == canonical(name)]
        return self._from_files(entry for entries in found for entry in entries) if found else None

    def group(self, name: str, within: Sequence[str] = ()) -> list[str] | None:
        groups = {canonical(key): entries for key, entries in manifest.groups(self.pyproject).items()}
        if (name := canonical(name)) in within or name not in groups:
            return None
        found: list[str] = []
        for entry in groups[name]:
            included = isinstance(entry, dict)
            found += (
                self.group(entry.get("include-group", ""), [*within, name]) or [] if included else [entry]
            )
        return found

    def _from_files(self, entries: Iterable[str]) -> list[str]:
        found: list[str] = []
        for entry in entries:
            texts = [manifest.read_text(self.folder / name) for name in manifest.named_files(entry)]
            found += lines("\n".join(texts)) if texts else [entry]
        return found


def name_of(requirement: str) -> str:
    found = _REQUIREMENT.match(requirement)
    return canonical(found[1]) if found else ""


def from_elsewhere(requirements: Iterable[str], projects: Sequence[PythonProject]) -> Iterator[str]:
    """These requirements, with each that names one of `projects` replaced by the extras that it asks for."""
    local = {project.name: project for project in projects}
    pending = list(dict.fromkeys(requirements))
    for requirement in pending:  # it grows on the way
        found = _REQUIREMENT.match(requirement)
        if not found or not found[1] or canonical(found[1]) not in local:
            yield requirement
            continue
        for extra in re.findall(r"[\w.-]+", found[2] or ""):
            pending += [
                entry for entry in local[canonical(found[1])].extra(extra) or [] if entry not in pending
            ]
