"""What fails on the work: is it the change's fault, did it fail already, or is it flaky?"""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.change.comparison import WHOLE, Comparison, Side, results_of
from harness.change.findings import Finding
from harness.change.pairing import Places, last_part, successors
from harness.checks.checkout import Observed
from harness.checks.runner import lacked_the_network, sounds_like_an_outage
from harness.checks.runners.base import TestResult
from harness.checks.test_files import holds_tests
from harness.config import Kind
from harness.environment.errors import PreparationError, missing_piece
from harness.system.text import count, one_line

_Key = tuple[int, str]  # a check's place, and a test's id
_SHOWN_LINES = 12  # at the end of a check's output
_WORDS: dict[Kind, str] = {
    "regression": "passed on the base, and fails now",
    "new-failure": "is new, and fails",
    "already-failing": "fails on the base too",
    "flaky": "both passed and failed on the same code",
}


class _Failure(NamedTuple):
    check: int  # its place
    now: TestResult
    before: TestResult | None  # what stands for it on the base
    lost: int = 0  # tests that passed on the base, and that it keeps from running

    @property
    def is_excused(self) -> bool:
        return self.before is not None and self.before.status == "failed"


def failures(comparison: Comparison, places: Places) -> list[Finding]:
    found = [
        failure
        for index, seen in enumerate(comparison.work)
        if seen.result.verdict == "FAIL" or seen.report.failed
        for failure in _Failures(comparison, places, index).all()
    ]
    kinds = _kinds(comparison, found)
    findings = []
    for index in sorted({failure.check for failure in found}):
        own = [(failure, kinds[index, failure.now.id]) for failure in found if failure.check == index]
        findings += _findings(comparison, places, own)
    return findings


def unprepared(comparison: Comparison, error: PreparationError) -> Finding:
    """The work's `install` or `setup` fails. That is raised again unless the same step works on the base."""
    if error.stage not in ("install", "setup") or error.not_found or sounds_like_an_outage(error.output):
        raise error
    side = comparison.base_side
    if not comparison.base:
        raise error
    if error.stage == "install":  # the base's was kept, and says nothing of the package server today
        dataclasses.replace(side.runner.environment, fresh=True).prepare(side.source, comparison.stop)
    message = f"`{error.stage}` works on the base, and fails now"
    return Finding("regression", message, output=f"{one_line(error.line)}\n{_end_of(error.output)}")


def idle_checks(comparison: Comparison) -> Iterator[Finding]:
    """Test checks that tell nothing of either side."""
    if comparison.only is not None:
        return
    for index, check in enumerate(comparison.checks):
        is_placeholder = comparison.calls_now[index].lacks_recipe and "test" in check.command.split()
        if index not in comparison.test_checks and not is_placeholder:
            continue
        has_tests = index in comparison.test_checks
        seen = comparison.work[index]
        if _tells_something(seen, has_tests):
            continue
        if comparison.base and _tells_something(comparison.base[index], has_tests):
            continue
        trouble = "does not get to the end of its tests" if seen.report.unfinished else "passes no test"
        message = f"`{one_line(check.command)}` {trouble}, with or without this change"
        output = results_of(seen)[WHOLE].message
        yield Finding("no-checks", message + _advice(output), check=check.command, output=_end_of(output))


def _tells_something(seen: Observed, has_tests: bool) -> bool:
    if seen.report.unfinished:
        return False
    if seen.report.counts:
        return seen.report.counts.passed > 0
    return has_tests and seen.result.verdict != "FAIL"


class _Failures:
    """Those of one check, each with what it did on the base."""

    def __init__(self, comparison: Comparison, places: Places, index: int) -> None:
        self._change, self._places, self._index = comparison.change, places, index
        self._work = comparison.work[index]
        self._base = comparison.base[index] if comparison.base else None
        self._before = results_of(self._base) if self._base else {}
        self._now = results_of(self._work)
        pairs = successors(self._change, places, self._before.values(), self._now)
        self._predecessors = {test.id: self._before[name] for name, test in pairs.items()}
        self._by_file: dict[str, list[TestResult]] = {}
        for test in self._before.values():
            self._by_file.setdefault(self._change.new_path(test.file), []).append(test)
        self._broken = [test for test in self._before.values() if test.group and test.status == "failed"]
        passed = (test for test in self._before.values() if test.status == "passed")
        self._vanished = {test.id: test for test in passed if test.id not in pairs}

    def all(self) -> list[_Failure]:
        failed = [test for test in self._now.values() if test.status == "failed"]
        return [
            self._of_group(test) if test.group or test.id == WHOLE else self._of_test(test) for test in failed
        ]

    def _of_test(self, test: TestResult) -> _Failure:
        before = self._predecessors.get(test.id)
        if not before and self._was_there(test):
            before = self._what_stopped(test.file)
        return _Failure(self._index, test, before)

    def _of_group(self, group: TestResult) -> _Failure:
        """A file, a suite or the check itself. It regressed if a test that it stops passed on the base."""
        lost = self._stopped_by(group)
        if lost:
            return _Failure(self._index, group, lost[0], len(lost))
        if group.id == WHOLE:
            return _Failure(self._index, group, self._whole_before())
        known = self._by_file.get(group.file, [])
        failed = [test for test in known if test.status == "failed"]
        if failed:
            return _Failure(self._index, group, self._predecessors.get(group.id, failed[0]))
        if known:
            return _Failure(self._index, group, known[0])
        return _Failure(
            self._index, group, self._what_stopped(group.file) if self._was_there(group) else None
        )

    def _whole_before(self) -> TestResult | None:
        if not self._base:
            return None
        before, was, now = self._before[WHOLE], self._base.report, self._work.report
        if was.failed and not (now.failed or now.unfinished):  # its failed tests hid whatever fails now
            return self._before[was.failed[0]]
        if was.counts and now.counts and not now.tests and now.counts.failed > was.counts.failed:
            return replace(before, status="passed")  # only the counts are known
        return before

    def _stopped_by(self, group: TestResult) -> list[TestResult]:
        """Of the tests that passed on the base."""
        if holds_tests(group.file):
            return [test for test in self._by_file.get(group.file, []) if test.id in self._vanished]
        if group.id == WHOLE:
            ended_early = self._work.report.unfinished or not self._work.report.tests
            if not ended_early or (self._base and self._base.report.unfinished):
                return []
        return list(self._vanished.values())

    def _was_there(self, test: TestResult) -> bool:
        if not self._change.touches(test.file):
            return True
        if test.group:
            return self._change.old_path(test.file) in self._change.base_tree
        return self._places.is_written("old", test)

    def _what_stopped(self, file: str) -> TestResult | None:
        """The failure on the base that kept this file's tests from reporting there, if there was one."""
        for test in self._broken:
            if self._change.new_path(test.file) == file or not holds_tests(test.file):
                return test
        if self._base and (self._base.report.unfinished or not self._base.report.tests):
            return self._before[WHOLE]
        return None


def _kinds(comparison: Comparison, found: Sequence[_Failure]) -> dict[_Key, Kind]:
    """A failure is repeated before it counts against the work, and before it excuses anything."""
    if not found:
        return {}
    excused = [failure for failure in found if failure.is_excused]
    doubted = _unsteady_on_the_base(comparison, excused, keep=True)
    suspects = [failure for failure in found if not failure.is_excused or failure in doubted]
    suspects = _failing_again(comparison, comparison.work_side, suspects)
    if doubted:  # such a test fails twice in a row too often
        suspects = _failing_again(comparison, comparison.work_side, suspects)
    # The base's pass may be an old one, from before an outage or the end of a month.
    passed = [failure for failure in suspects if failure.before and failure.before.status == "passed"]
    guilty = set(suspects) - _unsteady_on_the_base(comparison, passed, keep=False)
    kinds: dict[_Key, Kind] = {}
    for failure in found:
        kind: Kind = "flaky"
        if failure in guilty:
            kind = "new-failure" if _is_new(failure) else "regression"
        elif failure.is_excused and failure not in doubted:
            kind = "already-failing"
        kinds[failure.check, failure.now.id] = kind
    return kinds


def _is_new(failure: _Failure) -> bool:
    return failure.before is None or failure.before.status == "skipped"


def _failing_again(comparison: Comparison, side: Side, found: Sequence[_Failure]) -> list[_Failure]:
    tests: dict[int, list[TestResult]] = {}
    for failure in found:
        tests.setdefault(failure.check, []).append(failure.now)
    turned = comparison.unsteady(side, tests)
    return [failure for failure in found if (failure.check, failure.now.id) not in turned]


def _unsteady_on_the_base(comparison: Comparison, found: Sequence[_Failure], *, keep: bool) -> set[_Failure]:
    known = [(failure, failure.before) for failure in found if failure.before]
    tests: dict[int, list[TestResult]] = {}
    for failure, before in known:
        tests.setdefault(failure.check, []).append(before)
    turned = comparison.unsteady(comparison.base_side, tests, keep=keep)
    return {failure for failure, before in known if (failure.check, before.id) in turned}


def _findings(comparison: Comparison, places: Places, own: Sequence[tuple[_Failure, Kind]]) -> list[Finding]:
    """For one check. The cases of a test go together, and its tests speak for it where they can."""
    named = Counter(kind for failure, kind in own if failure.now.id != WHOLE)
    is_explained = bool(named["regression"] or named["new-failure"])
    together: dict[tuple[Kind, str, str], list[_Failure]] = {}
    for failure, kind in own:
        if failure.now.id == WHOLE and (is_explained or named[kind]):
            continue
        together.setdefault((kind, failure.now.file, failure.now.function), []).append(failure)
    return [_finding(comparison, places, key[0], cases) for key, cases in together.items()]


def _finding(comparison: Comparison, places: Places, kind: Kind, cases: Sequence[_Failure]) -> Finding:
    failure, test = cases[0], cases[0].now
    command = comparison.checks[failure.check].command
    message = f"{_subject(command, cases)} {_predicate(comparison, kind, failure)}"
    if failure.lost and kind == "regression":
        message += f", which keeps {count(failure.lost, 'test')} from running"
    seen = comparison.work[failure.check]
    output = test.message
    if not output and len(seen.report.failed) == 1:  # then all that the check printed is about this test
        output = f"{seen.result.stdout}\n{seen.result.stderr}"
    if kind == "new-failure" and _cannot_run_here(comparison, cases):
        kind = "test-not-run"
        message = (
            f"{_subject(command, cases)} is new, and needs the network, which only `network: true` gives"
        )
    if kind == "already-failing":
        if test.id == WHOLE:
            message += ", so new faults in it would go unseen"
        message += _advice(output)
    output = _end_of(output)
    if test.id == WHOLE:
        return Finding(kind, message, check=command, output=output)
    lines = places.lines("new", test)
    line = lines.start if lines else test.line or None
    return Finding(kind, message, test.file or None, line, test=test.id, check=command, output=output)


def _cannot_run_here(comparison: Comparison, cases: Sequence[_Failure]) -> bool:
    """That is the sandbox's doing, so such a test shows nothing either way."""
    if comparison.work_side.runner.environment.shares_network:
        return False
    return all(case.now.id != WHOLE and lacked_the_network(case.now.message) for case in cases)


def _subject(command: str, cases: Sequence[_Failure]) -> str:
    test = cases[0].now
    if test.id == WHOLE:
        return f"`{one_line(command)}`"
    name = one_line(last_part(test.name)) or "the file as a whole"
    return name if len(cases) == 1 else f"{name}, like {count(len(cases) - 1, 'more case')},"


def _predicate(comparison: Comparison, kind: Kind, failure: _Failure) -> str:
    if kind != "new-failure":
        return _WORDS[kind]
    if not comparison.base:
        return "fails"
    return "did not run on the base, and fails now" if failure.before else _WORDS[kind]


def _advice(output: str) -> str:
    """For a failure that the base has too, whose cause may be the environment."""
    piece = missing_piece(output)
    return f"; {piece}" if piece else ""


def _end_of(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    if len(lines) > _SHOWN_LINES:
        lines[1 : 2 - _SHOWN_LINES] = ["…"]
    return "\n".join(lines)
