"""Runs `go test -exec` with this file, which runs each binary verbosely and prints what was asked for."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..session import Session
from . import go_packages
from .processes import launch, leave, pass_on, stand_by

_RUNNING = re.compile(rb"\x16?=== (RUN|CONT|NAME|PAUSE) +(\S*)\n")
_ENDED = re.compile(rb"\x16?( *)--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)\n")
_STATUSES = {b"PASS": "passed", b"FAIL": "failed", b"SKIP": "skipped"}
_NOT_BUILT = re.compile(r"^FAIL\t(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
_COMPILE_ERROR = re.compile(r"^(?:vet: )?(\S+\.go):\d+(?::\d+)?: .*", re.MULTILINE)
_KEPT_LINES = 40  # of a test's log


def main(role: str, *args: str) -> None:
    if role == "run":
        _run(*args)
    else:
        _launch(list(args))


def _launch(given: list[str]) -> None:
    args = _in_its_folder(given)
    if args[:1] != ["test"] or _has(args, "list|c|n|h|help"):
        pass_on("go", args)
    session = Session("go")
    if _has(args, "exec|fuzz|bench") or "-exec" in os.environ.get("GOFLAGS", ""):
        stand_by(session, ["go", *args])
    flags = [f"-exec='{os.environ['HARNESS_HOOKS']}/wrap-go' run"]
    if session.tests_only:
        flags.append("-vet=off")
    variables = {}
    measured = go_packages.measurable(session)
    if measured:
        flags.append("-coverpkg=" + ",".join({name.rpartition("/")[0] for name in measured}))
        variables["HARNESS_GO_FILES"] = json.dumps(measured)
        args = _without(args, "coverpkg")
    status, output = launch(session, ["go", "test", *flags, *args[1:]], variables)
    text = _plain(output)
    broken = _report_builds(session, text)
    if session.uses:
        go_packages.report_uses(session, re.findall(r"^(?:ok  |FAIL)\t(\S+)\t", text, re.MULTILINE))
    session.end(finished=status == 0 or bool(re.search(r"^FAIL\t", text, re.MULTILINE)))
    leave(status, broken and (session.go_on or not session.has_failed))


def _in_its_folder(args: list[str]) -> list[str]:
    """Do what `-C` asks, which must be the first flag. Returns the other arguments."""
    index = int(args[0] == "test")
    flag, _, folder = "".join(args[index : index + 1]).partition("=")
    if flag not in ("-C", "--C"):
        return args
    rest = args[index + 1 :]
    if rest and not folder:
        folder = rest.pop(0)
    if not Path(folder).is_dir():
        pass_on("go", args)
    os.chdir(folder)
    os.environ["PWD"] = str(Path.cwd())
    return args[:index] + rest


def _has(args: Sequence[str], names: str) -> bool:
    return any(re.match(rf"--?({names})(=|$)", arg) for arg in args)


def _without(args: Sequence[str], name: str) -> list[str]:
    """For a flag that takes a value."""
    kept = []
    words = iter(args)
    for word in words:
        if not _has([word], name):
            kept.append(word)
        elif "=" not in word:
            next(words, None)
    return kept


def _plain(output: str) -> str:
    """What it would have printed without `-json`."""
    lines = []
    for line in output.splitlines(keepends=True):
        if line.startswith('{"'):
            with suppress(ValueError):
                line = str(json.loads(line).get("Output", ""))
        lines.append(line)
    return "".join(lines)


def _report_builds(session: Session, output: str) -> bool:
    """Each test file of a package that does not compile has failed. Returns whether there was one."""
    errors: dict[Path, list[str]] = {}
    for found in _COMPILE_ERROR.finditer(output):
        if Path(found[1]).is_file() and not found[0].endswith("too many errors"):
            errors.setdefault(Path(found[1]).resolve(), []).append(found[0])
    folders = go_packages.folders(_NOT_BUILT.findall(output))
    if not re.search(r"^(ok  |FAIL)\t", output, re.MULTILINE):  # an import is missing, so nothing began
        folders = sorted({file.parent for file in errors})
    for folder in folders:
        files = sorted(folder.glob("*_test.go"))
        if session.leaves_out(*map(str, files)):
            continue
        nearby = [error for file in errors if file.parent == folder for error in errors[file]]
        anywhere = [error for own in errors.values() for error in own]
        for file in files or [folder]:
            session.result(str(file), "", "failed", group=True, errors=errors.get(file) or nearby or anywhere)
    return bool(folders)


def _run(binary: str, *args: str) -> None:
    session = Session("go")
    sources = {str(file.absolute()): file.read_bytes() for file in sorted(Path().glob("*_test.go"))}
    if session.leaves_out(*sources):
        session.end()
        return
    if session.go_on:
        args = tuple(arg for arg in args if not arg.startswith("-test.failfast"))
    log = _Log()
    status = _execute(session, [binary, *args], log)
    # A panic ends the binary, and with it the tests that were still to come.
    while session.go_on and log.has_panicked and (rest := _still_to_come(binary, args, log)):
        known = len(log.statuses)
        _execute(session, [binary, *args, f"-test.run={rest}"], log)
        if len(log.statuses) == known:
            break
    _report(session, log, sources, status)
    finished = log.is_summed_up or (status == 0 and not log.statuses)
    session.end(finished or (log.has_panicked and session.go_on))
    leave(status, session.excused and (finished or session.has_failed))


def _execute(session: Session, argv: list[str], log: "_Log") -> int:
    verbose = any(re.fullmatch(r"-test\.v(=true|=test2json)?", arg) for arg in argv)
    if not verbose:
        argv.insert(1, "-test.v=true")
    measured = json.loads(os.environ.get("HARNESS_GO_FILES", "{}"))
    log.has_panicked = False
    with tempfile.NamedTemporaryFile("r") as profile:
        if measured:
            argv = [arg for arg in argv if not arg.startswith("-test.coverprofile")]
            argv.insert(1, f"-test.coverprofile={profile.name}")
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            assert process.stdout
            lines = log.noted(process.stdout)
            if not verbose:
                lines = _quietly(lines)
            for line in lines:
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()
        if measured:
            go_packages.report_lines(session, measured, profile.read())
    return process.returncode


def _still_to_come(binary: str, args: Sequence[str], log: "_Log") -> str:
    """A value for `-test.run`, or nothing."""
    wanted = [arg.partition("=")[2] for arg in args if arg.startswith("-test.run=")] or ["."]
    pattern, slash, subtests = wanted[-1].partition("/")
    listing = subprocess.run([binary, f"-test.list={pattern or '.'}"], capture_output=True, check=False)
    names = re.findall(rb"^(?:Test|Example|Fuzz)\w*$", listing.stdout, re.MULTILINE)
    rest = b"|".join(name for name in names if name not in log.statuses).decode()
    return rest and f"^({rest})${slash}{subtests}"


class _Log:
    """What a test binary has said of each test. A test without a status has not ended."""

    def __init__(self) -> None:
        self.statuses: dict[bytes, str] = {}
        self.printed: dict[bytes, list[bytes]] = {}
        self.is_summed_up = self.has_panicked = False

    def noted(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        current = b""
        for line in lines:
            running, ended = _RUNNING.search(line), _ENDED.search(line)
            if running:
                current = running[2]
                if current:
                    self.statuses.setdefault(current, "")
            elif ended and self.statuses.get(ended[3]) in ("", "passed", "skipped"):
                self.statuses[ended[3]] = _STATUSES[ended[2]]
            elif line.endswith((b"PASS\n", b"FAIL\n")):
                self.is_summed_up, current = True, b""
            elif not (ended or self.has_panicked):
                self.has_panicked = line.startswith(b"panic: ") and b"test timed out" not in line
                printed = self.printed.setdefault(current, [])
                printed.append(line.strip() + b"\n")
                del printed[:-_KEPT_LINES]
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


def _report(session: Session, log: _Log, sources: dict[str, bytes], status: int) -> None:
    places = {}
    for file, text in sources.items():
        for number, line in enumerate(text.split(b"\n"), 1):
            if line.startswith(b"func "):
                places[line[5:].partition(b"(")[0]] = (file, number)
    folder = str(Path.cwd())
    outcomes = _outcomes(log)
    first_failure: dict[bytes, list[bytes]] = {}  # a test that printed nothing failed by a subtest
    for name, outcome in outcomes.items():
        if outcome == "failed" and log.printed.get(name):
            first_failure.setdefault(name.partition(b"/")[0], log.printed[name])
    for name, outcome in outcomes.items():
        file, number = places.get(name.partition(b"/")[0], (folder, 0))
        printed = log.printed.get(name) or first_failure.get(name, [])
        errors = [b"".join(printed).decode(errors="replace")]
        session.result(file, name.decode(errors="replace"), outcome, line=number, errors=errors)
    if log.is_summed_up or log.statuses:
        return
    if status:  # in `init` or TestMain
        errors = [b"".join(log.printed.get(b"", ())).decode(errors="replace")]
        for file in sources:
            session.result(file, "", "failed", group=True, errors=errors)
    elif b"TestMain" in places:  # it may rightly decide to run nothing
        session.result(folder, "", "skipped", group=True)
    else:
        session.result(folder, "", "skipped", group=True, skipped_by=folder)


def _outcomes(log: _Log) -> dict[bytes, str]:
    """A test whose subtests were all skipped has not passed."""
    outcomes = {name: status or "failed" for name, status in log.statuses.items()}
    inner: dict[bytes, set[str]] = {}
    for name in reversed(list(outcomes)):
        if outcomes[name] == "passed" and inner.get(name) == {"skipped"}:
            outcomes[name] = "skipped"
        parent = name.rpartition(b"/")[0]
        while parent and parent not in outcomes:  # a subtest's own name may hold a slash
            parent = parent.rpartition(b"/")[0]
        inner.setdefault(parent, set()).add(outcomes[name])
    return outcomes
