"""`harness init`"""

import shutil
from collections.abc import Collection
from pathlib import Path

import click

from harness.app.init import detected_settings, read_project, settings_file
from harness.cli.common import emit_json, json_option
from harness.config import SETTINGS_FILE
from harness.environment import versions
from harness.errors import HarnessError, suggest
from harness.ledger.names import LEDGER_FOLDER, RUNS_FOLDER
from harness.project.detect.model import Recipe
from harness.project.detect.recipe import written
from harness.system.text import printable

_PACKAGE = Path(__file__).parent.parent
_CALCULATOR = (SETTINGS_FILE, "plans", "replay", "workspace")
_GENERATED = {LEDGER_FOLDER, RUNS_FOLDER, "__pycache__", "node_modules"}


@click.command()
@click.option("--example", metavar="NAME", help="Copy a whole problem: calculator, roman or semver.")
@click.option("--print", "only_print", is_flag=True, help="Show the settings that were found; write nothing.")
@json_option
def command(example: str | None, only_print: bool, as_json: bool) -> int:
    """Read the project, and write a harness.yaml with its checks. No file is overwritten."""
    if example and only_print:
        raise click.UsageError("--example and --print exclude each other")
    if example:
        _start_from_example(example, as_json)
        return 0
    recipe = read_project(Path.cwd())
    files = [] if only_print else [_write_settings(recipe)]
    if as_json:
        _emit(files, recipe)
    elif only_print:
        click.echo(detected_settings(recipe), nl=False)
    else:
        click.echo(printable("\n".join(_summary(recipe))))
    if not versions.can_fetch():
        for name, rule in recipe.toolchain.items():
            click.echo(printable(f"warning: {versions.mismatch(name, rule)}"), err=True)
    return 0


def _emit(files: list[Path], recipe: Recipe) -> None:
    found = {"tools": recipe.tools, "settings": written(recipe), "tests": recipe.tests}
    emit_json({"files": [str(path) for path in files], **found})


def _summary(recipe: Recipe) -> list[str]:
    lines = [f"This project uses {', '.join(recipe.tools)}." if recipe.tools else "Found nothing to install."]
    checks = recipe.checks()
    width = max(map(len, checks), default=0)
    lines += [f"  {name:{width}}  {command}" for name, command in checks.items()]
    if recipe.toolchain and versions.can_fetch():
        wanted = ", ".join(versions.named(name, rule) for name, rule in recipe.toolchain.items())
        lines.append(f"It needs {wanted}, which PATH lacks and conda-forge will be asked for.")
    if not recipe.tests:
        lines.append("Found no tests. Name the command that runs them under `checks`.")
    return [*lines, f"Wrote {SETTINGS_FILE}.", "Next: `harness check` says whether your change holds."]


def _write_settings(recipe: Recipe) -> Path:
    path = Path(SETTINGS_FILE)
    _make_room([path], ". `harness init --print` shows the lines that it would have")
    path.write_bytes(settings_file(Path.cwd(), recipe).encode())
    return path


def _start_from_example(example: str, as_json: bool) -> None:
    files = _copy(example)
    if as_json:
        _emit(files, Recipe())
        return
    tops = dict.fromkeys(path.parts[0] + "/" * (len(path.parts) > 1) for path in files)
    click.echo(f"Wrote {', '.join(tops)}.")
    click.echo(
        "Next: commit, then `harness plan` shows how the plans read, and `harness verify` checks them."
    )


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
