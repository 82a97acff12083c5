"""`harness init`"""

import shutil
from pathlib import Path

import click

from harness.cli.common import emit_json, json_option
from harness.errors import HarnessError, suggest
from harness.project import LEDGER_FOLDER, RUNS_FOLDER, SETTINGS_FILE, plans_in

_PACKAGE = Path(__file__).parent.parent
_CALCULATOR = (SETTINGS_FILE, "plans", "replay", "workspace")
_GENERATED = {LEDGER_FOLDER, RUNS_FOLDER, "__pycache__", "node_modules"}


@click.command()
@click.option("--example", metavar="NAME", help="Copy a whole problem: calculator, roman or semver.")
@json_option
def command(example: str | None, as_json: bool) -> int:
    """Write a working harness.yaml and a sample plan. No existing file is overwritten."""
    files = _example(example) if example else _below(_PACKAGE / "cli/starter")
    if not example and plans_in(Path("plans")):
        files = {Path(SETTINGS_FILE): files[Path(SETTINGS_FILE)]}
    if Path("README.md").exists():  # an example works without its own
        files.pop(Path("README.md"), None)
    if taken := [str(path) for path in files if path.exists() or path.is_symlink()]:
        raise HarnessError(f"{', '.join(taken[:5])}: already there, so nothing was written")
    for path, source in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path)
    if as_json:
        emit_json({"files": [str(path) for path in files]})
    else:
        names = dict.fromkeys(
            f"{path.parts[0]}/" if example and len(path.parts) > 1 else str(path) for path in files
        )
        click.echo(f"Wrote {', '.join(names)}.")
        click.echo(
            "Next: commit, then `harness plan` to see how the plans read and `harness verify` to check them."
        )
    return 0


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
