"""What SWE-bench's lists cannot show of a patch: the other tests that it breaks, and `check`'s findings."""

from collections.abc import Collection
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from harness.change.change import Change
from harness.change.findings import Finding
from harness.change.put_back import old_tests
from harness.change.questions import examine
from harness.change.related import related_tests
from harness.change.rules import Rules, Terms
from harness.checks.calls import calls_of
from harness.checks.kept import recall, remember
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.runner import Runner
from harness.checks.runners.base import Asked
from harness.checks.runners.report import TestReport
from harness.checks.test_files import holds_tests
from harness.environment import store
from harness.environment.environment import Environment
from harness.problems.freeze import files_of
from harness.problems.instance import Beyond, Instance
from harness.problems.model import Problem, ProblemFiles
from harness.system.digests import digest_of
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.packed import unpack
from harness.system.threads import Stop

QUICK_SECONDS = 120  # a suite that takes less runs whole
MOST_FILES = 20  # of a slower one
MOST_SECONDS = 300  # for those files, as some old suites have a test that never ends
TEST_SECONDS = 10  # for one test, where the runner can skip it after that
PATIENT_SECONDS = 60  # the same for `check`, to which a skip on one side only would be a finding
TRIES = 5  # with the patch, and with the gold patch, before a test counts as broken
_Files = tuple[str, ...] | None  # None stands for the whole suite


def look_beyond(
    problem: Problem, files: ProblemFiles, work: Source, environment: Environment, stop: Stop
) -> Beyond:
    """`work` is a commit on top of the project's own, without the plans."""
    assert problem.instance
    start = Source(Git(files.start), Source(Git(files.start), problem.commit).head)
    runner = Runner(environment, always_hooks=True)
    return _Look(problem.instance, files, Change(start, work), runner, stop).beyond()


class _Look:
    def __init__(
        self, instance: Instance, files: ProblemFiles, change: Change, runner: Runner, stop: Stop
    ) -> None:
        assert change.base
        self._instance, self._change, self._start = instance, change, change.base
        self._runner, self._stop = runner, stop
        self._hidden = files.hidden().keys()
        self._fix = {p: file for p, file in unpack(files.reference_pack).items() if p not in self._hidden}
        self._old_tests = old_tests(change, calls_of(instance.runner, ProjectFiles(self._start)))
        self._changes_helpers = not all(map(holds_tests, self._old_tests))  # these bear on any test

    def beyond(self) -> Beyond:
        found, only = self._scope()
        if only == ():
            return replace(found, unmeasured=("other tests, as none names the changed code",))
        # Laid on the start, patches with the same code are the same commit, and so share a run.
        with self._start.edited(files_of(self._change.work, self._change.paths) | self._old_tests) as code:
            now = self._kept(code, only)
            if _tells_nothing(now) and _tells_nothing(before := self._kept(self._start, only)):
                only = only and _got_through(before)
                if not only:
                    return replace(found, unmeasured=("other tests, as they do not run on the start either",))
                found, now = replace(found, files=only), self._kept(code, only)
            lost = self._lost(now, only)
            found = replace(found, tests=len(now.tests), broken_tests=())
            if lost:
                right = self._with_gold(_files_of(lost))
                shared = tuple(sorted(set(now.failed).intersection(right.failed)))
                listed = self._instance.lists(right.tests.values())
                suspects = set(_passing(right)).intersection(lost) - listed
                broken = self._confirmed(code, suspects)
                flaky = suspects - broken
                lost = [name for name in lost if name not in flaky]
                found = replace(found, broken_tests=tuple(sorted(broken)), fail_with_gold=shared)
        findings, unmeasured = self._examined(lost, only)
        return replace(found, findings=findings, unmeasured=unmeasured)

    def _scope(self) -> tuple[Beyond, _Files]:
        if self._is_quick():
            return Beyond("whole-suite"), None
        related = self._instance.runnable(related_tests(self._change, self._hidden))
        files = tuple(sorted(related[:MOST_FILES]))
        return Beyond("related-files", files, len(related)), files

    def _is_quick(self) -> bool:
        """A project's suite is timed once, as each try may take the whole two minutes."""
        key = digest_of("quick suite", self._instance.repository, self._instance.runner)
        with ExitStack() as turn:
            with suppress(OSError):  # without a cache, nothing is kept
                turn.enter_context(
                    store.RUNS.turn_to_build(key, self._stop, self._runner.environment.waiting)
                )
            is_quick = recall(key, bool)
            if is_quick is None:
                self._runner.environment.prepare(self._start, self._stop)
                check = replace(self._check(None, TEST_SECONDS), timeout=QUICK_SECONDS)
                (seen,) = self._runner.run(self._start, [check], self._stop, Asked(go_on=True)).seen
                is_quick = seen.result.status is not None and not _tells_nothing(seen.report)
                remember(key, is_quick)
        return is_quick

    def _lost(self, now: TestReport, only: _Files) -> list[str]:
        """The tests that pass on the start and do not now. Only files with a failure need to run there."""
        suspects = {now.tests[name].file for name in now.failed}
        if all(map(holds_tests, suspects)) and not _tells_nothing(now):
            only = tuple(sorted(suspects))
        if only == ():
            return []
        return [name for name in _passing(self._kept(self._start, only)) if _is_lost(name, now)]

    def _with_gold(self, only: _Files, attempt: int = 0) -> TestReport:
        with self._start.edited(self._fix) as gold:
            return self._kept(gold, only, attempt)

    def _confirmed(self, code: Source, suspects: set[str]) -> set[str]:
        """Those that fail every time with this patch, and pass every time with the gold patch.

        Two tries are too few: old SymPy has many tests that fail on some runs only.
        """
        for attempt in range(1, TRIES):
            if suspects:
                again = self._kept(code, _files_of(suspects), attempt)
                suspects = {name for name in suspects if _is_lost(name, again)}
            if suspects:
                suspects = suspects.intersection(_passing(self._with_gold(_files_of(suspects), attempt)))
        return suspects

    def _examined(self, lost: Collection[str], only: _Files) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
        """`check` on the files in which there can be something to find. All others have just passed."""
        wanted = {*_files_of(lost), *filter(holds_tests, self._old_tests)}
        chosen: _Files = tuple(sorted(wanted))
        if self._changes_helpers:
            chosen = only and tuple(sorted(wanted.union(only)))
        terms = Terms(self._start, Rules(), [self._check(chosen, PATIENT_SECONDS)], only=chosen, proof=False)
        answers = examine(self._change.work, terms, self._runner, self._stop)
        findings = tuple(finding for finding in answers.findings if not self._is_flaky(finding, lost))
        return findings, (*answers.unmeasured, *answers.warnings)

    def _is_flaky(self, finding: Finding, lost: Collection[str]) -> bool:
        """A test that the patch left as it was, and that has been seen to pass with its code."""
        if finding.kind != "regression" or not finding.test or finding.test in lost:
            return False
        return not self._changes_helpers and _file_of(finding.test) not in self._old_tests

    def _check(self, only: _Files, test_seconds: int) -> Check:
        return Check(self._instance.command_around(only or (), test_seconds), 1)

    def _kept(self, source: Source, only: _Files, attempt: int = 0) -> TestReport:
        """The patches for one instance share these runs."""
        check = replace(self._check(only, TEST_SECONDS), timeout=MOST_SECONDS)
        (seen,) = self._runner.kept(source, [check], self._stop, Asked(go_on=True, only=only), attempt)
        return seen.report


def _tells_nothing(report: TestReport) -> bool:
    return bool(report.unfinished) or not report.tests


def _got_through(unfinished: TestReport) -> tuple[str, ...]:
    """The files that a run had left behind when it was cut short."""
    begun = list(dict.fromkeys(test.file for test in unfinished.tests.values()))
    return tuple(sorted(begun[:-1]))


def _passing(report: TestReport) -> list[str]:
    return [name for name, test in report.tests.items() if test.status == "passed"]


def _is_lost(name: str, report: TestReport) -> bool:
    """It fails, or a failure keeps it from running."""
    if name in report.tests:
        return report.tests[name].status == "failed"
    groups = (report.tests[other].file for other in report.failed if report.tests[other].group)
    return _tells_nothing(report) or any(not holds_tests(file) or file == _file_of(name) for file in groups)


def _file_of(name: str) -> str:
    return name.partition("::")[0]


def _files_of(names: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(_file_of, names))))
