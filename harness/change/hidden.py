"""Hidden checks run with the problem's test files, and each of their tests must report."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from msgspec.structs import replace

from harness.change.compare import compare
from harness.change.messages import hidden_reason
from harness.change.put_back import is_freed, old_test_files
from harness.change.whole import whole_check
from harness.checks.calls import Calls, calls_of
from harness.checks.checkout import Observed
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.results import CheckResult
from harness.checks.runner import Runner
from harness.checks.test_files import folders, holds_tests
from harness.system.git.edits import File
from harness.system.git.sources import Source
from harness.system.threads import Stop


@dataclass(frozen=True)
class HiddenTests:
    runs: Runner  # with the hidden files as their overlay
    start: Source
    checks: Sequence[Check]
    open_reference: Callable[[], AbstractContextManager[Source | None]]
    deleted: Sequence[str] = ()  # files that the hidden tests take away
    may_change: Sequence[str] = ()

    def code_of(self, work: Source) -> AbstractContextManager[Source]:
        """The work without test files of its own."""
        calls = Calls()
        for check in self.checks:
            calls.add(calls_of(check.command, self._files))
        edits = old_test_files(self.start, work, calls)
        # A folder of hidden tests that the start lacks may have to be a package.
        packages = folders(self._files.paths) - folders(self.start.tree)
        edits |= {path: File(b"") for folder in packages if (path := f"{folder}/__init__.py") in edits}
        # Tests that the plan lets the Builder change may be out of date. The hidden files bring their own.
        freed = filter(holds_tests, self.start.tree) if self.may_change and self.runs.overlay else ()
        said = " ".join(calls.words)
        outdated = [
            path for path in freed if is_freed(path, self.may_change) and PurePath(path).stem not in said
        ]
        gone = [path for path in (*outdated, *self.deleted) if path in work.tree or path in edits]
        return work.edited(edits | dict.fromkeys(gone))

    def review(
        self, work: Source, checks: Sequence[Check], seen: Sequence[Observed], stop: Stop
    ) -> list[CheckResult]:
        """Fails a check that leaves out a test which runs on the reference, or else on the start."""
        results = [each.result for each in seen]
        wanted = [index for index, each in enumerate(seen) if each.has_passed and self._has_runner(each)]
        if not wanted:
            return results
        with self.open_reference() as reference, self.code_of(reference or self.start) as known:
            if known.tree == work.tree:
                return results
            expected = self.runs.kept(known, checks, stop)
        for index in wanted:
            before, now = expected[index], seen[index]
            findings = compare(before.report, now.report, now.report, old_failed=False)
            if missing := [finding for finding in findings if not finding.in_source]:
                results[index] = replace(now.result, verdict="FAIL", reason=hidden_reason(missing))
            elif whole_check(before, now):
                results[index] = replace(now.result, verdict="FAIL", reason="some hidden tests did not run")
        return results

    def _has_runner(self, seen: Observed) -> bool:
        """Or should have: a recipe that the start lacks is the agent's own."""
        calls = calls_of(seen.result.command, self._files)
        return bool(seen.report.counts or calls.runners or calls.lacks_recipe)

    @cached_property
    def _files(self) -> ProjectFiles:
        return ProjectFiles(self.start, self.runs.overlay)
