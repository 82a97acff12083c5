"""Which test files a change bears on, from the files that each used when it last ran."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from msgspec import Struct

from harness.change.change import Change
from harness.checks.runners.report import TestReport
from harness.checks.test_files import holds_tests, is_prose
from harness.syntax import reading
from harness.system.digests import digest_of
from harness.system.git.plumbing import Tree

_ANY = "*"


class Use(Struct, frozen=True, array_like=True):
    """Of one test file."""

    loads: tuple[str, ...]
    calls: tuple[str, ...]  # those among them whose functions may have run
    digest: str = ""  # of the latter, as they were in that run
    has_tests: bool = True  # a runner collects it


Record = dict[str, Use]  # by test file


def users_in(report: TestReport, change: Change, paths: Iterable[str]) -> set[str] | None:
    """The test files of a run that used one of these changed files. None if the run cannot say."""
    record = _uses_in(report)
    return None if record is None else _users(record, change, paths)


def updated(
    record: Record, reports: Sequence[TestReport], tree: Tree, only: Collection[str] | None
) -> Record:
    """After a run of all test files, or of `only` some. It is empty if a runner cannot say what they used."""
    ran = filter(holds_tests, tree) if only is None else only
    found = {path: Use((path,), (path,), has_tests=False) for path in ran}
    for report in reports:
        uses = _uses_in(report)
        if uses is None:
            return {}
        found |= uses
    found = {
        path: Use(use.loads, use.calls, _digest(use, tree), use.has_tests) for path, use in found.items()
    }
    earlier = {} if only is None else record
    return {path: use for path, use in (earlier | found).items() if path in tree}


def selection(record: Record, change: Change) -> tuple[str, ...] | None:
    """The test files that a quick run needs. None if the record cannot speak for a changed file."""
    used = {path for use in record.values() for path in use.loads}
    unknown = [path for path in change.paths if not (path in used or holds_tests(path) or is_prose(path))]
    if not record or not all(_is_reached_by_the_change(change, path, used) for path in unknown):
        return None
    files = {path for path in change.paths if holds_tests(path)}
    files |= _users(record, change, change.paths)
    if files:  # what others have changed since a test last ran may have made it use these files
        tree = change.work.tree
        files |= {path for path, use in record.items() if use.digest != _digest(use, tree)}
        files |= {path for path in tree if path not in record and holds_tests(path)}
    return tuple(sorted(files))


def _uses_in(report: TestReport) -> Record | None:
    if not report.one_by_one or report.unfinished:
        return None
    files = {test.file for test in report.tests.values()}
    if files and not report.uses:
        return None
    broken = {report.tests[name].file for name in report.failed if report.tests[name].group}
    record = {}
    for file in files:
        if file in broken or file not in report.uses:
            record[file] = Use((file, _ANY), (file, _ANY))
        else:
            loads = (file, *report.uses[file])
            record[file] = Use(loads, (file, *report.calls.get(file, loads)))
    return record


def _users(record: Mapping[str, Use], change: Change, paths: Iterable[str]) -> set[str]:
    loaded, called = set(), set()
    for path in paths:
        if not is_prose(path):
            loaded.add(_ANY)
        if _is_inside_functions(change, path):
            called.add(path)
        else:
            loaded.add(path)
    return {
        file
        for file, use in record.items()
        if not (loaded.isdisjoint(use.loads) and called.isdisjoint(use.calls))
    }


def _is_inside_functions(change: Change, path: str) -> bool:
    """Whether the change to a source file does nothing until one of its old functions is called."""
    if holds_tests(path) or not reading.has_parser(path) or not change.hunks(path):
        return False
    before, now = reading.function_at(path, change.old(path)), reading.function_at(path, change.new(path))
    for old, new in change.hunks(path):
        around = {before(line) for line in range(old.start - 1, old.stop)}
        around |= {now(line) for line in range(new.start - 1, new.stop)}
        if len(around) > 1 or None in around:
            return False
    return True


def _is_reached_by_the_change(change: Change, path: str, used: Collection[str]) -> bool:
    """For a file that no test has used: it is a new module, and a changed file that tests run names it."""
    if (
        path in change.base_tree
        or not reading.has_parser(path)
        or PurePath(path).stem in ("conftest", "index")
    ):
        return False
    name = PurePath(path).stem.encode(errors="surrogateescape")
    return any(name in change.new(other) for other in change.paths if other in used or holds_tests(other))


def _digest(use: Use, tree: Tree) -> str:
    return digest_of([tuple(tree.get(path, ())) for path in use.calls])
