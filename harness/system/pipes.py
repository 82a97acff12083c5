"""Named pipes that carry one command's output at a time."""

import os
import selectors
from pathlib import Path

KEPT_BYTES = 4 * 1024 * 1024  # of each stream's start
_TAIL_BYTES = 64 * 1024  # and of its end, where summaries and tracebacks are
_CHUNK = 64 * 1024

Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Capture:
    """Reads one command's stream from a named pipe, in bounded memory."""

    def __init__(self, path: str) -> None:
        self.reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        # Holding a write end keeps the pipe from reading as ended before the command has opened it.
        self._writer = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        self._head: list[bytes] = []
        self._tail = b""
        self.size = 0

    def read(self) -> bool | None:
        """Take what is there. True: there was something; False: all writers are gone; None: not yet."""
        try:
            chunk = os.read(self.reader, _CHUNK)
        except BlockingIOError:
            return None
        if self.size < KEPT_BYTES:
            self._head.append(chunk)
        elif len(chunk) == _TAIL_BYTES:  # a flood is not copied
            self._tail = chunk
        else:
            self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        self.size += len(chunk)
        return bool(chunk)

    def finish(self) -> bool:
        """Take the rest. If a background job still holds the pipe, leave `reader` open and say False."""
        os.close(self._writer)
        for _ in range(20):  # more than a pipe holds, so that a chatty job cannot keep us here
            state = self.read()
            if not state:
                break
        if state is False:
            os.close(self.reader)
        return state is False

    def close(self) -> None:
        os.close(self._writer)
        os.close(self.reader)

    @property
    def truncated(self) -> bool:
        return self.size > sum(map(len, self._head)) + len(self._tail)

    def text(self) -> str:
        gap = b"\n[...]\n" if self._tail and self.truncated else b""
        return b"".join((*self._head, gap, self._tail)).decode(errors="backslashreplace")


class PipePool:
    """Reuses pipes, except one that a background job holds: its output must reach no later command."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._free: list[str] = []
        self._made = 0

    def take(self) -> tuple[str, Capture]:
        if not self._free:
            self._made += 1
            self._free.append(str(self._made))
            os.mkfifo(f"{self.folder}/{self._made}", 0o600)
        name = self._free.pop()
        return name, Capture(f"{self.folder}/{name}")

    def give_back(self, name: str) -> None:
        self._free.append(name)
