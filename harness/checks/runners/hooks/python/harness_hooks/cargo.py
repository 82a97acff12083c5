"""Runs `cargo test` with this file as the runner of its test binaries, which then also write a log."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from .session import Session
from .wrapper import launch, leave, pass_on

_WARNING = b"warning: `--logfile` is deprecated"
_STATUSES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}


def main(role: str, *args: str) -> None:
    if role == "run":
        _run(*args)
        return
    action = next((arg for arg in args if not arg.startswith(("-", "+"))), "")
    if action not in ("test", "t") or {"-h", "--help"}.intersection(args):
        pass_on(["cargo", *args])
    about = subprocess.run(["cargo", "-vV"], capture_output=True, text=True, check=False).stdout
    host = re.search(r"^host: (\S+)", about, re.MULTILINE)
    variable = f"CARGO_TARGET_{re.sub('[-.]', '_', host[1].upper())}_RUNNER" if host else ""
    # Binaries for another target, or under a runner of the user's, would not come to us.
    if not host or variable in os.environ or any(re.match(r"--target(=|$)", arg) for arg in args):
        pass_on(["cargo", *args])
    path = f"{os.environ['PATH']}:{os.environ['HARNESS_HOOKS']}"  # Cargo would split a whole path at spaces
    launch("cargo", ["cargo", *args], {variable: "wrap-cargo run", "PATH": path})


def _run(binary: str, *args: str) -> None:
    program = Path(binary)
    if "HARNESS_REPORT" not in os.environ or program.parent.name != "deps" or "--list" in args:
        pass_on([binary, *args])  # a doctest, or a program that a test runs through Cargo
    session, file = Session("cargo"), _source(program)
    if b"Write logs to the specified file" not in program.read_bytes():  # `harness = false`: one test
        status = subprocess.call([binary, *args])
        session.result(file, "main", "failed" if status else "passed")
        session.end()
        leave(status, session.excused)
    listing = subprocess.run([binary, "--list", *args], capture_output=True, text=True, check=False).stdout
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        status = _without_warning([binary, "--logfile", log.name, *args])
        # An entry is the result, perhaps a message of several lines, and the name.
        entries = re.split(r"^(ok|failed|ignored)\b(?=[ :])", log.read(), flags=re.MULTILINE)[1:]
    results = {rest.split()[-1]: word for word, rest in zip(entries[::2], entries[1::2], strict=True)}
    for name, word in results.items():
        session.result(file, name, _STATUSES[word])
    session.end(finished=results.keys() >= set(re.findall(r"^(\S+): test$", listing, re.MULTILINE)))
    leave(status, session.excused)


def _source(program: Path) -> str:
    """The root of the binary's crate, which comes first among the files that it was made from."""
    rules = program.with_suffix(".d")
    found = re.search(r": ((?:\\ |\S)+)", rules.read_text(errors="replace")) if rules.exists() else None
    name = found[1].replace("\\ ", " ") if found else program.name.rpartition("-")[0]
    places = (folder / name for folder in (*reversed(Path.cwd().parents), Path.cwd()))
    return str(next((p for p in places if p.is_relative_to(Path.cwd()) and p.exists()), Path.cwd() / name))


def _without_warning(argv: list[str]) -> int:
    merged = os.path.sameopenfile(1, 2)  # then one pipe keeps the order of the two streams
    streams = (subprocess.PIPE, subprocess.STDOUT) if merged else (None, subprocess.PIPE)
    with subprocess.Popen(argv, stdout=streams[0], stderr=streams[1]) as process:
        pipe = process.stdout or process.stderr
        assert pipe
        data = pipe.readline(len(_WARNING)).removeprefix(_WARNING)
        while data or (data := pipe.read1()):  # type: ignore[attr-defined]
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()
            data = b""
    return process.returncode
