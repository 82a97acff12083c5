"""Python projects that pip installs: pyproject.toml, setup.cfg, setup.py and requirements files."""

import posixpath
import re
import shlex

from harness.environment.programs import manifest
from harness.environment.programs.requirement_files import references
from harness.project.detect import python
from harness.project.detect.model import Files, Recipe, local_path

_REQUIREMENTS = re.compile(
    r"(?:requirements[-_./](\w+)|(\w+)[-_.]requirements|(?:(tests?)/)?requirements)\.(?:txt|in)"
)
_FOR_RUNNING = ("base", "common", "main", "prod", "production")


def detect(files: Files) -> Recipe | None:
    marked = {"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"} & files.names
    return from_any_files(files) if marked or any(_requirement_files(files)) else None


def from_any_files(files: Files) -> Recipe | None:
    """Also for Python tests without a manifest."""
    pyproject, setup_cfg = files.toml("pyproject.toml"), files.parsed("setup.cfg", manifest.parse_ini)
    test = python.test_command(files)
    base, sets = _requirement_files(files)
    extras = manifest.extras(pyproject, setup_cfg) or _extras_of_script(files.text("setup.py"))
    sets |= python.named("--extra", extras) | python.named("--group", manifest.groups(pyproject))
    present = [manifest.dependencies(pyproject, setup_cfg), files.sample(base)]
    chosen, others = python.with_linters(files, sets, python.for_tests(sets), present)
    asked = [key.removeprefix("-r ").rsplit(" ", 1)[0] for key in chosen if key.startswith("-r ")]
    listed, paths = _followed(files, [*base, *asked])
    described = {"project", "build-system"} & set(pyproject) or "setup.py" in files or "options" in setup_cfg
    declared = (
        [sets[key] for key in chosen],
        manifest.dependencies(pyproject, setup_cfg),
        files.sample(listed),
    )
    packages = python.undeclared(files, str(declared))
    if not (described or base or chosen or packages):
        return Recipe(tests=(test,)) if test else None
    folders, needs = python.split_paths(files, paths)
    options = [f"-r {shlex.quote(name)}" for name in (*base, *asked)]
    options += [key for key in chosen if key.startswith("--")]
    install = python.helper("dependencies", folders, *options, *python.adding(packages))
    # What only the built project knows of its dependencies is installed along with it.
    unsure = "setup.py" in files or "dependencies" in str(manifest.table(pyproject, "project").get("dynamic"))
    setup = python.helper("project", folders, *(key for key in options if unsure and "--extra" in key))
    return Recipe(
        ("pip",),
        (f"python -m venv {python.VENV}", install),
        (setup,) if described or folders else (),
        (test,) if test else (),
        (*listed, *manifest.dynamic_files(pyproject, setup_cfg), *needs),
        python.VENV,
        others,
    )


def _requirement_files(files: Files) -> tuple[list[str], dict[str, object]]:
    """The file that the project needs to run, if there is one, and the others as sets."""
    by_purpose: dict[str, str] = {}
    for name in files.matching("*requirements*"):  # `.txt` comes later, and so wins over its `.in`
        if found := _REQUIREMENTS.fullmatch(name):
            by_purpose[found[1] or found[2] or found[3] or ""] = name
    base = [by_purpose[purpose] for purpose in ("", *_FOR_RUNNING) if purpose in by_purpose][:1]
    others = {purpose: name for purpose, name in by_purpose.items() if name not in base}
    return base, {f"-r {name} {purpose}": files.text(name) for purpose, name in others.items()}


def _followed(files: Files, names: list[str]) -> tuple[list[str], list[str]]:
    """These requirements files with those that they include, and the other paths that they name."""
    listed, paths = list(names), []
    for name in listed:  # it grows on the way
        for kind, path, _ in references(files.text(name)):
            beside = local_path(posixpath.join(posixpath.dirname(name), path))
            if kind == "include" and beside not in listed and beside in files:
                listed.append(beside)
            elif kind != "include":
                paths += [path, beside] if kind == "links" else [path]
    return listed, paths


def _extras_of_script(text: str) -> manifest.Table:
    """The extras that a setup.py seems to have, with what they seem to hold."""
    found = re.findall(r"""["']?\b(test\w*|dev\w*)["']?\]?\s*[:=]\s*(\[.*?\]|\w+)""", text, re.DOTALL)
    names = {name.removesuffix("_require"): content for name, content in found}
    return names if re.search("extras_require|tests_require", text) else {}
