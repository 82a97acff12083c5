"""Sets the hooks up in a folder that checks can write to, and fetches what they wrote."""

import os
import shlex
import shutil
import sys
import threading
from pathlib import Path

from harness.checks.runners.base import Asked
from harness.checks.runners.known import RUNNERS
from harness.checks.runners.report import TestReport, read_report
from harness.system.files import remove

HOOKS = Path(__file__).with_name("hooks")
_LARGEST_REPORT = 256 * 1024**2
_LOCK = threading.Lock()


def switch_on(folder: Path, checkout: Path, name: str, asked: Asked) -> str:
    """Shell text to put before a check. `name` is that of this run's report."""
    with _LOCK:
        if not (folder / "hooks").exists():
            _install(folder / "hooks")
    words = [folder / "hooks/on.sh", checkout, folder / name, *(["go-on"] if asked.go_on else [])]
    return f". {shlex.join(map(str, words))}; "


def fetch(folder: Path, name: str, output: str, checkout: Path) -> TestReport:
    """What the hooks reported of a run, which printed `output`. Its files are then removed."""
    lines = _read(folder / name)
    remove(folder / name)
    return read_report(lines, output, str(checkout))


def _read(path: Path) -> bytes:
    """The check could have left anything under that name."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _LARGEST_REPORT)) or b""
    except OSError:
        return b""


def _install(hooks: Path) -> None:
    shutil.copytree(HOOKS, hooks, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    (hooks / "shim.sh").chmod(0o755)
    for program in {program for runner in RUNNERS.values() for program in runner.shims}:
        (hooks / "bin" / program).mkdir(parents=True)  # a folder each, as only some will be on PATH
        (hooks / "bin" / program / program).symlink_to(hooks / "shim.sh")
    for name in (name for name, runner in RUNNERS.items() if runner.wrapped):
        code = f"import sys; sys.path.append({str(hooks / 'python')!r})\n"
        code += f"from harness_hooks.{name} import main; main(*sys.argv[1:])"
        wrapper = hooks / f"wrap-{name}"
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", "-c", code])} "$@"\n')
        wrapper.chmod(0o755)
