"""A Python project in a folder, as far as its manifests describe it."""

import ast
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, redirect_stdout, suppress
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from . import manifest
from .manifest import Table, canonical, lines, table

_SETUPTOOLS = {"requires": ["setuptools", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}
_POETRY = {"requires": ["poetry-core"], "build-backend": "poetry.core.masonry.api"}
_WANTED = ("name", "install_requires", "extras_require", "tests_require", "setup_requires", None)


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
        return _arguments_of_setup(self.folder)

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
        if "name" in table(self.pyproject, "tool", "poetry"):
            return _POETRY | table(self.pyproject, "build-system")
        return _SETUPTOOLS | table(self.pyproject, "build-system")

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
        sets = [table(self._script, "extras_require"), manifest.extras(self.pyproject, self._setup_cfg)]
        if "tests_require" in self._script:
            sets.append({"tests": self._script["tests_require"]})
        found = [lines(extras[key]) for extras in sets for key in extras if canonical(key) == canonical(name)]
        if not found:
            return None
        return self._from_files(entry for entries in found for entry in entries)

    def group(self, name: str, within: Sequence[str] = ()) -> list[str] | None:
        groups = {canonical(key): entries for key, entries in manifest.groups(self.pyproject).items()}
        name = canonical(name)
        if name in within or name not in groups:
            return None
        found: list[str] = []
        for entry in groups[name]:
            if isinstance(entry, dict):
                found += self.group(entry.get("include-group", ""), [*within, name]) or []
            else:
                found.append(entry)
        return found

    def _from_files(self, entries: Iterable[str]) -> list[str]:
        found: list[str] = []
        for entry in entries:
            texts = [manifest.read_text(self.folder / name) for name in manifest.named_files(entry)]
            if texts:
                found += lines("\n".join(texts))
            else:
                found.append(entry)
        return found


def parsed(requirement: str) -> Requirement | None:
    """None for what only pip understands, such as an option or a bare path."""
    try:
        return Requirement(requirement)
    except InvalidRequirement:
        return None


def name_of(requirement: str) -> str:
    found = parsed(requirement)
    return canonical(found.name) if found else ""


def from_elsewhere(requirements: Iterable[str], projects: Sequence[PythonProject]) -> Iterator[str]:
    """These requirements, with each that names one of `projects` replaced by the extras that it asks for."""
    local = {project.name: project for project in projects}
    pending = list(dict.fromkeys(requirements))
    for requirement in pending:  # it grows on the way
        found = parsed(requirement)
        if not found or canonical(found.name) not in local:
            yield requirement
            continue
        for extra in sorted(found.extras):
            entries = local[canonical(found.name)].extra(extra) or []
            pending += [entry for entry in entries if entry not in pending]


def _arguments_of_setup(folder: Path) -> Table:
    """What a setup.py passes to `setup()`, when the code and the README that it reads are not there.

    Each statement runs on its own, and those that fail are passed over. So some keys may be missing.
    """
    script = (folder / "setup.py").resolve()
    try:
        statements = ast.parse(script.read_bytes()).body
    except (OSError, SyntaxError):
        return {}
    with chdir(folder), redirect_stdout(io.StringIO()):
        return _run(statements, {"__name__": "__main__", "__file__": str(script)})


def _run(statements: Sequence[ast.stmt], names: Table) -> Table:
    for statement in statements:
        call = next((node for node in ast.walk(statement) if _is_setup(node)), None)
        if not isinstance(call, ast.Call):
            with suppress(Exception, SystemExit):
                exec(compile(ast.Module([statement], []), "setup.py", "exec"), names)
        elif inner := _run(getattr(statement, "body", []), names):
            return inner
        else:
            return _evaluated(call, names)
    return {}


def _is_setup(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup"


def _evaluated(call: ast.Call, names: Table) -> Table:
    found: Table = {}
    for keyword in call.keywords:
        if keyword.arg in _WANTED:
            with suppress(Exception):
                value = eval(compile(ast.Expression(keyword.value), "setup.py", "eval"), names)
                found |= {keyword.arg: value} if keyword.arg else value
    return found
