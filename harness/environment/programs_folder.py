"""Putting `harness-python`, `harness-node` and `harness-cargo` where `install` and `setup` find them."""

import importlib.util
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.system.files import clear_way
from harness.system.sandbox import SandboxDirs

_PROGRAMS = Path(__file__).with_name("programs").resolve()
_PACKAGE = "harness_programs"
_COMMANDS = ("python", "node", "cargo")
_LIBRARIES = ("installer", "packaging", "pyproject_hooks")


def is_called(lines: Sequence[str]) -> bool:
    return any(re.search(r"(?<![\w/-])harness-\w", line) for line in lines)


def files() -> list[Path]:
    """What the programs install depends on these too."""
    return [*sorted(_PROGRAMS.glob("*.py")), *(folder / "__init__.py" for folder in _libraries().values())]


def provide(dirs: SandboxDirs) -> list[Path]:
    """Write the commands. Returns the folders that they must be able to read.

    Their code is linked beside them, as Python would have to compile a copy for each commit.
    """
    linked = {_PACKAGE: _PROGRAMS, **_libraries()}
    for name, folder in linked.items():
        clear_way(dirs.bin, f"code/{name}").symlink_to(folder)
    for name in _COMMANDS:
        start = (
            "import sys; sys.path.insert(0, sys.argv.pop(1)); "
            f"from {_PACKAGE} import running, {name}; running.main('harness-{name}', {name}.main)"
        )
        line = shlex.join([dirs.sandbox.runtime.python, "-ISc", start])
        command = dirs.bin / f"harness-{name}"
        command.write_text(f'#!/bin/sh\nexec {line} "${{0%/*}}/code" "$@"\n')
        command.chmod(0o755)
    return list(linked.values())


def _libraries() -> dict[str, Path]:
    found = {}
    for name in _LIBRARIES:
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin, f"{name} is a dependency of the harness"
        found[name] = Path(spec.origin).parent.resolve()
    return found
