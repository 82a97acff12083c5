"""A SWE-bench instance as its problem keeps it: the listed tests, and the official rule for them.

The lists hold what SWE-bench's parsers made of a runner's text, so a name is often no test's id.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.change.findings import Finding
from harness.change.wording import listed
from harness.checks.checkout import Observed
from harness.checks.results import CheckResult
from harness.checks.runners.base import TestResult
from harness.errors import HarnessError
from harness.system.text import count
from harness.system.textfile import MEGABYTE, read_text

INSTANCE_FILE = "instance.json"  # among the hidden checks
_UNITTEST = re.compile(r"(test\w*) \(([\w.]+?)(?:\.\1)?\)")  # Python 3.11 repeats the method
_PATH_AS_PARAMETER = re.compile(r"\[\.{0,2}/[^*\]]*/")


class Instance(Struct, frozen=True):
    id: str
    repository: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    runner: str  # the command that runs all of the project's tests, or those that are named after it
    modules_below: str = ""  # it takes the names of modules below this folder, in place of paths

    def command(self, files: Iterable[str]) -> str:
        """The one that runs these files of tests."""
        return f"{self.runner} {shlex.join(argument_for(file, self.modules_below) for file in files)}".strip()

    def command_around(self, files: Iterable[str], test_seconds: int) -> str:
        """One that runs at least these files, also on a commit that lacks some of them.

        Django's runner sets up every app that it may need, so it is told of their apps. SymPy's gets back
        its cache, without which some tests never end, and skips a test after `test_seconds`.
        """
        if self.modules_below:
            return self.command(sorted({"/".join(file.split("/")[:2]) for file in self.runnable(files)}))
        return self.runner.replace("bin/test -C", f"bin/test --timeout={test_seconds}")

    def runnable(self, files: Iterable[str]) -> list[str]:
        """Django's runner ends at once if it is told of tests that need a GIS database."""
        if not self.modules_below:
            return list(files)
        return [file for file in files if re.match(rf"{self.modules_below}/(?!gis_tests/)[^/]+/", file)]

    def judged(self, seen: Observed) -> CheckResult:
        """Only the listed tests count. So neither another test's failure nor the exit status does."""
        result = seen.result
        if result.stateful or result.status is None:  # it did not run, or not to its end
            return result
        names = Names(seen.report.tests.values())
        unmet = [name for name in self.fail_to_pass if not names.hold(name, may_skip=False)]
        broken = [name for name in self.pass_to_pass if not names.hold(name, may_skip=True)]
        result = replace(result, expect="the listed tests pass", failed_tests=(*unmet, *broken))
        if not result.failed_tests:
            return replace(result, verdict="PASS", reason="")
        reasons = []
        if unmet:
            reasons.append(f"{count(len(unmet), 'test')} of FAIL_TO_PASS did not pass: {listed(unmet)}")
        if broken:
            reasons.append(f"{count(len(broken), 'test')} of PASS_TO_PASS did not pass: {listed(broken)}")
        unreported = tuple(name for name in result.failed_tests if not names.tests(name))
        return replace(result, verdict="FAIL", reason="; ".join(reasons), unreported=unreported)

    def lists(self, tests: Iterable[TestResult]) -> set[str]:
        """The ids of those among the tests that either list names."""
        names = Names(tests)
        return {test.id for name in (*self.fail_to_pass, *self.pass_to_pass) for test in names.tests(name)}


class Beyond(Struct, frozen=True):
    """What `bench --beyond` found. Journals store this, so fields are only ever added."""

    scope: Literal["whole-suite", "related-files"]
    files: tuple[str, ...] = ()  # those that ran, of the latter
    related: int = 0  # how many there were to choose from
    tests: int = 0  # of the start, that gave a result on the patch
    broken_tests: tuple[str, ...] | None = None  # None if that could not be measured
    findings: tuple[Finding, ...] = ()
    unmeasured: tuple[str, ...] = ()
    fail_with_gold: tuple[str, ...] = ()  # old tests that fail with either patch, so the task outdates them

    def excuses(self, finding: Finding) -> bool:
        """Whether it is only about tests that the gold patch breaks too."""
        tests = {changed.test for changed in finding.changed_tests} or {finding.test or ""}
        return finding.kind != "new-failure" and tests <= set(self.fail_with_gold)


class Names:
    """The tests of a run, by each name that a list may have for them."""

    def __init__(self, tests: Iterable[TestResult]) -> None:
        self._tests = [test for test in tests if not test.group]
        self._by_name: dict[str, list[TestResult]] = {}
        for test in self._tests:
            for name in (test.name, *map(_plain, test.labels)):
                self._by_name[name] = [test]  # of two with the same name, the later one counts
        for test in self._tests:
            for name in dict.fromkeys(_forms_of(test.id)):
                self._by_name.setdefault(name, []).append(test)

    def tests(self, name: str) -> Sequence[TestResult]:
        name = name.replace("/testbed", ".")  # the checkout in SWE-bench's containers
        if found := self._by_name.get(_plain(name)):
            return found
        if name.count("[") > name.count("]"):  # it was cut short
            return [test for test in self._tests if test.id.startswith(name)]
        # Whatever was printed before a test may stand on the same line.
        end = _plain(name.rpartition(" ... ")[2])
        last = [f"{method} ({place})" for method, place in _UNITTEST.findall(end)][-1:]
        return self._by_name.get(end) or self._by_name.get("".join(last), ())

    def hold(self, name: str, *, may_skip: bool) -> bool:
        tests = self.tests(name)
        return bool(tests) and all(_holds(test, may_skip) for test in tests)


def _holds(test: TestResult, may_skip: bool) -> bool:
    if test.status == "skipped":
        return may_skip or test.expected_failure
    return test.status == "passed"


def _plain(name: str) -> str:
    return _UNITTEST.sub(r"\1 (\2)", name.strip())


def _forms_of(name: str) -> Iterator[str]:
    """A pytest id whole, up to its first space, and with only the last part of a path."""
    yield name
    for word in name.split()[:1]:
        yield word
        yield _PATH_AS_PARAMETER.sub("[/", word)


def argument_for(file: str, modules_below: str) -> str:
    """How a runner is told of a file of tests."""
    if not modules_below:
        return file
    return file.removeprefix(f"{modules_below}/").removesuffix(".py").replace("/", ".")


def read_instance(file: Path, shown: str) -> Instance | None:
    if not file.exists():
        return None
    try:
        return msgspec.json.decode(read_text(file, shown, 50 * MEGABYTE), type=Instance)
    except msgspec.DecodeError as error:
        raise HarnessError(f"{shown}: {error}") from None
