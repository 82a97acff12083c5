"""Ending processes with all that they started."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

# Descendants inherit this variable, so they can be found after they have left their parent and group.
MARKER = "HARNESS_PROCESS_MARK"


def new_mark() -> str:
    return os.urandom(8).hex()


def children(pid: int) -> "list[psutil.Process]":
    """The direct children, oldest first."""
    import psutil

    try:
        return sorted(psutil.Process(pid).children(), key=lambda child: (child.create_time(), child.pid))
    except psutil.Error:
        return []


def child_ids(pid: int) -> list[int]:
    """The direct children, without reading the whole table of processes where Linux lists them."""
    if not Path("/proc/thread-self/children").exists():
        return [child.pid for child in children(pid)]
    found = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                found += [int(word) for word in (thread / "children").read_text().split()]
    return found


def kill_trees(roots: "Iterable[psutil.Process]") -> None:
    """Kill these processes, their descendants, and the groups that they lead."""
    import psutil

    for root in roots:
        with suppress(psutil.Error, OSError):
            family = [root, *root.children(recursive=True)]
            if os.getpgid(root.pid) == root.pid:
                os.killpg(root.pid, signal.SIGKILL)
            for member in family:
                with suppress(psutil.Error):
                    member.kill()


def sweep(mark: str, session: int | None = None) -> None:
    """Kill every process that carries the mark or belongs to the session."""
    import psutil

    def belongs(process: psutil.Process) -> bool:
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            return os.getsid(process.pid) == session or process.environ().get(MARKER) == mark
        except (psutil.Error, OSError):
            return False

    for _ in range(20):  # a stray may fork between the look and the kill
        strays = [process for process in psutil.process_iter() if belongs(process)]
        if not strays:
            return
        kill_trees(strays)


class Family:
    """A process that leads its own session, and all that it starts."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, streams: int, *, sandboxed: bool
    ) -> None:
        self._mark = env[MARKER]
        self.process = subprocess.Popen(
            argv, stdin=streams, stdout=streams, stderr=streams, cwd=cwd, env=env, start_new_session=True
        )
        # A sandbox's pid namespace takes everything with it, also when the harness is killed. Without one,
        # a small shell waits on a pipe from the harness, and sweeps if that closes.
        self._guard = None
        if not sandboxed:
            self._guard = self._start_guard()

    def _start_guard(self) -> "subprocess.Popen[bytes]":
        code = f"from harness.system.processes import sweep; sweep({self._mark!r}, {self.process.pid})"
        return subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; exec "$@"', "guard", sys.executable, "-P", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def end(self) -> None:
        process = self.process
        if self._guard:
            if process.poll() is None:
                kill_trees(children(process.pid))
            sweep(self._mark, process.pid)
            self._guard.kill()
            self._guard.communicate()
            self._guard = None
        elif process.poll() is None:
            # Bubblewrap outlasts its namespace's init, and that outlasts everything else in there.
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                init = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                os.kill(int(init), signal.SIGKILL)
                process.wait(5)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
