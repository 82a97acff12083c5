"""Runs `cargo test` and `cargo nextest` with this file as the runner of their test binaries."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..session import Session
from .processes import become, give_up, launch, leave, overhear, pass_on, stand_by

_WARNING = b"warning: `--logfile` is deprecated"
_STATUSES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_COMPILE_ERROR = re.compile(r"^(error(?:\[E\d+\])?: .*)\n +--> (.+?):(\d+):\d+$", re.MULTILINE)
_PANIC = re.compile(r"^thread '.*panicked at (?s:(.*?))(?=^note: run with|^stack backtrace|\n\n|\Z)", re.M)
_NOTES = "HARNESS_CARGO"  # a folder in which the binaries leave word for the launcher


def main(role: str, *args: str) -> None:
    if role == "launch":
        _launch(list(args))
    elif "HARNESS_REPORT" not in os.environ or Path(args[0]).parent.name != "deps" or "--list" in args:
        become(args)  # a doctest, or a program that a test runs through Cargo
    elif "NEXTEST" in os.environ and "--exact" in args:
        _run_one_test(*args)
    else:
        _run(*args)


def _launch(args: list[str]) -> NoReturn:
    words = [arg for arg in args if not arg.startswith(("-", "+"))]
    nextest = words[:2] in (["nextest", "run"], ["nextest", "r"])
    if not (nextest or words[0] in ("test", "t")) or {"-h", "--help"}.intersection(args):
        pass_on("cargo", args)
    session = Session("cargo")
    if _has_a_runner(args):
        stand_by(session, ["cargo", *args])
    if session.go_on:
        args = _going_on(args)
    with tempfile.TemporaryDirectory() as notes:
        variables = {f"CARGO_TARGET_{target}_RUNNER": "wrap-cargo run" for target in _targets(args)}
        variables["PATH"] = f"{os.environ['PATH']}:{os.environ['HARNESS_HOOKS']}"  # a path may have spaces
        status, output = launch(session, ["cargo", *args], variables | {_NOTES: notes})
        left = [note.read_text() for note in sorted(Path(notes).iterdir())]
    if not left and re.search(r"^ +(Running .*/deps/|Starting [1-9])", output, re.MULTILINE):
        give_up(session, status, output)  # they were built for a target that we did not foresee
    for note in filter(None, left):
        session.result(**json.loads(note))
    built = not (status and _report_build(session, output))
    summed_up = re.search(
        r"^ +Summary \[|^error: (doc)?test failed|^error: \d+ targets? failed", output, re.M
    )
    session.end(finished=built and (status == 0 or bool(summed_up)))
    has_failed = session.has_failed or "error: doctest failed" in output
    leave(status, session.go_on and has_failed)


def _has_a_runner(args: Sequence[str]) -> bool:
    """Ours would displace the project's own, such as valgrind or an emulator."""
    if any(re.fullmatch("CARGO_TARGET_.*_RUNNER", name) for name in os.environ):
        return True
    folders = [folder / ".cargo" for folder in (Path.cwd(), *Path.cwd().parents)]
    folders.append(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"))
    files = [folder / name for folder in folders for name in ("config.toml", "config")]
    texts = [file.read_text(errors="replace") for file in files if file.is_file()]
    return any(re.search(r"(?m)^[^#\n]*\brunner['\"]?\s*=", text) for text in [*texts, *args])


def _targets(args: Sequence[str]) -> list[str]:
    """As they are spelt in the names of variables."""
    about = subprocess.run(["cargo", "-vV"], capture_output=True, text=True, check=False).stdout
    targets = re.findall(r"^host: (\S+)", about, re.MULTILINE)
    targets += re.findall(r"--target[= ]([\w.-]+)", " ".join(args))
    return [re.sub("[-.]", "_", target.upper()) for target in targets]


def _going_on(args: list[str]) -> list[str]:
    end = [*args, "--"].index("--")
    own = re.sub(r"\0--(max-fail[=\0][^\0]*|(no-)?fail-fast|n?ff)(?=\0|$)", "", "\0".join(args[:end]))
    return [*own.split("\0"), "--no-fail-fast", *args[end:]]


def _report_build(session: Session, output: str) -> bool:
    """A file that does not compile has failed. Returns whether the build did."""
    if "error: could not compile" not in output:
        return False
    errors: dict[str, list[str]] = {}
    for message, name, line in dict.fromkeys(_COMPILE_ERROR.findall(output)):
        errors.setdefault(_in_the_workspace(name), []).append(f"{name}:{line}: {message}")
    for file, texts in errors.items():
        session.result(file, "", "failed", group=True, errors=texts)
    return True


def _run(binary: str, *args: str) -> NoReturn:
    Path(os.environ[_NOTES], "ran").touch()
    session, crate = Session("cargo"), _Crate(Path(binary))
    if b"RUST_TEST_SHUFFLE" not in Path(binary).read_bytes():  # `harness = false`
        _run_own_harness(session, crate, [binary, *args])
    listing = subprocess.run([binary, "--list", *args], capture_output=True, text=True, check=False).stdout
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        status, output = overhear([binary, "--logfile", log.name, *args], unwanted=_WARNING)
        # An entry is the result, perhaps a message of several lines, and the name.
        entries = re.split(r"^(ok|failed|ignored)\b(?=[ :])", log.read(), flags=re.MULTILINE)[1:]
    results = {rest.split()[-1]: word for word, rest in zip(entries[::2], entries[1::2], strict=True)}
    if not results and re.search(r"^test result: .* [1-9]\d* (passed|failed)|logfile", output, re.MULTILINE):
        give_up(session, status, output)
    _report(session, crate, results, output)
    finished = results.keys() >= set(re.findall(r"^(\S+): test$", listing, re.MULTILINE))
    session.end(finished)
    leave(status, session.go_on and session.has_failed)


def _run_own_harness(session: Session, crate: "_Crate", argv: list[str]) -> NoReturn:
    """It is one test, unless it names its tests as libtest does."""
    status, output = overhear(argv)
    named = re.findall(r"^test (\S.*?) +\.\.\. (ok|FAILED|ignored)\b", output, re.MULTILINE)
    results = {name: word.lower() for name, word in named}
    if status and "failed" not in results.values():
        results["main"] = "failed"
    _report(session, crate, results or {"main": "ok"}, output)
    session.end()
    leave(status, session.go_on and session.has_failed)


def _report(session: Session, crate: "_Crate", results: dict[str, str], output: str) -> None:
    parts = re.split(r"^---- (.+?)(?: stdout)? ----$|^failures:$", output, flags=re.MULTILINE)
    printed = dict(zip(parts[1::2], parts[2::2], strict=True))
    for name, word in results.items():
        file, line = crate.place(name)
        session.result(file, name, _STATUSES[word], line=line, errors=_errors(printed.get(name, "")))


def _run_one_test(binary: str, *args: str) -> NoReturn:
    """nextest gives each test a process. It may kill that, or try it again: the last word counts."""
    name = next(arg for arg in args if not arg.startswith("-"))
    note = Path(os.environ.pop(_NOTES), hashlib.sha256(f"{binary} {name}".encode()).hexdigest())
    del os.environ["HARNESS_REPORT"]
    file, line = _Crate(Path(binary)).place(name)
    result = {"file": file, "name": name, "line": line, "status": "failed"}
    note.write_text(json.dumps(result | {"errors": ["It was ended before it finished."]}))
    status, output = overhear([binary, *args])
    if status == 0:
        result["status"] = "passed"
    note.write_text(json.dumps(result | {"errors": _errors(output)}))
    leave(status, excused=False)


def _errors(printed: str) -> list[str]:
    return _PANIC.findall(printed)[-1:] or [printed.strip()]


class _Crate:
    """The files that a test binary was made from. Its root comes first."""

    def __init__(self, program: Path) -> None:
        names = [program.name.rpartition("-")[0]]
        rules = program.with_suffix(".d")
        if rules.exists():
            rule = rules.read_text(errors="replace").partition("\n")[0].partition(": ")[2]
            names = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |\S)+", rule)] or names
        self._files = [_in_the_workspace(name) for name in names]
        self._functions: dict[str, list[tuple[str, int]]] = {}
        for file in self._files:
            if file.endswith(".rs") and Path(file).is_file():
                self._read(file)

    def _read(self, file: str) -> None:
        for number, line in enumerate(Path(file).read_text(errors="replace").split("\n"), 1):
            if "fn " in line:
                for name in re.findall(r"\bfn (\w+)", line):
                    self._functions.setdefault(name, []).append((file, number))

    def place(self, test: str) -> tuple[str, int]:
        """The file of the innermost module that has one, and the function's line if that is plain."""
        *modules, function = test.split("::")
        folder, file = Path(self._files[0]).parent, self._files[0]
        for module in modules:
            folder /= module
            file = next((name for name in (f"{folder}.rs", f"{folder}/mod.rs") if name in self._files), file)
        lines = [line for where, line in self._functions.get(function, ()) if where == file]
        if len(lines) == 1:
            return file, lines[0]
        return file, 0


def _in_the_workspace(name: str) -> str:
    """Cargo names files from the top of the workspace, which is here or further up."""
    here = Path.cwd()
    places = [folder / name for folder in (*reversed(here.parents), here) if (folder / name).exists()]
    inside = [place for place in places if place.is_relative_to(here)]
    return os.path.normpath(next(iter(inside or reversed(places)), here / name))
