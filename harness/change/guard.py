"""The old tests on the new code, for the checks of one phase."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from harness.change import messages
from harness.change.base import Base
from harness.change.compare import Finding, compare
from harness.change.put_back import is_freed, old_test_files
from harness.change.whole import whole_check
from harness.checks.calls import Calls, calls_of
from harness.checks.checkout import Observed
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.results import ChangedTest, CheckResult
from harness.checks.runner import GO_ON, Runner
from harness.checks.runners.known import RUNNERS
from harness.checks.test_files import folders, holds_tests, is_test_file
from harness.system.git.edits import Edits, File
from harness.system.git.sources import Source
from harness.system.threads import Stop


class Guard:
    def __init__(
        self, runs: Runner, base: Base, work: Source, checks: Sequence[Check], seen: Sequence[Observed]
    ) -> None:
        self._runs, self._base, self._work, self._checks, self._seen = runs, base, work, checks, seen
        self._may_change = tuple(base.may_change)
        files = ProjectFiles(base.source)
        passed = [i for i, each in enumerate(seen) if each.has_passed and not checks[i].stateful]
        calls = {index: calls_of(checks[index].command, files) for index in passed}
        # The checks to guard, by their place in the phase, with what they called at the start.
        self._calls = {
            index: found for index, found in calls.items() if found.tests or seen[index].report.counts
        }

    def results(self, stop: Stop) -> list[CheckResult]:
        """The phase's results, with what has become of the start's tests."""
        results = [seen.result for seen in self._seen]
        if not self._calls or "." in self._may_change or not (self._edits or self._code_may_hide_tests):
            return results
        with self._base.source.edited(self._blanks) as source:
            start = self._runs.kept(source, self._checks, stop)
        wanted = [index for index, calls in self._calls.items() if self._had_tests(start[index], calls)]
        for index, old in self._old_run(wanted, stop).items():
            findings = self._findings(start[index], old, self._seen[index], self._calls[index])
            results[index] = self._judged(results[index], list(findings))
        return results

    @cached_property
    def _edits(self) -> Edits:
        calls = Calls()
        for found in self._calls.values():
            calls.add(found)
        return old_test_files(self._base.source, self._work, calls, self._may_change)

    @property
    def _code_may_hide_tests(self) -> bool:
        """Though the test files are untouched. For a mere warning, the start is run only on a sign of it."""
        if self._base.warn_only:
            tests = (test for index in self._calls for test in self._seen[index].report.tests.values())
            return any(test.status == "skipped" or not is_test_file(test.file) for test in tests)
        return any(calls.runners or self._seen[index].report.counts for index, calls in self._calls.items())

    @cached_property
    def _blanks(self) -> Edits:
        """New test files that a check names are empty in both runs, so that its runner starts."""
        named = {path for calls in self._calls.values() for path in self._new_names(calls)}
        files = sorted(path for path in named if path in self._edits and not path.endswith(".go"))
        return {path: File(b"", self._work.tree[path].mode) for path in files}

    def _new_names(self, calls: Calls) -> set[str]:
        """The test files and folders that a check names and the start lacks: by path, or as a module."""
        words = {word.partition("::")[0].rpartition("=")[2].strip("<./") for word in calls.words}
        words -= {"", "test"}  # that is a command far more often than a folder
        words |= {part for word in words if "/" not in word for part in word.split(".") if "test_" in part}
        endings = tuple(f"/{word}{suffix}" for word in words for suffix in ("", ".py", ".rs", ".java"))
        new = [path for path, edit in self._edits.items() if not edit and is_test_file(path)]
        places = {*new, *(folders(new) - folders(self._base.source.tree))} if new else set()
        return {place for place in places if f"/{place}".endswith(endings)}

    def _had_tests(self, start: Observed, calls: Calls) -> bool:
        if start.report.tests or calls.own_tests:
            return True
        suffixes = tuple(suffix for name in start.report.runners for suffix in RUNNERS[name].suffixes)
        files = (path for path in self._base.source.tree if path.endswith(suffixes or ""))
        return not start.report.is_empty and any(is_test_file(path) or path.endswith(".rs") for path in files)

    def _old_run(self, wanted: Sequence[int], stop: Stop) -> dict[int, Observed]:
        if not (wanted and self._edits):
            return {index: self._seen[index] for index in wanted}
        # Earlier checks may build what these need, unless they are test runs themselves.
        needed = [i for i in range(max(wanted) + 1) if i in wanted or not self._seen[i].report.runners]
        checks = [self._checks[index] for index in needed]
        with self._work.edited(self._edits | self._blanks) as source:
            found = self._runs.run(source, checks, stop, GO_ON).seen
        return {index: seen for index, seen in zip(needed, found, strict=True) if index in wanted}

    def _findings(self, start: Observed, old: Observed, new: Observed, calls: Calls) -> Iterator[Finding]:
        # A check that names new tests may fail without them, which is nobody's fault.
        needs_new = bool(self._new_names(calls))
        for finding in compare(start.report, old.report, new.report, old_failed=old.result.verdict == "FAIL"):
            file = finding.test.file
            is_new = (file in self._edits and file not in self._base.source.tree) or (needs_new and not file)
            if not (is_new or is_freed(file, self._may_change)):
                yield finding
        before, after = start.report, old.report
        if after.failed or (after.unfinished and before.tests and not before.unfinished):
            return  # the tests have spoken for the check
        unnamed = not (before.runners or after.runners) and (calls.runners or before.counts)
        crashed = after.unfinished and (before.unfinished or not before.runners)
        whole = whole_check(start, old) if calls.own_tests or unnamed or crashed else None
        if whole and not (needs_new and whole.test.status == "failed"):
            yield whole

    def _judged(self, result: CheckResult, findings: Sequence[Finding]) -> CheckResult:
        environment, changed = self._runs.environment, []
        strict, redact = environment.settings.tests == "strict", environment.secrets().redact
        for finding in findings:
            allowed = self._base.warn_only or finding.is_allowed(strict=strict)
            files = self._files_of(finding)
            facts = (redact(finding.test.id), finding.change, finding.test.status, finding.old_form, files)
            changed.append(
                ChangedTest(*facts, "PASS" if allowed else "FAIL", redact(messages.describe(finding, files)))
            )
        result = replace(result, changed_tests=tuple(changed))
        refused = [test for test in changed if test.verdict == "FAIL"]
        return replace(result, verdict="FAIL", reason=messages.reason(refused)) if refused else result

    def _files_of(self, finding: Finding) -> tuple[str, ...]:
        """The test's own file if that has changed, and the changed files that all tests depend on."""
        own = finding.test.file
        if finding.in_source:
            return (own,) if own in self._base.source.tree else ()
        if finding.old_form in (None, "skipped"):  # even the old test files do not let it run
            return ()
        files = [path for path in self._edits if path == own or not holds_tests(path)]
        files.sort(key=lambda path: path != own)
        return tuple(files or self._edits)[:20]
