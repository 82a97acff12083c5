"""harness-node: installs a project's dependencies apart from the project's own lifecycle scripts."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path

from .manifest import Table, read, table
from .running import find, replaced, run

_STAGES = ("install", "prepare")
_LIFECYCLE = {
    "prepublish",
    "pnpm:devPreinstall",
    *(when + s for when in ("pre", "", "post") for s in _STAGES),
}
# These set up a developer's git, or insist on a package manager.
_NEEDLESS = re.compile(r"(npx (-y )?|pnpm (exec )?)?(husky|lefthook|simple-git-hooks|only-allow)\b[^&;]*")
_USAGE = "usage: harness-node dependencies COMMAND...\n       harness-node project TOOL [FOLDER...]"


def main(arguments: list[str]) -> None:
    match arguments:
        case ["dependencies", *command] if command:
            with replaced(_stand_ins()):
                run(*command)
        case ["project", tool, *members]:
            _finish(tool, [".", *members])
        case _:
            sys.exit(_USAGE)


def _stand_ins() -> dict[Path, str]:
    """Manifests without lifecycle scripts, and a file for each command, so that it gets its link."""
    contents = {}
    for file in find("package.json", skip="node_modules"):
        with suppress(ValueError, AttributeError):  # a test's data may be broken on purpose
            package = read(file, json.loads)
            scripts = table(package, "scripts")
            if _LIFECYCLE & set(scripts):
                kept = {name: line for name, line in scripts.items() if name not in _LIFECYCLE}
                contents[file] = json.dumps(package | {"scripts": kept}, indent=2) + "\n"
            commands = _commands(file.parent, package)
            contents |= {path: "#!/usr/bin/env node\n" for path in commands if not path.exists()}
    return contents


def _finish(tool: str, folders: list[str]) -> None:
    """Do what the install left out."""
    packages = {folder: read(Path(folder, "package.json"), json.loads) for folder in folders}
    for folder in in_order(packages):
        for script in own_scripts(packages[folder]):
            run(tool, "run", script, cwd=folder)
        for path in _commands(Path(folder), packages[folder]):
            if folder != "." and path.is_file():
                path.chmod(path.stat().st_mode | 0o111)


def _commands(folder: Path, package: Table) -> list[Path]:
    named = package.get("bin")
    paths = [named] if isinstance(named, str) else table(package, "bin").values()
    return [folder / path for path in paths if isinstance(path, str)]


def own_scripts(package: Table) -> list[str]:
    """The scripts that an install would run. Running `install` also runs the two around it."""
    scripts = table(package, "scripts")
    names = ["install"] if "install" in scripts else ["preinstall", "postinstall"]
    return [
        name
        for name in (*names, "prepare")
        if scripts.get(name) and not _NEEDLESS.fullmatch(str(scripts[name]))
    ]


def requirements(package: Table) -> Table:
    kinds = ("dependencies", "devDependencies", "optionalDependencies")
    return {name: version for kind in kinds for name, version in table(package, kind).items()}


def in_order(packages: dict[str, Table]) -> list[str]:
    """The folders of a workspace, each after those that it depends on, and the root last."""
    by_name = {package.get("name"): folder for folder, package in packages.items()}
    seen, order = set(), []

    def visit(folder: str) -> None:
        if folder not in seen:
            seen.add(folder)
            for name in requirements(packages[folder]):
                visit(by_name.get(name, folder))
            order.append(folder)

    for folder in sorted(packages, key=lambda folder: folder == "."):
        visit(folder)
    return order
