"""Python projects that pip installs: pyproject.toml, setup.cfg, setup.py and requirements files."""

import posixpath
import re
import shlex

from harness.environment.programs import manifest
from harness.project.detect import pins, python, python_tests
from harness.project.detect.model import Files, Recipe, local_path
from harness.project.detect.python import Offer

_REQUIREMENTS = re.compile(
    r"(?:requirements[-_./](\w+)|(\w+)[-_.]requirements|(?:(tests?)/)?requirements)\.(?:txt|in)"
)
_FOR_RUNNING = ("", "base", "common", "main", "prod", "production")
_FLAGS = {"file": "-r", "extra": "--extra", "group": "--group"}


def detect(files: Files) -> Recipe | None:
    marked = {"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"} & files.names
    if not marked and not _requirement_files(files):
        return None
    return from_any_files(files)


def from_any_files(files: Files) -> Recipe | None:
    """Also for Python tests without a manifest."""
    pyproject, setup_cfg = files.toml("pyproject.toml"), files.parsed("setup.cfg", manifest.parse_ini)
    by_purpose = _requirement_files(files)
    base = [by_purpose[purpose] for purpose in _FOR_RUNNING if purpose in by_purpose][:1]
    offered: dict[Offer, object] = {
        Offer("file", name, purpose.lower()): _whole_text(files, [name])
        for purpose, name in by_purpose.items()
        if name not in base
    }
    extras = manifest.extras(pyproject, setup_cfg) or _extras_of_script(files.text("setup.py"))
    offered |= python.offers("extra", extras) | python.offers("group", manifest.groups(pyproject))
    needs = python.needs(
        files, offered, [manifest.dependencies(pyproject, setup_cfg), _whole_text(files, base)]
    )

    described = {"project", "build-system"} & set(pyproject) or "setup.py" in files or "options" in setup_cfg
    if not (described or base or needs.offers or needs.packages):
        if not needs.tests:
            return None
        return Recipe(tests=needs.tests, toolchain=pins.python(files))

    chosen = [*(Offer("file", name, "") for name in base), *needs.offers]
    chosen.sort(key=lambda offer: offer.kind != "file")
    listed, paths = _followed(files, [offer.name for offer in chosen if offer.kind == "file"])
    folders, archives = python.split_paths(files, paths)
    options = [f"{_FLAGS[offer.kind]} {shlex.quote(offer.name)}" for offer in chosen]
    setup = []
    if described or folders:
        setup.append(python.helper("project", folders, *_known_when_built(files, options)))
    return Recipe(
        tools=("pip",),
        install=(
            f"python -m venv {python.VENV}",
            python.helper("dependencies", folders, *options, *needs.options()),
        ),
        setup=(*setup, *python_tests.preparing_lines(files)),
        tests=needs.tests,
        install_needs=(*listed, *archives),
        venv=python.VENV,
        linters=needs.linters,
        toolchain=pins.python(files),
    )


def _known_when_built(files: Files, options: list[str]) -> list[str]:
    """The extras, if only the built project may know all that they hold."""
    dynamic = manifest.table(files.toml("pyproject.toml"), "project").get("dynamic")
    if "setup.py" not in files and "dependencies" not in str(dynamic):
        return []
    return [option for option in options if option.startswith("--extra")]


def _requirement_files(files: Files) -> dict[str, str]:
    """By what they are for. A `.txt` comes later, and so wins over its `.in`."""
    by_purpose = {}
    for name in files.matching("*requirements*"):
        if found := _REQUIREMENTS.fullmatch(name):
            by_purpose[found[1] or found[2] or found[3] or ""] = name
    return by_purpose


def _whole_text(files: Files, names: list[str]) -> str:
    return "\n".join(map(files.text, _followed(files, names)[0]))


def _followed(files: Files, names: list[str]) -> tuple[list[str], list[str]]:
    """These requirements files with those that they include, and the other paths that they name."""
    listed, paths = list(names), []
    for name in listed:  # it grows on the way
        for kind, path, _ in manifest.references(files.text(name)):
            beside = local_path(posixpath.join(posixpath.dirname(name), path))
            if kind == "path":
                paths.append(path)
            elif kind == "links":
                paths += [path, beside]
            elif beside in files and beside not in listed:
                listed.append(beside)
    return listed, paths


def _extras_of_script(text: str) -> manifest.Table:
    """The extras that a setup.py seems to have, with what they seem to hold."""
    if not re.search("extras_require|tests_require", text):
        return {}
    found = re.findall(r"""["']?\b(test\w*|dev\w*)["']?\]?\s*[:=]\s*(\[.*?\]|\w+)""", text, re.DOTALL)
    return {name.removesuffix("_require"): content for name, content in found}
