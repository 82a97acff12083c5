"""One long-lived bash that runs commands one after another, forking once for each.

Commands go in, and statuses come back, over a socket that no command inherits. Output has its own
pipes, so nothing that a command prints can pass for its status.
"""

import os
import re
import selectors
import shlex
import shutil
import socket
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

from harness.errors import HarnessError
from harness.system import processes
from harness.system.files import remove
from harness.system.memory import MemoryLimit
from harness.system.pipes import Capture, PipePool, Selector
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop

FLOOD_BYTES = 4 * 1024**3  # a command that prints more is ended
_GRACE_SECONDS = 1.0
_QUICK_SECONDS = 0.01
_QUEUE_BYTES = 3000  # fits the smallest socket buffer, so that sending never blocks
# Plain words and literal quotes. Bash can exec such a line in the subshell, where `eval` would fork again.
_SIMPLE = re.compile(r"""(?:[\w./=:,+@%^ -]|'[^']*'|"[^"\\$`]*")+""", re.ASCII)
_BY_PATH = re.compile(r"[\w.-]*/")
_KEYWORD = re.compile(
    r" *(if|then|el(se|if)|fi|case|esac|for|select|while|until|do|done|in|function|coproc)?( |$)"
)

Cutoff = Literal["timeout", "flood", "memory", "lost"]


class Command(NamedTuple):
    text: str
    timeout: float
    stateful: bool = False  # runs in the shell itself, so that what it changes lasts


class CommandResult(NamedTuple):
    status: int | None  # None when it did not end by itself
    stdout: str
    stderr: str
    seconds: float
    ending: Cutoff | None = None
    truncated: bool = False  # the middle of stdout was dropped
    reason: str = ""  # why it was ended or never run, where `ending` does not say


class _Sent(NamedTuple):
    command: Command
    pipes: tuple[tuple[str, Capture], tuple[str, Capture]]
    at: float


def _room_for(command: Command) -> int:
    """A line that changes the shell has the queue to itself."""
    if command.stateful:
        return _QUEUE_BYTES
    return len(command.text) + 90


class Shell:
    """Start, use and close it in one thread: a sandbox dies with the thread that started it."""

    def __init__(
        self,
        dirs: SandboxDirs,
        env: Mapping[str, str],
        stop: Stop,
        *,
        network: bool = False,
        writable: Sequence[Path] = (),
        memory: MemoryLimit | None = None,
    ) -> None:
        bash = shutil.which("bash")
        if not bash:
            raise HarnessError("bash is not on PATH; checks need it")
        self._dirs, self._stop, self._memory = dirs, stop, memory
        self._mark = processes.new_mark()
        self._env = {**env, processes.MARKER: self._mark}
        argv = [bash, "--norc", "--noprofile", "-s"]
        self._argv = dirs.command(argv, network=network, writable=writable, env=env)
        self._pool = PipePool(Path(tempfile.mkdtemp(prefix="", dir=dirs.root)))
        self._reply = re.compile(rb"%b (\d+) ?(\d+\.\d+)?\S*\n" % self._mark[:6].encode())
        self._sent: deque[_Sent] = deque()
        self._state: list[Command] = []  # to rebuild the shell, should a command kill it

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._end()
        remove(self._pool.folder)

    @property
    def pid(self) -> int:
        """Of the outermost process: bash, or the sandbox around it."""
        return self._session.process.pid

    def run(self, command: Command) -> CommandResult:
        self._send(command)
        return self._receive()

    def run_all(self, commands: Iterable[Command]) -> Iterator[CommandResult]:
        """The outcomes, in order. Commands are queued ahead, so bash never waits for us."""
        queued = 0
        for command in commands:
            while self._sent and queued + _room_for(command) > _QUEUE_BYTES:
                queued -= _room_for(self._sent[0].command)
                yield self._receive()
            self._send(command)
            queued += _room_for(command)
        while self._sent:
            yield self._receive()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._session = processes.Family(
                self._argv, self._env, self._dirs.work, theirs.fileno(), sandboxed=self._dirs.sandbox.confines
            )
        self._selector: selectors.BaseSelector = Selector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._inbox = b""
        self._jobs: set[int] = set()
        self._errexit = ""
        self._quick, self._ended = False, 0.0
        # Job control gives each command a process group, which is what a time-out ends.
        pipes = shlex.quote(f"{self._pool.folder}/")
        self._write(f"exec 2>/dev/null; set -m; readonly __p={pipes}; __e=; echo {self._mark[:6]} 0\n")
        try:
            if self._wait((), time.monotonic() + 60) != 0:
                raise HarnessError(f"bash did not start: {self._inbox.decode(errors='replace').strip()}")
        except BaseException:
            self._end()
            raise

    def _end(self) -> None:
        self._session.end()
        for key in (self._selector.get_map() or {}).values():
            if key.data == "discard":
                os.close(key.fd)
        self._selector.close()
        self._socket.close()
        while self._sent:
            for _, capture in self._sent.pop().pipes:
                capture.close()

    def _write(self, script: str) -> None:
        with suppress(OSError):  # a dead shell shows at the next read
            self._socket.sendall(script.encode(errors="replace"))

    def _send(self, command: Command) -> None:
        out, err = self._pool.take(), self._pool.take()
        self._sent.append(_Sent(command, (out, err), time.time()))
        text, streams = command.text, f'</dev/null >"$__p"{out[0]} 2>"$__p"{err[0]}'
        reply = f"builtin echo {self._mark[:6]} $? ${{EPOCHREALTIME-}}\n"
        if command.stateful:
            # `set -e` is held for the commands, but kept off here, where it would end the shell.
            self._errexit = "${__e:+set -e};"
            self._write(
                f"{self._errexit} if builtin eval {shlex.quote(text)} {streams}; then __s=0; else __s=$?; fi;"
                f" __e=; case $- in *e*) __e=1;; esac; set +e -m; {reply.replace('$?', '$__s')}"
            )
        elif not _SIMPLE.fullmatch(text) or _KEYWORD.match(text):
            self._write(f"({self._errexit}builtin eval {shlex.quote(text)}) {streams};{reply}")
        elif _BY_PATH.match(text):  # it is no builtin, so it cannot change the shell
            self._write(f"{text} {streams};{reply}")
        else:
            self._write(f"({text}) {streams};{reply}")

    def _receive(self) -> CommandResult:
        command, pipes, sent_at = self._sent[0]
        out, err = captures = (pipes[0][1], pipes[1][1])
        began = max(sent_at, self._ended)
        # Waking once for a batch of quick commands costs bash less than waking for each.
        if self._quick and len(self._sent) > 16 and not self._inbox:
            time.sleep(_QUICK_SECONDS)
        result = self._wait(captures, time.monotonic() + command.timeout)
        if isinstance(result, int):
            seconds, alive = max(0.0, self._ended - began), True
        else:
            seconds = max(0.0, time.time() - began)
            alive = result != "lost" and self._interrupt()
        self._quick = seconds < _QUICK_SECONDS
        self._sent.popleft()
        for name, capture in pipes:
            if capture.finish():
                self._pool.give_back(name)
            else:
                self._selector.register(capture.reader, selectors.EVENT_READ, "discard")
        if not alive:
            self._restart()
        elif command.stateful and result == 0:
            self._state.append(command)
        if command.stateful and "&" in command.text:
            self._jobs = {child.pid for child in processes.children(self._bash())}
        return self._outcome(result, out, err, seconds)

    def _outcome(self, result: int | Cutoff, out: Capture, err: Capture, seconds: float) -> CommandResult:
        outcome = CommandResult(None, out.text(), err.text(), seconds, truncated=out.truncated)
        if result == "memory" and self._memory:
            return outcome._replace(ending="memory", reason=self._memory.reason)
        if not isinstance(result, int):
            return outcome._replace(ending=result)
        return outcome._replace(status=result, stderr=outcome.stderr + self._hint(result, outcome.stderr))

    def _hint(self, status: int, errors: str) -> str:
        """Says so if the command failed for something that the sandbox hides."""
        if not status or not errors:
            return ""
        return self._dirs.sandbox.missed(errors[-4000:], self._env)

    def _wait(self, captures: Sequence[Capture], deadline: float) -> int | Cutoff:
        """The next status, reading output meanwhile."""
        # A quick command's output waits in its pipes, which spares us a wake-up for each write.
        if not self._inbox:
            ending = self._pump(_QUICK_SECONDS / 2)
            if ending:
                return ending
        if self._reply.search(self._inbox):
            captures = ()
        memory, pause = None, 0.1
        if captures and self._memory:
            memory, pause = self._memory, self._memory.seconds
        for capture in captures:
            self._selector.register(capture.reader, selectors.EVENT_READ, capture)
        try:
            while not (reply := self._reply.search(self._inbox)):
                self._stop.check()
                if memory and memory.is_passed(self._bash, self._jobs):
                    return "memory"
                left = deadline - time.monotonic()
                ending = self._pump(max(0, min(left, pause)))
                if ending:
                    return ending
                if left <= 0 and not self._reply.search(self._inbox):
                    return "timeout"
        finally:
            for capture in captures:
                self._selector.unregister(capture.reader)
        self._inbox = self._inbox[reply.end() :]
        self._ended = float(reply[2] or time.time())  # by bash's own clock, where it has one
        return int(reply[1])

    def _pump(self, seconds: float) -> Cutoff | None:
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if isinstance(key.data, Capture):
                key.data.read()
                if key.data.size > FLOOD_BYTES:
                    return "flood"
            elif key.data == "discard":
                with suppress(BlockingIOError):
                    if not os.read(key.fd, 65536):
                        self._selector.unregister(key.fd)
                        os.close(key.fd)
            else:
                try:
                    data = self._socket.recv(65536)
                except ConnectionError:
                    data = b""
                if not data:
                    return "lost"
                self._inbox = self._inbox[-4096:] + data
        if not ready and self._session.process.poll() is not None:
            return "lost"
        return None

    def _bash(self) -> int:
        """Bash's pid. In the sandbox it is the first child of the namespace's init."""
        pid = self.pid
        if not self._dirs.sandbox.confines:
            return pid
        for _ in range(2):
            pid = next(iter(processes.child_ids(pid)), pid)
        return pid

    def _interrupt(self) -> bool:
        """End the running command but not the background jobs. False if the shell does not answer."""
        running = [child for child in processes.children(self._bash()) if child.pid not in self._jobs]
        # Had it just ended by itself, `running` would be the next command.
        if isinstance(self._wait((), 0), int):
            return True
        processes.kill_trees(running)
        return isinstance(self._wait((), time.monotonic() + _GRACE_SECONDS), int)

    def _restart(self) -> None:
        queued, state = [sent.command for sent in self._sent], self._state
        self._end()
        self._state = []
        self._start()
        for command in state:
            self.run(command)
        for command in queued:
            self._send(command)
