"""How a wrapper starts the real program, hears what it prints, and ends."""

import os
import re
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from ..session import Session

_KEPT_BYTES = 64 * 1024**2
_KEPT_FOR_A_SUMMARY = 1024**2
_ESCAPES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\x1b\(B")


def become(argv: Sequence[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], list(argv))


def pass_on(name: str, args: Sequence[str]) -> NoReturn:
    """Become a command that runs no tests. It may start one that does, so the shim goes back on PATH."""
    program = shutil.which(name) or name
    os.environ["PATH"] = f"{os.environ['HARNESS_HOOKS']}/bin/{name}:{os.environ['PATH']}"
    os.environ["HARNESS_SHIM"] = f"{os.getpid()} {name}"
    become([program, *args])


def launch(session: Session, argv: Sequence[str], variables: Mapping[str, str]) -> tuple[int, str]:
    """Run a build tool, whose test binaries will report for themselves."""
    return overhear(argv, {**os.environ, "HARNESS_REPORT": session.path, **variables})


def stand_by(session: Session, argv: Sequence[str]) -> NoReturn:
    """Run tests that cannot be seen one by one. We still get their summary, whatever a pipe does to it."""
    give_up(session, *overhear(argv))


def give_up(session: Session, status: int, output: str) -> NoReturn:
    session.step_aside(output[-_KEPT_FOR_A_SUMMARY:])
    leave(status, excused=False)


def overhear(
    argv: Sequence[str], env: Mapping[str, str] | None = None, unwanted: bytes = b""
) -> tuple[int, str]:
    """Its status, and all that it printed. That is passed on as it comes, but for an `unwanted` opening."""
    errors = subprocess.PIPE
    if os.path.sameopenfile(1, 2):  # then one pipe keeps the order of the two streams
        errors = subprocess.STDOUT
    heard = bytearray()
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=errors) as process:
        targets = {pipe.fileno(): to for pipe, to in ((process.stderr, 2), (process.stdout, 1)) if pipe}
        while targets:
            ended = process.poll() is not None  # a server that it left behind may hold the pipes open
            ready = select.select(list(targets), [], [], 0 if ended else 0.2)[0]
            if ended and not ready:
                break
            for source in ready:
                data = os.read(source, 65536)
                if not data:
                    del targets[source]
                    continue
                if not heard:
                    data = data.removeprefix(unwanted)
                if len(heard) < _KEPT_BYTES:
                    heard += data
                _write(targets[source], data)
    return process.returncode, _ESCAPES.sub("", heard.decode(errors="replace"))


def _write(target: int, data: bytes) -> None:
    try:
        while data:
            data = data[os.write(target, data) :]
    except BrokenPipeError:
        pass  # as behind `| head`; the tests go on, and are still reported


def leave(status: int, excused: bool) -> NoReturn:
    """End as the program did."""
    if excused:
        sys.exit(0)
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
