"""Python projects that Poetry manages."""

from harness.environment.programs.manifest import table
from harness.project.detect import python
from harness.project.detect.model import Files, Recipe

_DEPENDENCIES = ("dependencies", "dev-dependencies", "group")


def detect(files: Files) -> Recipe | None:
    pyproject = files.toml("pyproject.toml")
    settings = table(pyproject, "tool", "poetry")
    declared = [settings[key] for key in _DEPENDENCIES if key in settings]
    only_poetry_reads_it = declared or "name" in settings or "package-mode" in settings
    if not pyproject or not ("poetry.lock" in files or only_poetry_reads_it):
        return None
    groups = table(settings, "group")
    extras = table(pyproject, "project", "optional-dependencies") | table(settings, "extras")
    sets = python.named("--with", table(pyproject, "dependency-groups") | groups)
    # Poetry installs every group that is not optional.
    optional = python.named("--with", {name: 1 for name in groups if table(groups, name).get("optional")})
    present = [settings.get("dev-dependencies", {}), *(sets[key] for key in sets if key not in optional)]
    offered = sets | python.named("--extras", extras)
    chosen, others = python.with_linters(files, offered, python.for_tests(offered), present)
    options = [key for key in chosen if key in optional or key not in sets]
    folders, needs = python.split_paths(files, python.paths_in(declared))
    packages = python.undeclared(files, files.text("poetry.lock") + str([declared, sets, extras]))
    test = python.test_command(files)
    return Recipe(
        ("poetry",),
        (
            "export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true",
            " ".join(["poetry install --no-root --no-directory --compile", *options]),
            python.helper("build-tools", folders, *python.adding(packages)),
        ),
        (python.helper("project", folders),),
        (test,) if test else (),
        needs,
        python.VENV,
        others,
    )
