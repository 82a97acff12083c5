"""Runs `go test -exec` with this file, which runs each binary verbosely and prints what was asked for."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .session import Session
from .wrapper import launch, leave, pass_on

_RUNNING = re.compile(rb"\x16?=== (RUN|CONT|NAME|PAUSE) +(\S*)\n")
_ENDED = re.compile(rb"\x16?( *)--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)\n")
_STATUSES = {b"PASS": "passed", b"FAIL": "failed", b"SKIP": "skipped"}


def main(role: str, *args: str) -> None:
    if role == "run":
        _run(*args)
    elif args[:1] != ("test",) or any(
        re.match(r"--?(exec|fuzz|bench|list|c|n|h|help)(=|$)", arg) for arg in args
    ):
        pass_on(["go", *args])
    else:
        launch("go", ["go", "test", f"-exec='{os.environ['HARNESS_HOOKS']}/wrap-go' run", *args[1:]], {})


def _run(binary: str, *args: str) -> None:
    session = Session("go")
    verbose = any(re.fullmatch(r"-test\.v(=true|=test2json)?", arg) for arg in args)
    flags = [arg for arg in args if not (session.go_on and arg.startswith("-test.failfast"))]
    argv = [binary, *([] if verbose else ["-test.v=true"]), *flags]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        seen: list[bytes] = []
        lines = _noted(process.stdout, seen)
        for line in lines if verbose else _quietly(lines):
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    _report(session, seen, process.returncode)
    leave(process.returncode, session.excused)


def _noted(lines: Iterable[bytes], seen: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        if b"--- " in line or b"=== RUN" in line or line.endswith((b"PASS\n", b"FAIL\n")):
            seen.append(line)
        yield line


def _quietly(lines: Iterable[bytes]) -> Iterator[bytes]:
    """What Go prints without -v: a test's log comes below its name, and only if it fails."""
    logs: dict[bytes, list[bytes]] = {}
    current, in_log = b"", False
    for line in lines:
        marker = _RUNNING.search(line) or _ENDED.search(line)
        if not marker:
            in_log = bool(re.match(rb" {4}\S+:\d+: ", line)) or (in_log and line.startswith(b" " * 8))
            if in_log and current:
                logs.setdefault(current, []).append(line)
            else:
                yield line
            continue
        yield line[: marker.start()]  # a test printed this without ending the line
        if marker.re is _RUNNING:
            current = marker[2]
        elif marker[2] == b"FAIL":
            yield marker[0]
            yield from (marker[1] + logged for logged in logs.pop(marker[3], ()))


def _report(session: Session, lines: list[bytes], status: int) -> None:
    sources = {str(file.absolute()): file.read_bytes() for file in sorted(Path().glob("*_test.go"))}
    files = {name: file for file, text in sources.items() for name in re.findall(rb"\nfunc (\w+)\(", text)}
    results: dict[bytes, str] = {}
    for line in lines:
        if running := _RUNNING.search(line):
            results.setdefault(running[2], "")
        elif (ended := _ENDED.search(line)) and results.get(ended[3]) in ("", "passed", "skipped"):
            results[ended[3]] = _STATUSES[ended[2]]
    folder = str(Path.cwd())
    for name, found in results.items():
        session.result(
            files.get(name.split(b"/")[0], folder), name.decode(errors="replace"), found or "failed"
        )
    summed_up = any(line.endswith((b"PASS\n", b"FAIL\n")) for line in lines)
    if status == 0 and not (summed_up or results):  # a TestMain may rightly decide to run nothing
        session.result(folder, "", "skipped", group=True, skipped_by="" if b"TestMain" in files else folder)
    session.end(finished=summed_up or (status == 0 and not results))
