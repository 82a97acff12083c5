"""Which test of the work is which test of the base, and where each is written."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Literal

from harness.change.change import Change, Hunk
from harness.checks.runners.base import TestResult
from harness.syntax import reading

When = Literal["old", "new"]


class Places:
    """Where tests are defined on either side. A file is parsed when one of its tests is asked about."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._files: dict[tuple[When, str], _File] = {}

    def lines(self, when: When, test: TestResult) -> range | None:
        return self._file(when, test.file).lines(test)

    def is_written(self, when: When, test: TestResult) -> bool:
        """Whether a test of the base stands in its file under its own name. A generated one does not."""
        path = test.file if when == "old" else self._change.new_path(test.file)
        return own_name(test) in self._file(when, path).by_name

    def hunks(self, when: When, test: TestResult) -> list[Hunk]:
        """Those that touch the lines of the test."""
        lines = self.lines(when, test)
        if not lines:
            return []
        path = self._change.new_path(test.file) if when == "old" else test.file
        hunks = self._change.hunks(path)
        found = []
        for index in range(
            bisect_right(hunks, lines.start, key=lambda hunk: getattr(hunk, when).stop), len(hunks)
        ):
            own: range = getattr(hunks[index], when)
            if own.start >= lines.stop:
                break
            found.append(hunks[index])
        return found

    def _file(self, when: When, path: str) -> "_File":
        if (when, path) not in self._files:
            content = self._change.old(path) if when == "old" else self._change.new(path)
            self._files[when, path] = _File(path, content)
        return self._files[when, path]


class _File:
    def __init__(self, path: str, content: bytes) -> None:
        found = reading.test_definitions(path, content) if reading.has_parser(path) else []
        self.by_name: dict[str, list[range]] = {}
        self._by_line: dict[int, range] = {}
        for definition in found:
            lines = definition.lines
            self.by_name.setdefault(definition.name, []).append(lines)
            self._by_line |= dict.fromkeys(lines, lines)

    def lines(self, test: TestResult) -> range | None:
        """A runner's line may be that of a file as it was compiled, so the name comes first."""
        namesakes = self.by_name.get(own_name(test), [])
        if namesakes:
            return min(namesakes, key=lambda lines: abs(lines.start - test.line))
        return self._by_line.get(test.line)


def own_name(test: TestResult) -> str:
    """As it is written in the file: without the suites around it, and without the parameters of a case."""
    if test.file.endswith((".py", ".go", ".rs")):
        return last_part(test.function)
    return test.name.rpartition(" > ")[2]


def last_part(name: str) -> str:
    """Without the classes, modules or suites around it."""
    return re.sub(r"^[^\[]*(::| > )", "", name)


def successors(
    change: Change, places: Places, before: Iterable[TestResult], now: Mapping[str, TestResult]
) -> dict[str, TestResult]:
    """By the id of a test of the base: the same test in the work, or else the one that took its place."""
    found: dict[str, TestResult] = {}
    gone = []
    for test in before:
        if test.id in now:
            found[test.id] = now[test.id]
        elif not test.group:
            gone.append(test)
    added = [test for test in now.values() if test.id not in found and not test.group]

    def file(when: When, test: TestResult) -> str:
        return change.new_path(test.file) if when == "old" else test.file

    def spot(when: When, test: TestResult) -> Hashable:
        if not places.lines(when, test):
            return file(when, test)
        hunks = places.hunks(when, test)
        return (file(when, test), hunks[0]) if hunks else None

    likenesses: list[Callable[[When, TestResult], Hashable]] = [
        lambda when, test: (file(when, test), test.name),
        lambda when, test: test.name,
        lambda when, test: last_part(test.name),
        lambda when, test: (file(when, test), test.function, test.status),
        lambda when, test: (file(when, test), test.function),
        spot,
    ]
    for likeness in likenesses:
        if gone and added:
            gone, added = _paired(gone, added, likeness, found)
    return found


def _paired(
    gone: list[TestResult],
    added: list[TestResult],
    likeness: Callable[[When, TestResult], Hashable],
    found: dict[str, TestResult],
) -> tuple[list[TestResult], list[TestResult]]:
    """Put pairs that are alike into `found`, in their order, and give what is left of both lists."""
    waiting: dict[Hashable, deque[TestResult]] = {}
    for test in added:
        waiting.setdefault(likeness("new", test), deque()).append(test)
    taken = set()
    for test in gone:
        key = likeness("old", test)
        if key is not None and waiting.get(key):
            found[test.id] = waiting[key].popleft()
            taken.add(found[test.id].id)
    return [test for test in gone if test.id not in found], [test for test in added if test.id not in taken]
