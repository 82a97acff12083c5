"""Hidden checks run with the problem's test files, and each of their tests must report."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import PurePath

from harness.change.change import Change
from harness.change.fates import is_skipped_by_the_code, passes_fewer
from harness.change.pairing import Places, successors
from harness.change.put_back import old_tests
from harness.change.wording import listed
from harness.checks.calls import Calls
from harness.checks.checkout import Observed
from harness.checks.runners.base import TestResult
from harness.checks.test_files import folders, holds_tests, is_test_file
from harness.system.git.edits import Edits, File
from harness.system.git.sources import Source
from harness.system.text import count


def code_of(change: Change, calls: Calls, hidden: Edits) -> AbstractContextManager[Source]:
    """The work without test files of its own, ready for the `hidden` files to be laid over it."""
    base = change.base_tree
    edits = old_tests(Change(change.base, change.work), calls)
    # A folder of hidden tests that the base lacks may have to be a package.
    for folder in folders(hidden) - folders(base):
        if f"{folder}/__init__.py" in edits:
            edits[f"{folder}/__init__.py"] = File(b"")
    gone = [path for path, file in hidden.items() if not file]
    if any(
        hidden.values()
    ):  # tests that the Builder may change may be out of date, and these bring their own
        said = " ".join(calls.words)
        freed = [path for path in base if holds_tests(path) and change.is_freed(path)]
        gone += [path for path in freed if PurePath(path).stem not in said]
    edits |= {path: None for path in gone if path in change.work.tree or path in edits}
    return change.work.edited(edits)


def missing_tests(change: Change, expected: Observed, seen: Observed) -> str | None:
    """What is wrong with a run that passed, if it leaves out tests that run on the change's base."""
    tests = _must_report(list(expected.report.tests.values()), seen)
    pairs = successors(change, Places(change), tests, seen.report.tests)
    missing = [test.id for test in tests if test.id not in pairs or pairs[test.id].status != "passed"]
    if missing:
        return f"{count(len(missing), 'hidden test')} did not run: {listed(missing)}"
    return "some hidden tests did not run" if passes_fewer(expected, seen) else None


def _must_report(expected: Sequence[TestResult], seen: Observed) -> list[TestResult]:
    """Not those inside source files, which are each solution's own."""
    tests = [test for test in expected if test.status != "skipped" and not test.group]
    known = {test.id for test in expected}
    tests += [t for t in seen.report.tests.values() if t.id not in known and is_skipped_by_the_code(t)]
    return [test for test in tests if is_test_file(test.file)]
