"""The versions that a project asks for, where PATH has another one or none. They become `toolchain`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from harness.environment import versions
from harness.environment.programs.manifest import table
from harness.project.detect.model import Files

# The versions to choose from, where a project gives a range.
_PYTHONS = [f"3.{minor}" for minor in range(6, 16)]
_NODES = [str(major) for major in range(12, 26, 2)]
_NODE_NAMES = {"gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}


def python(files: Files) -> dict[str, str]:
    """A pinned version counts by its first two numbers."""
    pyproject = files.toml("pyproject.toml")
    pinned = _pinned(files, [".python-version"], "python")
    rule = table(pyproject, "project").get("requires-python")
    rule = rule or _from_range(table(pyproject, "tool", "poetry", "dependencies").get("python"))
    if not rule:
        scripts = files.sample(files.matching("setup.py", "setup.cfg"))
        found = re.search(r"""python_requires *= *["']?([<>=!~][<>=!~\d.*, ]+)""", scripts)
        rule = found[1].rstrip(", ") if found else ""
    if minor := re.match(r"(?:cpython[-@])?(3\.\d+)", pinned):
        # pyenv starts the version that the checkout's file names, or fails.
        return _where_unmet("python", minor[1], [], PYENV_VERSION=pinned)
    return _where_unmet("python", str(rule), _PYTHONS)


def node(files: Files, least: str) -> dict[str, str]:
    """A pinned version counts by its first number. `least` is what the package manager needs."""
    package = files.json("package.json")
    pinned = _pinned(files, [".nvmrc", ".node-version"], "nodejs") or str(table(package, "volta").get("node"))
    pinned = _NODE_NAMES.get(pinned.lower().removeprefix("lts/"), pinned)
    if major := re.match(r"v?(\d+)", pinned):
        return _where_unmet("nodejs", major[1], [])
    rule = _from_range(table(package, "engines").get("node"))
    floors = [least, _oldest_node_of_ci(files)]
    rule = "|".join(",".join(filter(None, (part, *floors))) for part in rule.split("|"))
    if not versions.find("nodejs"):
        return _where_unmet("nodejs", rule or "*", _NODES[::-1])
    return _where_unmet("nodejs", rule, _NODES)


def _oldest_node_of_ci(files: Files) -> str:
    """Development tools often need the Node.js that the workflows use, though `engines` allows older ones.

    That is a guess, so it counts only where a version can be fetched.
    """
    if not versions.can_fetch():
        return ""
    top = files.top or files
    text = top.sample(top.matching(".github/workflows/*.y*ml"))
    values = re.findall(r"\bnode(?:[-_]?versions?)?: *(.*(?:\n *- *[\"']?\d.*)*)", text)
    majors = [int(major) for major in re.findall(r"(?<![\w.])v?(\d\d)\b", " ".join(values))]
    if not majors or min(majors) > int(_NODES[-1]):
        return ""
    return f">={min(majors)}"


def go(files: Files) -> dict[str, str]:
    """The `go` line is a least version."""
    line = re.search(r"^go +(\d[\d.]*\d)", files.text("go.work") or files.text("go.mod"), re.MULTILINE)
    if not line:
        return missing("go")
    if not versions.can_fetch() and versions.follows(versions.on_path("go") or "0", ">=1.21"):
        return {}  # it fetches a later one itself
    return _where_unmet("go", f">={line[1]}", [])


def missing(package: str, rule: str = "*") -> dict[str, str]:
    if versions.find(package):
        return {}
    return {package: rule}


def _pinned(files: Files, names: Iterable[str], tool: str) -> str:
    """The first version in one of these files, or the tool's in the files of asdf and mise."""
    for place in filter(None, (files, files.top)):
        for name in names:
            if found := re.search(r"^\s*([^#\s]+)", place.text(name), re.MULTILINE):
                return found[1]
        text = place.sample(place.matching(".tool-versions", "mise.toml", ".mise.toml"))
        line = rf"""^(?:{tool}|{versions.program(tool)})[ \t=]+["']?(\d[\d.]*)"""
        if found := re.search(line, text, re.MULTILINE):
            return found[1]
    return ""


def _where_unmet(package: str, rule: str, choices: Sequence[str], **chosen: str) -> dict[str, str]:
    """Of `choices`, the one that follows the rule and is nearest to the machine's."""
    if not rule:
        return {}
    present = versions.on_path(package, **chosen)
    with suppress(ValueError):  # the project's own tools will say what is wrong with such a rule
        if present and versions.follows(present, rule):
            return {}
        fitting = [choice for choice in choices if versions.follows(f"{choice}.999", rule)]
        older = [choice for choice in fitting if present and versions.follows(present, f">{choice}")]
        if older:
            return {package: older[-1]}
        return {package: next(iter(fitting), rule)}
    return {}


def _from_range(text: object) -> str:
    """A range of npm or Poetry, such as `^18.18 || >=20`, as a rule of `toolchain`."""
    if not isinstance(text, str):
        return ""
    alternatives = []
    for part in re.split(r"\|+", re.sub(r"([\d.]+) +- +(\d+)[\d.]*", r">=\1 <=\2.999", text)):
        clauses = re.findall(r"([<>=!^~]*) *v?(\d+(?:\.\d+)*)", part)
        alternatives.append(",".join(_clause(sign, version) for sign, version in clauses) or "*")
    if "*" in alternatives:
        return ""
    return "|".join(alternatives)


def _clause(sign: str, version: str) -> str:
    numbers = version.split(".")
    if sign == "^":
        return f">={version},{numbers[0]}.*"
    if sign == "~":
        return f">={version},{'.'.join(numbers[:2])}.*"
    if sign in ("", "=", "=="):
        return f"{version}.*"
    if sign == "<=" and len(numbers) == 1:
        return f"<={version}.999"
    return sign + version
