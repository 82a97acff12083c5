"""The three pipes of a long-running process."""

import os
import selectors
import subprocess
from collections.abc import Callable
from contextlib import suppress

_LINE_LIMIT = 32 * 1024 * 1024


class Pump:
    """Feeds the prompt in and lines out, without ever blocking on either."""

    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        selector: selectors.BaseSelector,
        prompt: bytes,
        on_line: Callable[[bytes, bool], None],
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._selector, self._prompt, self._on_line = process, selector, prompt, on_line
        self._stdin, self._stdout = process.stdin, process.stdout.fileno()
        self._partial = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
        os.set_blocking(self._stdin.fileno(), False)
        selector.register(self._stdin.fileno(), selectors.EVENT_WRITE)
        for handle in self._partial:
            selector.register(handle, selectors.EVENT_READ)

    def step(self, seconds: float = 0.1) -> bool:
        """Wait a moment for the pipes. True if the agent printed something."""
        if not self._selector.get_map():
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            return False
        printed = False
        for key, _ in self._selector.select(seconds):
            if key.fd in self._partial:
                printed |= self._read(key.fd)
            else:
                self._write(key.fd)
        return printed

    def finish(self) -> None:
        for _ in range(64):  # what the pipes still hold
            if not self.step(0):
                break
        for handle, rest in self._partial.items():
            if rest:
                self._on_line(bytes(rest), handle == self._stdout)

    def _read(self, handle: int) -> bool:
        chunk = os.read(handle, 65536)
        if not chunk:
            self._selector.unregister(handle)
            return False
        partial = self._partial[handle]
        partial += chunk
        if b"\n" in chunk or len(partial) > _LINE_LIMIT:
            lines = bytes(partial).split(b"\n")
            partial.clear()
            if len(lines) > 1:  # the last one has not ended
                partial += lines.pop()
            for line in lines:
                self._on_line(line, handle == self._stdout)
        return True

    def _write(self, handle: int) -> None:
        try:
            self._prompt = self._prompt[os.write(handle, self._prompt) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._prompt = b""
        if not self._prompt:
            self._selector.unregister(handle)
            self._stdin.close()
