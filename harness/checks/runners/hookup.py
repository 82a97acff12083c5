"""Sets the hooks up in a folder that checks can write to, and fetches what they wrote."""

import os
import shlex
import shutil
import sys
import threading
from pathlib import Path

from harness.checks.runners import RUNNERS

HOOKS = Path(__file__).with_name("hooks")
_LARGEST_REPORT = 256 * 1024**2
_LOCK = threading.Lock()


def switch_on(folder: Path, checkout: Path, name: str, *, go_on: bool) -> str:
    """Shell text to put before a check. With `go_on`, runners go past failures and then exit with 0."""
    with _LOCK:
        if not (folder / "hooks").exists():
            _install(folder / "hooks")
    words = [folder / "hooks/on.sh", checkout, folder / name, *(["go-on"] if go_on else [])]
    return f". {shlex.join(map(str, words))}; "


def fetch(folder: Path, name: str) -> bytes:
    """The check could have left anything under that name."""
    try:
        with os.fdopen(os.open(folder / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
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
