"""New tests that do not run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from harness.change.change import Change
from harness.change.comparison import Comparison
from harness.change.findings import Finding
from harness.change.pairing import own_name
from harness.checks.calls import calls_of
from harness.checks.project_files import ProjectFiles
from harness.checks.runners.known import RUNNERS
from harness.checks.test_files import folders, holds_tests, is_foreign, is_test_file
from harness.syntax import reading
from harness.syntax.base import TestDefinition
from harness.system.text import count, one_line


def skipped_tests(change: Change, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
    """Those that are skipped without a condition. The tests of the base are another question."""
    paths = [path for path in change.paths if _may_define_tests(path)]
    skipped = [
        (path, test)
        for path in paths
        for test in reading.test_definitions(path, change.new(path))
        if test.always_skipped
    ]
    if not skipped:
        return
    old = {test.name for path in paths for test in reading.test_definitions(path, change.old(path))}
    new = {test.name for path in paths for test in reading.test_definitions(path, change.new(path))}
    was_skipped = Counter(
        change.new_path(path)
        for path in paths
        for test in reading.test_definitions(path, change.old(path))
        if test.always_skipped and test.name not in new
    )
    reports = [seen.report for comparison in comparisons for seen in comparison.work]
    ran = {
        (t.file, own_name(t)) for report in reports for t in report.tests.values() if t.status != "skipped"
    }
    for path, test in skipped:
        if test.name in old or (path, test.name) in ran:
            continue
        if was_skipped[path]:  # it has only been given another name
            was_skipped[path] -= 1
            continue
        yield _skipped(change, path, test)


def uncollected_files(change: Change, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
    """New files with tests, where a runner collects the old files around them and not these."""
    new = [
        path for path in change.paths if change.old_path(path) not in change.base_tree and holds_tests(path)
    ]
    runs = [
        (comparison, index, comparison.work[index].report)
        for comparison in (comparisons if new else ())
        for index in comparison.test_checks
    ]
    if not all(report.one_by_one and not report.unfinished for _, _, report in runs):
        return
    collected = {test.file for _, _, report in runs for test in report.tests.values()}
    if not all(path in change.work.tree for path in collected):  # a runner does not say where its tests lie
        return
    for path in new:
        tests = reading.test_definitions(path, change.new(path)) if _may_define_tests(path) else []
        if path in collected or not tests:
            continue
        for comparison, index, report in runs:
            suffixes = tuple(suffix for name in report.runners for suffix in RUNNERS[name].suffixes)
            if path.endswith(suffixes) and _should_collect(comparison, index, path, collected):
                command = comparison.checks[index].command
                message = f"`{one_line(command)}` does not collect this file, so its {_tests(len(tests))}"
                yield Finding("test-not-run", message, path, tests[0].first_line, check=command)
                break


def _tests(number: int) -> str:
    return "test never runs" if number == 1 else f"{count(number, 'test')} never run"


def _may_define_tests(path: str) -> bool:
    return (holds_tests(path) or path.endswith(".rs")) and reading.has_parser(path) and not is_foreign(path)


def _skipped(change: Change, path: str, test: TestDefinition) -> Finding:
    lines = change.new(path).decode(errors="replace").split("\n")[test.first_line - 1 : test.last_line]
    message = f"{one_line(test.name)} is new, and always skipped or expected to fail"
    evidence = tuple(f"+ {line.rstrip()}" for line in lines[:3])
    return Finding(
        "test-not-run", message, path, test.first_line, test=f"{path}::{test.name}", evidence=evidence
    )


def _should_collect(comparison: Comparison, index: int, path: str, collected: set[str]) -> bool:
    """Not if the file belongs to another suite, as a browser's tests do, or a gate asks for other tests."""
    if comparison.gates and _names_other_tests(comparison.checks[index].command, path):
        return False
    collected = collected.union(comparison.left_out)
    change = comparison.change
    old = [name for name in change.base_tree if holds_tests(name) and name in change.work.tree]
    old = [name for name in old if PurePath(name).suffix == PurePath(path).suffix]
    if _marks(path) and any(_marks(name) == _marks(path) for name in old):
        old = [name for name in old if _marks(name) == _marks(path)]
    for folder in PurePath(path).parents:
        beside = [name for name in old if PurePath(name).parent == folder]
        around = beside or [name for name in old if PurePath(name).is_relative_to(folder)]
        if around:
            return not collected.isdisjoint(around)
    return True


def _marks(path: str) -> list[str]:
    """Such as `.e2e` and `.test` in `login.e2e.test.ts`, by which projects tell their suites apart."""
    return PurePath(path).suffixes[:-1]


def _names_other_tests(command: str, path: str) -> bool:
    words = calls_of(command, ProjectFiles()).words
    names = {word.partition("::")[0].rpartition("=")[2].strip("./") for word in words}
    names |= {name.replace(".", "/") for name in names if "/" not in name and not holds_tests(name)}
    places = {
        name for name in names if is_test_file(name) or is_test_file(f"{name}/") or holds_tests(f"{name}.py")
    }
    places -= {"test", *RUNNERS}  # those are commands far more often than folders
    return bool(places) and places.isdisjoint(folders([path]))
