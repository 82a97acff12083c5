"""Some checks on the trees of a change. Each run is made once, when a question first needs it."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from harness.change.change import Change
from harness.checks.calls import Calls, calls_of
from harness.checks.checkout import NO_TEST_RAN, Observed, Told
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.results import TestStatus
from harness.checks.runner import GO_ON, Runner
from harness.checks.runners.base import Asked, TestResult
from harness.environment.errors import PreparationError
from harness.errors import HarnessError
from harness.system.git.edits import Edits
from harness.system.git.sources import Source
from harness.system.threads import Stop

Value = TypeVar("Value")
Tests = Mapping[int, Sequence[TestResult]]  # by the place of their check
Selection = tuple[str, ...] | None  # test files; None stands for all

WHOLE = ""  # the id of a check itself: of all that it does besides the tests that a runner names


class Runners(NamedTuple):
    """Each side is prepared by its own `install` and `setup`."""

    work: Runner
    base: Runner


class Side(NamedTuple):
    """A tree on which checks can run."""

    runner: Runner
    source: Source
    edits: Edits = {}  # noqa: RUF012


class Comparison:
    """`gates` is the run of a plan's checks on the work. Those must pass whatever they did on the base."""

    def __init__(
        self,
        change: Change,
        runners: Runners,
        checks: Sequence[Check],
        stop: Stop,
        *,
        gates: Sequence[Observed] | None = None,
        only: Selection = None,
        left_out: Collection[str] = (),
        told: Told = lambda result: None,
        reuse: bool = False,
    ) -> None:
        self.change, self.checks, self.stop, self.only = change, checks, stop, only
        self.gates, self._runners, self._told = gates, runners, told
        self.work_side = Side(runners.work, change.work)
        self.left_out = left_out  # the files with tests that `only` leaves out
        self.warnings: list[str] = []
        self._reuse = reuse
        self._asked = GO_ON if gates is not None else Asked(go_on=True, only=only, uses=True)
        self._locks: dict[object, threading.Lock] = {}
        self._values: dict[object, Future[Any]] = {}

    def once(self, name: object, make: Callable[[], Value]) -> Value:
        """Threads that ask for the same thing wait for the first, and get its value or its error."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._values:
                future: Future[Value] = Future()
                self._values[name] = future
                try:
                    future.set_result(make())
                except BaseException as error:
                    future.set_exception(error)
        value: Value = self._values[name].result()
        return value

    @property
    def work(self) -> Sequence[Observed]:
        """With every test, also after one has failed. It raises if the work cannot be prepared."""
        return self.once("work", self._run_gates_on if self.gates else self._run_work)

    @property
    def is_prepared(self) -> bool:
        """Whether the checks got to run on the work."""
        return _ran(self.gates or self.work)

    @property
    def base(self) -> Sequence[Observed] | None:
        """None if there is no base, or it cannot be prepared."""
        return self.once("base", self._run_base)[1]

    @property
    def base_side(self) -> Side:
        return self.once("base", self._run_base)[0]

    @property
    def calls(self) -> list[Calls]:
        """What each check called on the base."""
        return self.once("calls", lambda: self._calls_on(self.change.base))

    @property
    def calls_now(self) -> list[Calls]:
        return self.once("calls now", lambda: self._calls_on(self.change.work))

    @property
    def test_checks(self) -> list[int]:
        """The places of the checks that run tests, on either side."""
        return self.once("test checks", lambda: [i for i in range(len(self.checks)) if self._runs_tests(i)])

    def run(
        self, side: Side, wanted: Collection[int], asked: Asked = GO_ON, *, keep: bool = False
    ) -> dict[int, Observed]:
        """Earlier checks run too, as they may build what these need, unless they run tests themselves."""
        if not wanted:
            return {}
        wanted = set(wanted)
        unwanted = set(self.test_checks) - wanted
        needed = [index for index in range(max(wanted) + 1) if index not in unwanted]
        checks = [self.checks[index] for index in needed]
        if asked.only is None:
            asked = replace(asked, only=self.only)
        with side.source.edited(side.edits) as source:
            if keep:
                seen = side.runner.kept(source, checks, self.stop, asked, attempt=1)
            else:
                seen = side.runner.run(source, checks, self.stop, asked).seen
        return {index: each for index, each in zip(needed, seen, strict=True) if index in wanted}

    def unsteady(
        self, side: Side, tests: Tests, *, keep: bool = False, alone: bool = True, tests_only: bool = False
    ) -> set[tuple[int, str]]:
        """Run these tests again, and give those that now do the opposite: each with its check and its id.

        Their files run `alone` first. That may change what a test does, so the whole suite has the last word.
        """
        tests = {index: some for index, some in tests.items() if some}
        files = {test.file for some in tests.values() for test in some}
        can_select = alone and all(file in side.source.tree for file in files)
        asked = Asked(go_on=True, tests_only=tests_only)
        if can_select:
            asked = replace(asked, only=tuple(sorted(files)))
        seen = self.run(side, tests, asked, keep=keep)
        found = {(index, name) for index, each in seen.items() for name in _turned(tests[index], each)}
        if found and can_select and any(each.report.selected for each in seen.values()):
            return self.unsteady(side, tests, keep=keep, alone=False, tests_only=tests_only)
        return found

    def _run_work(self) -> Sequence[Observed]:
        runner, source = self._runners.work, self.change.work
        if self._reuse and _ran(kept := runner.kept(source, self.checks, self.stop, self._asked)):
            return kept
        run = runner.run(source, self.checks, self.stop, self._asked, told=self._told)
        if not _ran(run.seen):
            runner.environment.prepare(source, self.stop)  # a second try, which raises with the cause
            run = runner.run(source, self.checks, self.stop, self._asked)
        if not _ran(run.seen):
            raise HarnessError(run.seen[-1].result.reason)
        self.warnings += run.warnings
        runner.keep(source, self.checks, run.seen, self._asked)
        return run.seen

    def _run_gates_on(self) -> Sequence[Observed]:
        """A gate's check runs as it is written, so a failure may have kept other tests from running."""
        assert self.gates
        stopped = [index for index in self.test_checks if self._may_have_stopped(index)]
        again = self.run(self.work_side, stopped)
        return [again.get(index, seen) for index, seen in enumerate(self.gates)]

    def _may_have_stopped(self, index: int) -> bool:
        assert self.gates
        report = self.gates[index].report
        if not (report.failed and self.base):
            return False
        return not report.tests.keys() >= self.base[index].report.tests.keys()

    def _run_base(self) -> tuple[Side, Sequence[Observed] | None]:
        from harness.change.put_back import blanks

        if not self.change.base:
            return self.work_side, None
        edits = blanks(self.change, self.calls)
        own, borrowed = self._runners.base, self._runners.work
        with self.change.base.edited(edits) as source:
            for runner in [own] if own is borrowed else [own, borrowed]:
                try:
                    seen = runner.kept(source, self.checks, self.stop, self._asked)
                except PreparationError as error:  # its toolchain cannot be had
                    reason = error.reason
                    continue
                if _ran(seen):
                    return Side(runner, self.change.base, edits), seen
                reason = seen[-1].result.reason
        self.warnings.append(f"the base could not be prepared, so it excuses no failure: {reason}")
        return self.work_side, None

    def _calls_on(self, source: Source | None) -> list[Calls]:
        files = ProjectFiles(source)
        commands = {check.command for check in self.checks}
        known = {command: calls_of(command, files) for command in commands}
        return [known[check.command] for check in self.checks]

    def _runs_tests(self, index: int) -> bool:
        if self.checks[index].stateful:
            return False
        if self.calls[index].tests or self.calls_now[index].tests:
            return True
        if self.gates:
            return bool(self.gates[index].report.counts)
        return self.calls_now[index].doubtful and bool(self.work[index].report.counts)


def results_of(seen: Observed) -> dict[str, TestResult]:
    """A result for each test, and one for the check itself."""
    result = seen.result
    output = "\n".join(text for text in (result.reason, result.stdout, result.stderr) if text)
    return seen.report.tests | {WHOLE: TestResult("", "", _own_status(seen), message=output)}


def _own_status(seen: Observed) -> TestStatus:
    result, report = seen
    if report.unfinished:
        return "failed"
    if result.verdict != "FAIL":
        return "passed"
    if result.reason == NO_TEST_RAN:
        return "skipped"
    if report.failed and result.status == 0:  # a runner that goes on leaves the status to the rest
        return "passed"
    return "failed"


def _turned(tests: Sequence[TestResult], seen: Observed) -> list[str]:
    """The ids of those that passed and now fail, or the reverse."""
    if not seen.result.ran:
        return []
    results = results_of(seen)
    reported = {test.file for test in results.values()}
    found = []
    for test in tests:
        again = results.get(test.id)
        if again:
            has_turned = {test.status, again.status} == {"passed", "failed"}
        else:  # a file that loads has no result of its own
            has_turned = test.group and test.status == "failed" and test.file in reported
        if has_turned:
            found.append(test.id)
    return found


def _ran(seen: Sequence[Observed]) -> bool:
    return all(each.result.ran for each in seen)
