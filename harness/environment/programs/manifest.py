"""Reading manifests, and what those of Python say about dependencies."""

import codecs
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

Table = dict[str, Any]


def table(data: Table, *keys: str) -> Table:
    """The table under these keys, or an empty one."""
    for key in keys:
        data = inner if isinstance(inner := data.get(key), dict) else {}
    return data


def read_text(path: Path) -> str:
    """Empty for a file that is not there. PowerShell saves the output of `pip freeze` as UTF-16."""
    data = path.read_bytes() if path.is_file() else b""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\r\n", "\n")


def read(path: Path, parse: Callable[[str], Table] = tomllib.loads) -> Table:
    try:
        return parse(read_text(path))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def parse_ini(text: str) -> Table:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(" ".join(str(error).split())) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def lines(value: object) -> list[Any]:
    """Requirements, which setuptools takes as a list or as lines of text."""
    if isinstance(value, str):
        return [kept for line in value.splitlines() if (kept := re.sub(r"(^|\s)#.*", "", line).strip())]
    return list(value) if isinstance(value, list | tuple | set) else []


def dependencies(pyproject: Table, setup_cfg: Table) -> list[str]:
    """As in setup.cfg, an entry `file: NAME` stands for the lines of that file."""
    return [
        *lines(table(pyproject, "project").get("dependencies")),
        *_files(table(pyproject, "tool", "setuptools", "dynamic", "dependencies")),
        *lines(table(setup_cfg, "options").get("install_requires")),
    ]


def extras(pyproject: Table, setup_cfg: Table) -> dict[str, list[str]]:
    dynamic = table(pyproject, "tool", "setuptools", "dynamic", "optional-dependencies")
    found = {name: _files(table(dynamic, name)) for name in dynamic}
    if old_style := lines(table(setup_cfg, "options").get("tests_require")):
        found["tests"] = old_style
    listed = table(setup_cfg, "options.extras_require") | table(pyproject, "project", "optional-dependencies")
    return found | {name: lines(value) for name, value in listed.items()}


def groups(pyproject: Table) -> dict[str, list[Any]]:
    """Dependency groups, and what Hatch, PDM and uv had for the purpose before there were any."""
    environments = table(pyproject, "tool", "hatch", "envs")
    found = {
        "test" if name == "hatch-test" else name: [
            *lines(table(environments, name).get("dependencies")),
            *lines(table(environments, name).get("extra-dependencies")),
        ]
        for name in environments
    }
    found["dev"] = lines(table(pyproject, "tool", "uv").get("dev-dependencies")) or found.get("dev", [])
    found |= table(pyproject, "tool", "pdm", "dev-dependencies") | table(pyproject, "dependency-groups")
    return {name: lines(value) for name, value in found.items() if value}


def named_files(entry: str) -> list[str]:
    return re.findall(r"[^,\s]+", entry[5:]) if entry.startswith("file:") else []


def dynamic_files(pyproject: Table, setup_cfg: Table) -> list[str]:
    sets = [dependencies(pyproject, setup_cfg), *extras(pyproject, setup_cfg).values()]
    return [name for entries in sets for entry in entries for name in named_files(str(entry))]


def _files(directive: Table) -> list[str]:
    return [f"file: {name}" for name in lines(directive.get("file"))]
