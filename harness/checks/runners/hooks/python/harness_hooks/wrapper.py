"""What the wrappers of Go and Cargo share. They run in the harness's own Python."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from .session import Session


def pass_on(argv: Sequence[str]) -> NoReturn:
    """Become a command that runs no tests."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], list(argv))


def launch(runner: str, argv: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Run the build tool. It reports no test itself, but a build that fails must not look like no tests."""
    session = Session(runner)
    report = {name: value for name, value in session.hidden.items() if name.startswith("HARNESS_")}
    status = subprocess.call(argv, env={**os.environ, **report, **variables})
    session.end(finished=status == 0)
    leave(status, session.go_on)


def leave(status: int, excused: bool) -> NoReturn:
    """End as the program did."""
    if status < 0 and not excused:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(0 if excused else status)
