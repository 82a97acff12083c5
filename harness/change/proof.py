"""How much the tests show about a change: whether they tell it from the base, and which lines they run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from harness.change import usage
from harness.change.change import Change
from harness.change.comparison import WHOLE, Comparison, Selection, results_of
from harness.change.findings import Finding, Proof
from harness.change.pairing import Places
from harness.change.put_back import belongs_to_the_tests
from harness.change.unfinished import emptied
from harness.checks.checkout import Observed
from harness.checks.makefiles import is_makefile
from harness.checks.runners.base import Asked, TestResult
from harness.checks.test_files import holds_tests, is_foreign, is_prose
from harness.config import SETTINGS_FILE
from harness.environment.manifests import selects
from harness.syntax import reading
from harness.system.git.edits import Edits, File
from harness.system.text import count

_VERSION = r"""(?i)[-+] +(export |pub )?(const |var )?_*version_*(: ?\S+)? ?= ?["'][\w.+-]+["'];?"""
_IMPORT_OR_NOTHING = rb"\s*($|#)|import |from \S+ import "
_Runs = Mapping[int, Observed]
_TESTS = Asked(go_on=True, tests_only=True)  # what a linter makes of a mixed tree says nothing


class Shown(NamedTuple):
    proof: Proof | None  # None if no code changed
    tests: int = 0  # that fail without the change
    doubt: str = ""  # what could not be measured


class Parts:
    """The changed files, sorted by what they are."""

    def __init__(self, change: Change, paths: Sequence[str]) -> None:
        paths = [path for path in paths if not is_foreign(path)]
        self.tests = [path for path in paths if belongs_to_the_tests(change, path)]
        others = set(paths).difference(self.tests)
        sources = [path for path in paths if path in others and _may_be_code(path)]
        self.code = [path for path in sources if not _has_the_same_code(change, path)]
        self.with_inner_tests = [path for path in sources if _has_other_inner_tests(change, path)]
        self.statements = {path: _changed_statements(change, path) for path in self.code}
        self._change = change

    @cached_property
    def emptied(self) -> Edits:
        return emptied(self._change)


def shown(comparisons: Sequence[Comparison], parts: Parts, places: Places) -> Shown:
    if not parts.code:
        return Shown(None)
    found = [_proving_tests(comparison, parts, places) for comparison in comparisons]
    proving = set().union(*(tests for tests, _ in found))
    if proving:
        return Shown("proven", len(proving - {WHOLE}))
    if any(map(_a_gate_came_to_pass, comparisons)):
        return Shown("proven")
    doubt = next((doubt for _, doubt in found if doubt), "")
    return Shown("unproven" if parts.tests or parts.with_inner_tests else "untested", doubt=doubt)


def unproven(change: Change, parts: Parts, proof: Proof | None) -> Iterator[Finding]:
    messages = {
        "unproven": "code and tests changed, but no test tells this code from the base's",
        "untested": "code changed, and no test did",
    }
    if proof in messages:
        hunks = change.hunks(parts.code[0]) if parts.code[0] in change.work.tree else []
        line = hunks[0].new.start if hunks else None
        yield Finding("unproven", messages[proof], parts.code[0], line)


def code_not_run(comparisons: Sequence[Comparison], parts: Parts) -> tuple[list[Finding], list[str]]:
    """With the changed files whose lines could not be measured."""
    comparisons = [comparison for comparison in comparisons if comparison.test_checks]
    if not comparisons:
        return [], []
    runs = [measured(comparison, parts) for comparison in comparisons]
    missed = _missed(parts, runs)
    if any(missed.values()):  # the touched test files alone would accuse lines that others run
        runs += [_measured_widely(comparison, parts, missed) for comparison in comparisons]
        missed = _missed(parts, runs)
    change = comparisons[0].change
    findings = [
        finding
        for path in missed
        for finding in _stretches(change, path, parts.statements[path], missed[path])
    ]
    return findings, [path for path, lines in parts.statements.items() if lines and path not in missed]


def on_old_code(comparison: Comparison, parts: Parts) -> _Runs:
    """The work's tests on the base's code."""

    def run() -> _Runs:
        if not parts.code:
            return {}
        asked = _telling_tests(comparison, parts)
        if asked.only == ():
            return {}
        side = comparison.work_side._replace(edits=_old_code(comparison.change, parts))
        return comparison.run(side, comparison.test_checks, asked)

    return comparison.once("old code", run)


def measured(comparison: Comparison, parts: Parts) -> _Runs:
    """The same tests on the work, or else those that use the code, with the lines that they run."""

    def run() -> _Runs:
        if not (parts.code and comparison.work_side.runner.hooks):
            return {}
        paths = tuple(path for path, lines in parts.statements.items() if lines)
        asked = replace(_telling_tests(comparison, parts), lines=paths)
        if asked.only == ():
            return _measured_widely(comparison, parts, parts.statements)
        if asked.only is None and all(path.endswith(".rs") for path in paths):
            return {}
        return comparison.run(comparison.work_side, comparison.test_checks, asked)

    return comparison.once("lines", run)


def _measured_widely(comparison: Comparison, parts: Parts, missed: Mapping[str, set[int]]) -> _Runs:
    paths = tuple(path for path, lines in missed.items() if lines and not path.endswith(".rs"))
    if not (paths and comparison.test_checks) or _telling_files(comparison, parts) is None:
        return {}

    def run() -> _Runs:
        asked = replace(_TESTS, only=_users(comparison, comparison.work, paths) or None, lines=paths)
        return comparison.run(comparison.work_side, comparison.test_checks, asked)

    return comparison.once("all lines", run)


def _users(comparison: Comparison, runs: Sequence[Observed], paths: Sequence[str]) -> Selection:
    files: set[str] = set()
    for index in comparison.test_checks:
        users = usage.users_in(runs[index].report, comparison.change, paths)
        if users is None:
            return None
        files |= users
    return tuple(sorted(files))


def _telling_tests(comparison: Comparison, parts: Parts) -> Asked:
    """In a telling file of which only some tests have changed, the others do what they did on the base."""
    only, change = _telling_files(comparison, parts), comparison.change
    failed = {
        change.new_path(seen.report.tests[name].file)
        for seen in comparison.base or ()
        for name in seen.report.failed
    }
    edited = {path: _edited_tests(change, path) for path in only or () if path not in failed}
    return replace(_TESTS, only=only, functions={path: names for path, names in edited.items() if names})


def _edited_tests(change: Change, path: str) -> tuple[str, ...]:
    """Their names. It is empty if anything else in the file has changed, apart from new imports."""
    if not path.endswith(".py") or path not in change.base_tree:
        return ()
    content = change.new(path)
    names = {n: test.name for test in reading.test_definitions(path, content) for n in test.lines}
    was_a_test = {n for test in reading.test_definitions(path, change.old(path)) for n in test.lines}
    old_lines, new_lines = change.old(path).split(b"\n"), content.split(b"\n")
    found: set[str] = set()
    for old, new in change.hunks(path):
        if any(old_lines[n - 1].strip() for n in old if n not in was_a_test):
            return ()
        if not all(re.match(_IMPORT_OR_NOTHING, new_lines[n - 1]) for n in new if n not in names):
            return ()
        found.update(names[n] for n in new or (new.start - 1, new.start) if n in names)
    return tuple(sorted(found))


def _telling_files(comparison: Comparison, parts: Parts) -> Selection:
    """The test files that may tell the work from the base: they have changed, or they failed there."""
    change, base = comparison.change, comparison.base
    if not comparison.test_checks:
        return ()
    files = {path for path in parts.tests if holds_tests(path) and path in change.work.tree}
    has_other_helpers = any(not holds_tests(path) and path in change.base_tree for path in parts.tests)
    has_only_new_data = bool(parts.tests) and not any(map(holds_tests, parts.tests))
    if not base or parts.with_inner_tests or has_other_helpers or has_only_new_data:
        return None
    for index in comparison.test_checks:
        failed = [test.file for test in results_of(base[index]).values() if test.status == "failed"]
        if not all(map(holds_tests, failed)):
            return None
        files.update(map(change.new_path, failed))
    return tuple(sorted(files))


def _proving_tests(comparison: Comparison, parts: Parts, places: Places) -> tuple[set[str], str]:
    """Those that pass on the work and fail on the base's code, and what kept that from being measured."""
    undone = on_old_code(comparison, parts)
    proving, lacking = set(), set()
    for index, seen in undone.items():
        for test, failure in _failing(comparison, parts, index, seen):
            is_opaque = failure.id == WHOLE  # it may have failed for a missing name
            if failure.missing_name or (is_opaque and (test.id != WHOLE or parts.emptied)):
                if _is_new_or_edited(comparison, places, index, test):
                    lacking.add(test.id)
            else:
                proving.add(test.id)
    if proving or not lacking:
        return proving, ""
    if not parts.emptied:
        return set(), "the new tests need new names, and there is no new function that could be emptied"
    side = comparison.work_side._replace(edits=parts.emptied)
    hollow = comparison.run(side, undone, _telling_tests(comparison, parts))
    doubt = ""
    for index, seen in hollow.items():
        for test, failure in _failing(comparison, parts, index, seen):
            if failure.id == WHOLE and test.id != WHOLE:
                doubt = "the code does not build with its new functions emptied"
            elif test.id in lacking:
                proving.add(test.id)
    return proving, doubt


def _failing(
    comparison: Comparison, parts: Parts, index: int, seen: Observed
) -> Iterator[tuple[TestResult, TestResult]]:
    """Each test that passes on the work and not in this run, with its failure or the one that stopped it."""
    only, results = _telling_files(comparison, parts), results_of(seen)
    # The same files on the work show that it is not running alone which makes a test fail.
    control = measured(comparison, parts).get(index) if seen.report.selected else None
    passing = results_of(control or comparison.work[index])
    groups = {test.file: test for test in results.values() if test.group and test.status == "failed"}
    shared = next((group for file, group in groups.items() if not holds_tests(file)), None)
    if results[WHOLE].status == "failed" and (seen.report.unfinished or not seen.report.tests):
        shared = shared or results[WHOLE]
    in_work = results_of(comparison.work[index])
    for name, test in passing.items():
        if test.status != "passed" or in_work.get(name, test).status != "passed":
            continue
        if name == WHOLE and len(passing) > 1:
            continue
        if name in results:
            if results[name].status == "failed":
                yield test, results[name]
        elif only is None or test.file in only:
            vanished = TestResult(test.file, test.name, "failed", missing_name=True)  # along with its module
            yield test, groups.get(test.file) or shared or vanished


def _is_new_or_edited(comparison: Comparison, places: Places, index: int, test: TestResult) -> bool:
    before = comparison.base[index].report.tests.get(test.id) if comparison.base else None
    if not before or before.status != "passed":
        return True
    return bool(places.hunks("new", test))


def _a_gate_came_to_pass(comparison: Comparison) -> bool:
    """A plan's check that runs no tests is a test itself."""
    if not comparison.gates:
        return False
    passed = [
        index
        for index, seen in enumerate(comparison.gates)
        if seen.result.verdict == "PASS" and not seen.result.stateful and index not in comparison.test_checks
    ]
    base = comparison.base if passed else None
    return any(base[index].result.verdict == "FAIL" for index in passed) if base else False


def _old_code(change: Change, parts: Parts) -> Edits:
    edits: Edits = {}
    for path in parts.code:
        if path not in change.base_tree or not change.base:
            edits[path] = None
        elif path in parts.with_inner_tests:
            content = reading.with_inner_tests(path, change.old(path), change.new(path))
            edits[path] = File(content, change.base_tree[path].mode)
        elif path in change.base.files:
            edits[path] = change.base.file(path)
    return edits


def _may_be_code(path: str) -> bool:
    """Not prose, and not what only says how the project is installed, built or checked."""
    name = PurePath(path).name
    if is_prose(path) or name == SETTINGS_FILE or is_makefile(path) or selects(None, path):
        return False
    if any(part.startswith(".") for part in path.split("/")):
        return False
    is_at_the_top = name == path
    is_a_setting = ".config." in name or name.endswith((".toml", ".ini", ".cfg", ".lock", "config.json"))
    return not (is_at_the_top and is_a_setting)


def _has_the_same_code(change: Change, path: str) -> bool:
    if not reading.has_parser(path):
        return False
    lines = change.shown(path)
    if lines and all(re.fullmatch(_VERSION, line) for line in lines):
        return True
    is_on_both_sides = path in change.base_tree and path in change.work.tree
    if not is_on_both_sides and (change.old_path(path), change.new_path(path)) != (path, path):
        return False  # a moved module has another name, though it may be empty
    return reading.same_code(path, change.old(path), change.new(path))


def _has_other_inner_tests(change: Change, path: str) -> bool:
    if not path.endswith((".py", ".rs")):
        return False
    new = change.new(path)
    if path.endswith(".py") and b">>>" not in new:
        return False
    return reading.with_inner_tests(path, new, change.old(path)) != new


def _changed_statements(change: Change, path: str) -> set[int]:
    if not reading.has_parser(path):
        return set()
    return reading.statement_lines(path, change.new(path)).intersection(change.lines(path))


def _missed(parts: Parts, runs: Sequence[_Runs]) -> dict[str, set[int]]:
    """The changed statements that did not run, for each file that could be measured."""
    missed: dict[str, set[int]] = {}
    is_blind = False
    for seen in (seen for run in runs for seen in run.values()):
        for path, lines in seen.report.lines.items():
            missed.setdefault(path, set(parts.statements[path])).difference_update(lines)
        is_blind |= bool(seen.report.unfinished) or not seen.report.one_by_one
    if is_blind:  # tests that nobody watched may have run any line
        return {path: lines for path, lines in missed.items() if not lines}
    return missed


def _stretches(change: Change, path: str, changed: set[int], missed: set[int]) -> Iterator[Finding]:
    """A finding for each stretch of a function in which no changed line ran."""
    if missed and missed == changed and path not in change.base_tree:
        message = f"no test runs this new file, which has {count(len(missed), 'line')} of code"
        yield Finding("code-not-run", message, path, min(missed), max(missed))
        return
    function_at = reading.function_at(path, change.new(path))
    hunk_of = {line: number for number, hunk in enumerate(change.hunks(path)) for line in hunk.new}
    stretches = groupby(sorted(changed), lambda line: (line in missed, function_at(line), hunk_of[line]))
    for (is_missed, function, _), stretch in stretches:
        lines = list(stretch)
        if is_missed:
            which = "this line" if len(lines) == 1 else "these lines"
            owner = f" of {function}()" if function else ""
            yield Finding("code-not-run", f"no test runs {which}{owner}", path, lines[0], lines[-1])
