"""One recipe for a whole project, from those of the ecosystems that it uses."""

import posixpath
import re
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
    found = []
    for tools in _ECOSYSTEMS:
        for tool in tools:
            if recipe := tool(files):
                found.append(recipe)
                break
    return found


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
        if not lines:
            return ()
        return (f"cd {shlex.quote(folder)}", *lines, 'cd "$OLDPWD"')

    def there(command: str) -> str:
        """Only one virtual environment can be active, so each project names its own."""
        if not recipe.venv:
            return enter + command
        if command.startswith("python "):
            return f"{enter}{recipe.venv}/bin/{command}"
        return f"{enter}. {recipe.venv}/bin/activate && {command}"

    def in_own_venv(line: str) -> str:
        if not recipe.venv:
            return line
        return re.sub(r"(?<![\w-])python (?!-m venv)", f"{recipe.venv}/bin/python ", line, count=1)

    label = folder.replace("/", "-")
    return replace(
        recipe,
        install=inside(recipe.install),
        setup=inside([in_own_venv(line) for line in recipe.setup]),
        tests=tuple(map(there, recipe.tests)),
        linters=tuple(Check(check.kind, label, there(check.command)) for check in recipe.linters),
        install_needs=tuple(posixpath.normpath(f"{folder}/{path}") for path in recipe.install_needs),
        venv=recipe.venv and f"{folder}/{recipe.venv}",
    )


def _joined(recipes: Sequence[Recipe]) -> Recipe:
    def every(field: str) -> tuple[str, ...]:
        return tuple(item for recipe in recipes for item in getattr(recipe, field))

    venv = next((recipe.venv for recipe in recipes if recipe.venv), None)
    install = every("install")
    if venv:
        install += (f". {shlex.quote(venv)}/bin/activate",)
    return Recipe(
        tools=tuple(dict.fromkeys(every("tools"))),
        install=install,
        setup=every("setup"),
        tests=every("tests"),
        install_needs=tuple(path for path in every("install_needs") if not path.startswith(("/", "../"))),
        venv=venv,
        linters=tuple(check for recipe in recipes for check in recipe.linters),
        toolchain={name: rule for recipe in reversed(recipes) for name, rule in recipe.toolchain.items()},
    )
