"""Putting `harness-python`, `harness-node` and `harness-cargo` where `install` and `setup` find them."""

import shlex
import sys
from pathlib import Path

_PACKAGE = "harness_programs"
_COMMANDS = ("python", "node", "cargo")


def sources() -> dict[str, bytes]:
    """The programs' files by name. What they install depends on these too."""
    return {
        file.name: file.read_bytes() for file in sorted(Path(__file__).with_name("programs").glob("*.py"))
    }


def write_commands(folder: Path) -> None:
    """`folder` must be on PATH. It may be moved, as the commands find their files beside themselves."""
    (folder / _PACKAGE).mkdir(parents=True, exist_ok=True)
    for name, content in sources().items():
        (folder / _PACKAGE / name).write_bytes(content)
    for name in _COMMANDS:
        start = (
            "import sys; sys.path.insert(0, sys.argv.pop(1)); "
            f"from {_PACKAGE} import running, {name}; running.main('harness-{name}', {name}.main)"
        )
        line = shlex.join([sys.executable, "-ISBc", start])
        command = folder / f"harness-{name}"
        command.write_text(f'#!/bin/sh\nexec {line} "${{0%/*}}" "$@"\n')
        command.chmod(0o755)
