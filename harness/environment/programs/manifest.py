"""Reading manifests, and what those of Python say about dependencies."""

import codecs
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Table = dict[str, Any]
_REFERENCES = {
    "include": r"(?:-[rc]|--requirement|--constraint)[ =]*(\S+)()",
    "links": r"(?:-f|--find-links)[ =]*(\S+)()",
    "path": r"(?:(?:-e|--editable)[ =]*)?(?:file:)?(\.|[\w.][^\s\[:]*)(?:\[(.*?)\])?(?:\s*[;#].*)?",
}


class Reference(NamedTuple):
    """A path that a line of a requirements file names."""

    kind: str
    path: str
    extras: list[str]


def table(data: Table, *keys: str) -> Table:
    """The table under these keys, or an empty one."""
    for key in keys:
        if not isinstance(data.get(key), dict):
            return {}
        data = data[key]
    return data


def read_text(path: Path) -> str:
    """Empty for a file that is not there."""
    if not path.is_file():
        return ""
    return decoded(path.read_bytes())


def decoded(data: bytes) -> str:
    """As pip reads it. PowerShell saves the output of `pip freeze` as UTF-16."""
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
        return [line for line in map(_without_comment, value.splitlines()) if line]
    if isinstance(value, list | tuple | set):
        return list(value)
    return []


def reference(line: str) -> Reference | None:
    line = _without_comment(line)
    if not re.search(r"^[-.]|/|\.(whl|gz|zip)$", line):  # a package's name
        return None
    for kind, pattern in _REFERENCES.items():
        if found := re.fullmatch(pattern, line):
            return Reference(kind, found[1], re.findall(r"[\w.-]+", found[2] or ""))
    return None


def references(text: str) -> Iterator[Reference]:
    return filter(None, map(reference, text.splitlines()))


def _without_comment(line: str) -> str:
    return re.sub(r"(^|\s)#.*", "", line).strip()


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
    found = {}
    for name in environments:
        listed = (table(environments, name).get(key) for key in ("dependencies", "extra-dependencies"))
        found[name.replace("hatch-test", "test")] = [entry for value in listed for entry in lines(value)]
    found["dev"] = lines(table(pyproject, "tool", "uv").get("dev-dependencies")) or found.get("dev", [])
    found |= table(pyproject, "tool", "pdm", "dev-dependencies") | table(pyproject, "dependency-groups")
    return {name: lines(value) for name, value in found.items() if value}


def named_files(entry: str) -> list[str]:
    if not entry.startswith("file:"):
        return []
    return re.findall(r"[^,\s]+", entry.removeprefix("file:"))


def dynamic_files(pyproject: Table, setup_cfg: Table) -> list[str]:
    sets = [dependencies(pyproject, setup_cfg), *extras(pyproject, setup_cfg).values()]
    return [name for entries in sets for entry in entries for name in named_files(str(entry))]


def _files(directive: Table) -> list[str]:
    return [f"file: {name}" for name in lines(directive.get("file"))]
