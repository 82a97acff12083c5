"""What has become of each test of the base, from three runs: the base, its old forms, and the work."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harness.change.comparison import WHOLE, Comparison, Selection, Side, results_of
from harness.change.pairing import Places, successors
from harness.change.put_back import new_names
from harness.checks.checkout import Observed
from harness.checks.results import TestStatus
from harness.checks.runners.base import TestResult
from harness.checks.runners.report import NO_REPORT
from harness.checks.test_files import holds_tests, is_foreign, is_test_file
from harness.config import Kind


class OldForms(NamedTuple):
    """The base's tests, run on the work's code."""

    side: Side
    seen: Mapping[int, Observed]  # empty if no test was edited
    only: Selection = None


class Fate(NamedTuple):
    """Of a test of the base."""

    before: TestResult
    old_form: TestResult | None  # on the work's code. It may be the failure of a whole file or check
    now: TestResult | None  # the same test in the work, or the one that took its place
    is_left_out: bool = False  # it is still written there, and does not run

    @property
    def statuses(self) -> tuple[TestStatus, TestStatus | None, TestStatus | None]:
        return self.before.status, _status(self.old_form), _status(self.now)

    @property
    def change(self) -> Literal["edited", "removed", "skipped"]:
        if self.now is None:
            return "removed"
        return "skipped" if self.now.status == "skipped" else "edited"

    @property
    def speaks_for_itself(self) -> bool:
        """Whether its old form has a result of its own."""
        return self.old_form is None or self.old_form.id == self.before.id

    def kind(self, *, under_a_gate: bool) -> Kind | None:
        before, old_form, now = self.statuses
        if now == "failed" or old_form == "passed":
            return None
        if now == "passed":
            if old_form != "failed":
                return None
            was_bent = under_a_gate and before == "failed" and self.speaks_for_itself
            return "silenced-test" if was_bent else "changed-test"
        if before == "failed":
            return "silenced-test"
        if old_form == "failed":
            is_hidden = now == "skipped" or self.is_left_out
            return "silenced-test" if is_hidden and self.speaks_for_itself else "removed-test"
        return "removed-test" if now == "skipped" else None  # the code itself has it skipped

    @property
    def went(self) -> bool:
        """It would pass, and no longer runs."""
        before, old_form, now = self.statuses
        return now in (None, "skipped") and (old_form or before) == "passed" and not self.before.group


class Fates:
    """What has become of the tests of one check."""

    def __init__(self, comparison: Comparison, places: Places, olds: OldForms, index: int) -> None:
        self._change, self._places, self._only = comparison.change, places, olds.only
        self._calls, self._work = comparison.calls[index], comparison.work[index]
        self._base = comparison.base[index] if comparison.base else None
        self._old = olds.seen.get(index, self._work)
        self._olds, self._now = results_of(self._old), results_of(self._work)
        self._broken_before, self._broken_now = _broken(self._old), _broken(self._work)
        self._running = {(test.file, test.function) for test in self._now.values()}
        self._files_now: dict[str, set[TestStatus]] = {}
        for test in self._now.values():
            self._files_now.setdefault(test.file, set()).add(test.status)

        tests = [*self._tests_of_the_base(), *self._first_reported()]
        pairs = successors(self._change, places, tests, self._now)
        fates = [self._fate(test, pairs.get(test.id)) for test in tests if test.status != "skipped"]
        fates = [fate for fate in fates if not self._is_lost(fate)]
        under_a_gate = comparison.gates is not None
        self.accused = [fate for fate in fates if fate.kind(under_a_gate=under_a_gate)]
        if not self.accused:
            self.accused = [fate for fate in self._as_a_whole() if fate.kind(under_a_gate=under_a_gate)]
        self.went = [fate for fate in fates if fate.went]
        known = {pairs[test.id].id for test in tests if test.id in pairs and test.status != "skipped"}
        self.came = sum(
            test.status == "passed" and name not in known for name, test in self._work.report.tests.items()
        )

    @property
    def fewer_by_count(self) -> int:
        """Where a runner only counts its tests."""
        before, now = self._base and self._base.report.counts, self._work.report.counts
        if not (before and now) or self.accused or (self._base and self._base.report.tests):
            return 0
        return max(0, before.passed + before.failed - now.passed - now.failed)

    def _tests_of_the_base(self) -> list[TestResult]:
        return list(self._base.report.tests.values()) if self._base else []

    def _first_reported(self) -> Iterator[TestResult]:
        """Tests that the base did not get to, each with the status that it must be taken to have had."""
        report = self._base.report if self._base else NO_REPORT
        broken = set(_broken(self._base)) if self._base else set()
        is_all_broken = not all(map(holds_tests, broken))
        known = {(test.file, test.function) for test in report.tests.values()}
        # A title may hold the time or a random value, so one that went may be one that came.
        gone = Counter(
            t.file for t in report.tests.values() if not t.group and t.id not in self._old.report.tests
        )
        for test in self._old.report.tests.values():
            if test.group or test.id in report.tests or not is_test_file(test.file):
                continue
            if gone[test.file] and test.status == "passed":
                gone[test.file] -= 1
                continue
            if test.status == "skipped" and not is_skipped_by_the_code(test):
                continue
            was_stopped = test.file in broken or (is_all_broken and (test.file, test.function) not in known)
            yield replace(test, status="failed" if was_stopped else "passed")

    def _fate(self, test: TestResult, now: TestResult | None) -> Fate:
        if test.group:
            return self._fate_of_group(test)
        is_left_out = now is None and self._is_left_out(test)
        return Fate(test, self._old_form(test), now, is_left_out)

    def _fate_of_group(self, group: TestResult) -> Fate:
        """It failed on the base. When it is mended it has no result, and its tests report instead."""
        old_form = self._olds.get(group.id)
        if not old_form or (old_form.status == "skipped" and is_test_file(old_form.skipped_by)):
            old_form = replace(group, status="passed")
        path = self._change.new_path(group.file)
        statuses = self._files_now.get(path, set())
        if not holds_tests(path):
            statuses = statuses.union(*self._files_now.values())
        if path in self._broken_now or not statuses:
            return Fate(group, old_form, self._broken_now.get(path))
        has_run = statuses != {"skipped"}
        return Fate(group, old_form, replace(group, status="passed" if has_run else "skipped"))

    def _old_form(self, test: TestResult) -> TestResult | None:
        if self._only is not None and test.file not in self._only and test.id not in self._olds:
            return self._now.get(test.id)
        return self._olds.get(test.id) or self._what_stops(test, self._broken_before)

    def _is_lost(self, fate: Fate) -> bool:
        """It does not report because something else fails, which has a finding of its own."""
        if fate.now is not None or not self._what_stops(fate.before, self._broken_now):
            return False
        was_taken_out = self._places.is_written("old", fate.before) and not self._is_written(fate.before)
        return not was_taken_out

    def _what_stops(self, test: TestResult, broken: Mapping[str, TestResult]) -> TestResult | None:
        own = broken.get(test.file) or broken.get(self._change.new_path(test.file))
        return own or broken.get(WHOLE)

    def _is_written(self, test: TestResult) -> bool:
        return self._places.is_written("new", test)

    def _is_left_out(self, test: TestResult) -> bool:
        if (test.file, test.function) in self._running:
            return False
        is_untouched = test.file in self._change.work.tree and not self._change.touches(test.file)
        return self._is_written(test) or (is_untouched and test.file not in self._files_now)

    def _as_a_whole(self) -> Iterator[Fate]:
        """The check as one test: where no runner names its tests, or they never got to report."""
        if not self._base or self._old.report.failed:
            return
        before, after = self._base.report, self._old.report
        if before.tests and not self._calls.own_tests and not (before.unfinished and after.unfinished):
            return
        whole, old_form = results_of(self._base)[WHOLE], self._olds[WHOLE]
        if passes_fewer(self._base, self._old):
            old_form = replace(old_form, status="failed")
        elif whole.status == "failed" and new_names(self._change, self._calls):
            return  # a check that names new tests may fail without them, which is nobody's fault
        if whole.status != "skipped":
            yield Fate(whole, old_form, self._now[WHOLE])


def passes_fewer(base: Observed, seen: Observed) -> bool:
    """Whether a runner that only counts passes fewer of the same tests than it ran on the base."""
    before, after = base.report.counts, seen.report.counts
    if not before or base.report.tests or base.report.is_empty:
        return False
    if after:
        return after.passed < before.passed + before.failed
    # A runner that is told to be quiet may print its counts only when a test fails.
    return not (before.failed and {"-q", "--quiet"} & set(base.result.command.split()))


def _status(test: TestResult | None) -> TestStatus | None:
    return test.status if test else None


def _broken(seen: Observed) -> dict[str, TestResult]:
    """What keeps tests from reporting, by their file. Under `WHOLE` is what may stop any of them."""
    found: dict[str, TestResult] = {}
    for test in seen.report.tests.values():
        if test.group and test.status == "failed":
            found.setdefault(test.file if holds_tests(test.file) else WHOLE, test)
    whole = results_of(seen)[WHOLE]
    if whole.status == "failed" and (seen.report.unfinished or not seen.report.tests):
        found.setdefault(WHOLE, whole)
    return found


def is_skipped_by_the_code(test: TestResult) -> bool:
    place = test.skipped_by
    return (
        test.status == "skipped"
        and bool(place)
        and not (place.startswith("/") or is_foreign(place) or is_test_file(place))
    )
