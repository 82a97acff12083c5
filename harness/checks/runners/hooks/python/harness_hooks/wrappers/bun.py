"""Reads what `bun test` prints. It names every test when no terminal is attached."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..session import Session
from .processes import give_up, leave, overhear, pass_on

_FILE = re.compile(r"(?:::group::)?(\S.*\.[cm]?[jt]sx?):")
_RESULT = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?")
_RECAP = re.compile(r"^\d+ tests? (?:failed|skipped|todo):$", re.MULTILINE)
_ERROR = re.compile(r"^(?:error|\w*Error): (?s:.*?)(?=^\s+at |^-{20}|\Z)", re.MULTILINE)
_STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped", "todo": "skipped"}


class _Result(NamedTuple):
    file: str
    name: str  # empty for an error outside any test
    status: str
    printed: str


def main(role: str, *args: str) -> None:
    if args[0] != "test" or {"-h", "--help", "--watch"}.intersection(args):
        pass_on("bun", args)
    session = Session("bun")
    if session.go_on:
        args = _without_bail(args)
    status, output = overhear(["bun", *args])
    results = list(_results(_RECAP.split(output)[0]))
    summary = {word: int(n) for n, word in re.findall(r"^ +(\d+) (pass|fail)$", output, re.MULTILINE)}
    seen = Counter(result.status for result in results)
    if seen["passed"] < summary.get("pass", 0) or (summary.get("fail") and not seen["failed"]):
        give_up(session, status, output)
    for file, name, outcome, printed in results:
        errors = _ERROR.findall(printed)[-1:]
        session.result(file, name, outcome, group=not name, errors=errors)
    found_no_file = re.search(r"did not match any test files|No tests found|0 test files matching", output)
    finished = bool(summary or found_no_file or "Bailed out" in output)
    session.end(finished)
    leave(status, session.excused and finished)


def _without_bail(args: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(arg for arg in args if not re.fullmatch(r"--bail(=\d+)?", arg))


def _results(output: str) -> Iterator[_Result]:
    file = ""
    printed: list[str] = []
    rules_to_come = 0  # an error outside any test stands between two of them
    for line in output.splitlines():
        header, result = _FILE.fullmatch(line), _RESULT.fullmatch(line)
        printed.append(line)
        if header and Path(header[1]).is_file():
            file, printed = str(Path(header[1]).resolve()), []
        elif result:
            yield _Result(file, result[2], _STATUSES[result[1]], "\n".join(printed[:-1]))
            printed = []
        elif line == "# Unhandled error between tests":
            rules_to_come = 2
        elif rules_to_come and line.startswith("-" * 20):
            rules_to_come -= 1
            if not rules_to_come:
                yield _Result(file, "", "failed", "\n".join(printed))
                printed = []
