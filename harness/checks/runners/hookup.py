"""Sets the hooks up in a folder that checks can write to, and fetches what they wrote."""

import json
import os
import shlex
import shutil
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from harness.checks.runners.base import Asked
from harness.checks.runners.known import RUNNERS
from harness.system.files import remove

HOOKS = Path(__file__).with_name("hooks")
_LARGEST_REPORT = 256 * 1024**2
_READERS = ("ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort", "golangci-lint", "shellcheck")
_LOCK = threading.Lock()


def switch_on(
    folder: Path, checkout: Path, name: str, asked: Asked, tracked: Sequence[str], *, junit: bool
) -> str:
    """Shell text to put before a check. `name` is that of this run's report."""
    with _LOCK:
        if not (folder / "hooks").exists():
            _install(folder / "hooks")
    _write_asked(folder / f"{name}.asked", checkout, asked, tracked)
    switches = {
        "go-on": asked.go_on,
        "lines": bool(asked.lines),
        "junit": junit,
        "tests-only": asked.tests_only,
    }
    words = [str(folder / "hooks/on.sh"), str(checkout), str(folder / name)]
    words += [switch for switch, wanted in switches.items() if wanted]
    return f". {shlex.join(words)}; "


def fetch(folder: Path, name: str) -> bytes:
    """What the hooks wrote of a run. Its files are then removed."""
    lines = _read(folder / name)
    remove(folder / name)
    remove(folder / f"{name}.asked")
    return lines


def _write_asked(file: Path, checkout: Path, asked: Asked, tracked: Sequence[str]) -> None:
    """Only the source's files can be left out. Nobody could have asked for tests that a build makes."""
    only, unwanted = None, []
    if asked.only is not None:
        only = [str(checkout / path) for path in asked.only]
        unwanted = [f"{checkout}/{path}" for path in set(tracked).difference(asked.only)]
    lines = [str(checkout / path) for path in asked.lines]
    fields = {"root": str(checkout), "go_on": asked.go_on, "only": only, "lines": lines, "uses": asked.uses}
    fields["functions"] = {str(checkout / path): names for path, names in asked.functions.items()}
    remove(file)  # an earlier check could have left a link under that name
    with file.open("x") as opened:
        opened.write(json.dumps(fields | {"unwanted": unwanted, "tests_only": asked.tests_only}))


def _read(path: Path) -> bytes:
    """The check could have left anything under that name."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _LARGEST_REPORT)) or b""
    except OSError:
        return b""


def _install(hooks: Path) -> None:
    shutil.copytree(HOOKS, hooks, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    (hooks / "node").rename(hooks / "node_modules")  # which no project's coverage counts
    for script in ("shim.sh", "reader.sh"):
        (hooks / script).chmod(0o755)
    for program in {program for runner in RUNNERS.values() for program in runner.shims}:
        (hooks / "bin" / program).mkdir(parents=True)  # a folder each, as only some will be on PATH
        (hooks / "bin" / program / program).symlink_to(hooks / "shim.sh")
    (hooks / "readers").mkdir()
    for program in _READERS:
        (hooks / "readers" / program).symlink_to(hooks / "reader.sh")
    for name in (name for name, runner in RUNNERS.items() if runner.wrapped):
        code = f"import sys; sys.path.append({str(hooks / 'python')!r})\n"
        code += f"from harness_hooks.wrappers.{name} import main; main(*sys.argv[1:])"
        wrapper = hooks / f"wrap-{name}"
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", "-c", code])} "$@"\n')
        wrapper.chmod(0o755)
