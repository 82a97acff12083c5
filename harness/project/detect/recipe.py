"""One recipe for a whole project, from those of the ecosystems that it uses."""

import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import replace

from harness.project.detect import cargo, go, linters, node, pip, poetry, uv
from harness.project.detect.model import Check, Files, Recipe
from harness.system.git.sources import Source

# Of each ecosystem, the first tool that recognises the folder is used.
_ECOSYSTEMS = ((uv.detect, poetry.detect, pip.detect), (node.detect,), (cargo.detect,), (go.detect,))
_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "package.json", "Cargo.toml", "go.mod")
_NO_PROJECT = {"doc", "docs", "example", "examples", "node_modules", "test", "tests", "third_party", "vendor"}


def detected(source: Source) -> dict[str, object]:
    """The keys of harness.yaml that `init` would write, if they have a value. Nothing is run."""
    return written(detect(Files.of(source)))


def written(recipe: Recipe) -> dict[str, object]:
    checks = recipe.checks()
    if not checks:
        return recipe.settings()
    return {"checks": checks, **recipe.settings()}


def detect(files: Files) -> Recipe:
    """The recipe is empty if nothing was recognised."""
    found = _in_folder(files) or _in_subfolders(files) or [pip.from_any_files(files) or Recipe()]
    # A manifest without tests, beside one with tests, is there for a formatter or for assets.
    recipe = _joined([recipe for recipe in found if recipe.tests] or found)
    if not recipe.tests and linters.has_target(files, "test"):
        return replace(recipe, tests=("make test",))
    return recipe


def _in_folder(files: Files) -> list[Recipe]:
    found = (next(filter(None, (tool(files) for tool in tools)), None) for tools in _ECOSYSTEMS)
    return [recipe for recipe in found if recipe]


def _in_subfolders(files: Files) -> list[Recipe]:
    """For a repository that keeps its projects in folders such as `backend/` and `apps/web/`."""
    folders: list[str] = []
    manifests = files.matching(*(f"*/{name}" for name in _MANIFESTS))
    for parts in sorted(name.split("/")[:-1] for name in manifests):
        aside = any(part in _NO_PROJECT or part.startswith(".") for part in parts)
        if len(parts) <= 2 and not aside and parts[0] not in folders and "/".join(parts) not in folders:
            folders.append("/".join(parts))
    return [_moved(recipe, folder) for folder in folders for recipe in _in_folder(files.within(folder))]


def _moved(recipe: Recipe, folder: str) -> Recipe:
    enter = f"cd {shlex.quote(folder)} && "

    def inside(lines: Sequence[str]) -> tuple[str, ...]:
        return (f"cd {shlex.quote(folder)}", *lines, 'cd "$OLDPWD"') if lines else ()

    def there(command: str) -> str:
        """Only one virtual environment can be active, so each project names its own."""
        if not recipe.venv:
            return enter + command
        if command.startswith("python "):
            return f"{enter}{recipe.venv}/bin/{command}"
        return f"{enter}. {recipe.venv}/bin/activate && {command}"

    label = folder.replace("/", "-")
    return replace(
        recipe,
        install=inside(recipe.install),
        setup=inside(recipe.setup),
        tests=tuple(map(there, recipe.tests)),
        linters=tuple(Check(check.kind, label, there(check.command)) for check in recipe.linters),
        install_needs=tuple(posixpath.normpath(f"{folder}/{path}") for path in recipe.install_needs),
        venv=recipe.venv and f"{folder}/{recipe.venv}",
    )


def _joined(recipes: Sequence[Recipe]) -> Recipe:
    def every(field: str) -> tuple[str, ...]:
        return tuple(item for recipe in recipes for item in getattr(recipe, field))

    venv = next((recipe.venv for recipe in recipes if recipe.venv), None)
    activate = (f". {shlex.quote(venv)}/bin/activate",) if venv else ()
    needs = tuple(path for path in every("install_needs") if not path.startswith(("/", "../")))
    tools = tuple(dict.fromkeys(every("tools")))
    others = tuple(check for recipe in recipes for check in recipe.linters)
    return Recipe(tools, every("install") + activate, every("setup"), every("tests"), needs, venv, others)
