"""Runs an agent's process, and ends it when it idles, lingers or passes a limit."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from harness.agents.base import Action, Event, Finished, ReadsStderr, Session, Stream, Trouble
from harness.config import Limits
from harness.system import processes
from harness.system.pipes import Selector
from harness.system.pump import Pump
from harness.system.sandbox import SandboxDirs
from harness.system.secrets import Secrets
from harness.system.threads import Stop
from harness.trial.journal.policy import Failure

LINGER_SECONDS = 5.0  # of silence after a result; a background sub-agent may still add to it
_LOG_LIMIT = 100 * 1024 * 1024


class TurnResult(NamedTuple):
    failure: Failure | None
    message: str
    usd: float | None = None
    retry_after: float | None = None
    remedy: str = ""
    like_no_start: bool = False  # silent, and with the status of a program that is not there


@dataclass
class Watchdog:
    """One turn."""

    dirs: SandboxDirs
    stream: Stream
    limits: Limits
    transcripts: Path | None
    secrets: Secrets
    log: IO[bytes]
    stop: Stop
    on_action: Callable[[str], None]
    over_budget: Callable[[], str | None]  # asked every second
    session: str | None = None
    _finished: Finished | None = None
    _trouble: Trouble | None = None
    _stderr: bytes = b""
    _spoke: bool = False
    _active: float = field(default_factory=time.monotonic)

    def run(self, argv: Sequence[str], env: Mapping[str, str], stdin: str) -> TurnResult:
        try:
            family = processes.Family(
                argv, env, self.dirs.work, subprocess.PIPE, sandboxed=self.dirs.sandbox.confines
            )
        except (OSError, ValueError) as error:
            return TurnResult("no-start", f"{argv[0]} could not be started: {error}")
        with family.process as process, Selector() as selector:
            pump = Pump(process, selector, stdin.encode(errors="replace"), self._line)
            try:
                ending = self._watch(process, pump)
            finally:
                family.end()
                pump.finish()
        if ending is None:
            self._note(self.stream.close(process.returncode))
        if self._finished and not (ending and ending.failure == "interrupted"):
            return TurnResult(None, self._finished.text, self._finished.usd)
        if self._trouble and (ending is None or (ending.failure == "idle" and self._trouble.kind != "error")):
            return _result_of(self._trouble)
        return ending or self._crash(process.returncode)

    def _watch(self, process: "subprocess.Popen[bytes]", pump: Pump) -> TurnResult | None:
        """None when the process exits by itself, or has lingered after its result."""
        started = asked = time.monotonic()
        while process.poll() is None:
            if pump.step():
                self._active = time.monotonic()
            now = time.monotonic()
            if self.stop.is_set():
                return TurnResult("interrupted", "the run was interrupted")
            if self._trouble and self._trouble.kind == "auth":
                return _result_of(self._trouble)
            if self._finished and self._quiet_for(LINGER_SECONDS, [self.transcripts]):
                return TurnResult(None, "")
            if self._quiet_for(self.limits.idle_seconds, [self.transcripts, self.dirs.work]):
                return TurnResult(
                    "idle", f"no output and no change to a file for {self.limits.idle_seconds:g} s"
                )
            if self.limits.turn_seconds and now - started > self.limits.turn_seconds:
                return TurnResult("budget", f"the turn passed its limit of {self.limits.turn_seconds:g} s")
            if now - asked >= 1:
                asked = now
                if reason := self.over_budget():
                    return TurnResult("budget", reason)
        return None

    def _quiet_for(self, seconds: float | None, places: Iterable[Path | None]) -> bool:
        """Files are looked at only once the output has been silent for that long."""
        if seconds is None or time.monotonic() - self._active < seconds:
            return False
        changed = max((_last_change(place) for place in places if place), default=0.0)
        self._active = max(self._active, time.monotonic() - max(0.0, time.time() - changed))
        return time.monotonic() - self._active >= seconds

    def _line(self, line: bytes, is_stdout: bool) -> None:
        line = self.secrets.redact_bytes(line)
        if self.log.tell() < _LOG_LIMIT:
            self.log.write(line + b"\n")
        if is_stdout:
            self._note(self.stream.feed(line.decode(errors="replace")))
        else:
            self._stderr = (self._stderr + line + b"\n")[-2000:]
            if isinstance(self.stream, ReadsStderr):
                self.stream.feed_stderr(line.decode(errors="replace"))

    def _note(self, events: Iterable[Event]) -> None:
        for event in events:
            self._spoke = True
            if isinstance(event, Session):
                self.session = event.id
            elif isinstance(event, Action):
                self._finished = None
                if self._trouble and self._trouble.kind != "auth":
                    self._trouble = None  # the CLI got past it by itself
                self.on_action(event.text)
            elif isinstance(event, Finished):
                self._finished, self._trouble = event, None
            else:
                self._finished, self._trouble = None, event

    def _crash(self, status: int) -> TurnResult:
        said = self._stderr.decode(errors="replace").strip()
        message = f"it exited with status {status}"
        if not status:
            message += " but gave no result"
        if said:
            message += f": {said}"
        if said.startswith("bwrap:") and not self._spoke:
            return TurnResult("no-start", message)
        return TurnResult("error", message, like_no_start=status in (126, 127) and not self._spoke)


def _result_of(trouble: Trouble) -> TurnResult:
    return TurnResult(trouble.kind, trouble.message, None, trouble.retry_after, trouble.remedy)


def _last_change(place: Path) -> float:
    newest = 0.0
    paths = (f"{folder}/{name}" for folder, _, files in os.walk(place) for name in (".", *files))
    for path in (str(place), *paths):
        with suppress(OSError):
            newest = max(newest, os.lstat(path).st_ctime)
    return newest
