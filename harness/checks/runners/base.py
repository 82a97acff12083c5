"""What the harness must know of a test runner, and what it learns from one."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from harness.checks.results import TestStatus


class TestResult(Struct, frozen=True, omit_defaults=True):
    file: str  # from the top of the checkout; empty where the runner does not say
    name: str
    status: TestStatus
    group: bool = False  # no test, but a file, a suite or a fixture that failed or was skipped as a whole
    skipped_by: str = ""  # the file that asked for the skip, where that is known
    function: str = ""  # what the cases of a parametrised test have in common
    line: int = 0  # of its definition, where the runner says
    message: str = ""  # why it failed, in a few lines
    missing_name: bool = False  # it failed only because a module, a name or a method does not exist
    expected_failure: bool = False  # it counts as skipped because it failed, as it is marked to
    labels: tuple[str, ...] = ()  # what its runner prints for it, where that is not its id

    @property
    def id(self) -> str:
        return "::".join(part for part in (self.file, self.name) if part)


class Asked(Struct, frozen=True):
    """What a run wants of the test runners, besides a result for each test."""

    go_on: bool = False  # go past failures and files that do not load, and then exit with 0
    only: tuple[str, ...] | None = None  # leave out other test files, where the runner can
    functions: dict[str, tuple[str, ...]] = {}  # in these files, leave out all other tests, likewise
    lines: tuple[str, ...] = ()  # source files to measure, at the cost of the project's own coverage
    tests_only: bool = False  # linters and type checkers that the check calls end at once, with 0
    uses: bool = False  # note which files each test file used


class TestRunner(Protocol):
    """Its hook, in hooks/, runs inside the check and writes the results down."""

    name: str
    shims: Sequence[str] = ()  # programs to stand in for on PATH
    wrapped: bool = False  # its hook is a program around the runner, and not code inside it
    isolates_files: bool = False  # a test file cannot touch the process or the modules of another
    suffixes: tuple[str, ...] = ()  # of the files that hold its tests
    settings: Sequence[str] = ()  # patterns for the names of files that are wholly its own
    sections: Mapping[str, Sequence[str]] = {}  # its keys in files that it shares, by file name
    shadows: Sequence[str] = ()  # patterns for new files that would be loaded in its place
    no_run: str = "(?!)"  # a regular expression for the options that ask it to run no test

    def starts(self, program: str, args: Sequence[str]) -> bool:
        """Whether this command starts the runner."""
        return program == self.name

    def results(self, reported: list[TestResult], output: str) -> list[TestResult]:
        """A result for each test, from those that the hook reported and what the check printed."""
        return reported

    def function(self, name: str) -> str:
        """The name without its parameters. In a title, those are the numbers and the quoted words."""
        return re.sub(r"""-?\d+(\.\d+)?|"[^"]*"|'[^']*'""", "#", name)
