"""Python projects that Poetry manages."""

import shlex

from harness.environment.programs.manifest import table
from harness.project.detect import pins, python, python_tests
from harness.project.detect.model import Files, Recipe

_DEPENDENCIES = ("dependencies", "dev-dependencies", "group")


def detect(files: Files) -> Recipe | None:
    pyproject = files.toml("pyproject.toml")
    settings = table(pyproject, "tool", "poetry")
    declared = [settings[key] for key in _DEPENDENCIES if key in settings]
    only_poetry_reads_it = declared or "name" in settings or "package-mode" in settings
    if not pyproject or not ("poetry.lock" in files or only_poetry_reads_it):
        return None

    groups = python.offers("group", table(pyproject, "dependency-groups") | table(settings, "group"))
    extras = table(pyproject, "project", "optional-dependencies") | table(settings, "extras")
    # Poetry installs every group that is not optional.
    usual = [offer for offer in groups if not table(settings, "group", offer.name).get("optional")]
    present = [table(settings, "dev-dependencies"), *(groups[offer] for offer in usual)]
    present += [table(settings, "dependencies"), table(pyproject, "project").get("dependencies", [])]
    needs = python.needs(files, groups | python.offers("extra", extras), present)

    install = ["poetry install --no-root --no-directory --compile"]
    for offer in needs.offers:
        if offer not in usual:
            flag = {"group": "--with", "extra": "--extras"}[offer.kind]
            install.append(f"{flag} {shlex.quote(offer.name)}")
    folders, archives = python.split_paths(files, python.paths_in(declared))
    return Recipe(
        tools=("poetry",),
        install=(
            "export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true",
            " ".join(install),
            python.helper("build-tools", folders, *needs.options()),
        ),
        setup=(python.helper("project", folders), *python_tests.preparing_lines(files)),
        tests=needs.tests,
        install_needs=archives,
        venv=python.VENV,
        linters=needs.linters,
        toolchain=pins.python(files) | pins.missing("poetry"),
    )
