"""`harness init`"""

import shutil
from collections.abc import Collection
from pathlib import Path

import click

from harness.app.init import environment_settings, read_project, starter_files
from harness.cli.common import emit_json, json_option
from harness.errors import HarnessError, suggest
from harness.ledger.names import LEDGER_FOLDER, RUNS_FOLDER
from harness.project.detect.model import Recipe
from harness.project.project import SETTINGS_FILE
from harness.system.text import printable

_PACKAGE = Path(__file__).parent.parent
_CALCULATOR = (SETTINGS_FILE, "plans", "replay", "workspace")
_GENERATED = {LEDGER_FOLDER, RUNS_FOLDER, "__pycache__", "node_modules"}


@click.command()
@click.option("--example", metavar="NAME", help="Copy a whole problem: calculator, roman or semver.")
@click.option(
    "--print", "only_print", is_flag=True, help="Show the `install` and `setup` lines; write nothing."
)
@json_option
def command(example: str | None, only_print: bool, as_json: bool) -> int:
    """Read the project, and write a harness.yaml and a sample plan for it. No file is overwritten."""
    if example and only_print:
        raise click.UsageError("--example and --print exclude each other")
    recipe = Recipe() if example else read_project(Path.cwd())
    written = [] if only_print else _copy(example) if example else _write_starter(recipe)
    if as_json:
        found = {"tools": recipe.tools, "settings": recipe.settings(), "tests": recipe.tests}
        emit_json({"files": [str(path) for path in written], **found})
    elif only_print:
        click.echo(environment_settings(recipe), nl=False)
    else:
        names = (f"{path.parts[0]}/" if example and len(path.parts) > 1 else str(path) for path in written)
        if not example:
            click.echo(printable(_found(recipe)))
        click.echo(f"Wrote {', '.join(dict.fromkeys(names))}.")
        click.echo(
            "Next: commit, then `harness plan` to see how the plans read and `harness verify` to check them."
        )
    for tool in recipe.tools:
        if tool != "pip" and not shutil.which(tool):
            click.echo(f"warning: this project uses {tool}, which is not on PATH; install it first", err=True)
    return 0


def _found(recipe: Recipe) -> str:
    tools = f"This project uses {', '.join(recipe.tools)}." if recipe.tools else "Found nothing to install."
    tests = ", ".join(f"`{line}`" for line in recipe.tests)
    return f"{tools} {f'Its tests run with {tests}.' if tests else 'Found no tests.'}"


def _write_starter(recipe: Recipe) -> list[Path]:
    files = starter_files(Path.cwd(), recipe)
    _make_room(files, ". `harness init --print` shows the lines that it would have")
    for path, content in files.items():
        path.write_bytes(content)
    return list(files)


def _copy(example: str) -> list[Path]:
    files = _example(example)
    if Path("README.md").exists():  # an example works without its own
        files.pop(Path("README.md"), None)
    _make_room(files)
    for path, source in files.items():
        shutil.copy(source, path)
    return list(files)


def _make_room(paths: Collection[Path], remedy: str = "") -> None:
    if taken := [str(path) for path in paths if path.exists() or path.is_symlink()]:
        raise HarnessError(f"{', '.join(taken[:5])}: already there, so nothing was written{remedy}")
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)


def _example(name: str) -> dict[Path, Path]:
    installed = (_PACKAGE / "_examples").is_dir()
    examples = _PACKAGE / "_examples" if installed else _PACKAGE.parent / "examples"
    names = sorted({"calculator", *(file.parent.name for file in examples.glob(f"*/{SETTINGS_FILE}"))})
    if name not in names:
        raise HarnessError(f"there is no example {name!r}. {suggest(name, names)}")
    if installed or name != "calculator":
        return _below(examples / name)
    return {path: file for part in _CALCULATOR for path, file in _below(_PACKAGE.parent, part).items()}


def _below(root: Path, part: str = ".") -> dict[Path, Path]:
    files = sorted(file for file in [root / part, *(root / part).rglob("*")] if file.is_file())
    return {
        file.relative_to(root): file for file in files if _GENERATED.isdisjoint(file.relative_to(root).parts)
    }
