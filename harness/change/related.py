"""Which test files bear on a change, by their text alone. It is for a suite too slow to run even once."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from harness.change.change import Change
from harness.checks.test_files import holds_tests
from harness.syntax import reading


def related_tests(change: Change, known: Collection[str]) -> list[str]:
    """Of the base, the likeliest first. The `known` ones are related for sure, so their neighbours may be.

    A clue counts for less the more files it fits.
    """
    assert change.base
    tests = {path for path in change.base_tree if holds_tests(path) and path.endswith(".py")}
    clues = [tests.intersection(known), tests.intersection(change.paths), _beside(known, tests)]
    for path in change.paths:
        if path.endswith(".py") and path in change.base_tree and not holds_tests(path):
            clues.append(_named_after(path, tests))
            for pattern in _mentions(change, path):
                clues.append(tests.intersection(change.base.files_with(pattern, "-wE", among=["*test*.py"])))
    weights: Counter[str] = Counter()
    for files in clues:
        weights.update({file: 1_000_000 // len(files) for file in files})
    return sorted(weights, key=lambda file: (-weights[file], file))


def _beside(known: Iterable[str], tests: Iterable[str]) -> set[str]:
    folders = {PurePosixPath(path).parent for path in known}
    return {path for path in tests if PurePosixPath(path).parent in folders}


def _module(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(path).with_suffix("").parts
    return tuple(part for part in parts if part not in ("src", "lib", "__init__"))


def _named_after(path: str, tests: Iterable[str]) -> set[str]:
    names = _module(path)[-1:]
    return {test for test in tests for name in names if re.search(rf"[/_]{re.escape(name)}[/_.]", f"/{test}")}


def _mentions(change: Change, path: str) -> Iterator[str]:
    """Patterns for an import of the file, and for each class and function in it that changed."""
    *package, name = _module(path) or ("",)
    if name.isidentifier() and all(map(str.isidentifier, package)):
        dotted = r"\.".join(package)
        yield rf"import {name}|{dotted}\.{name}|from {dotted} import .*{name}"
    function_at = reading.function_at(path, change.old(path))
    lines = (line for hunk in change.hunks(path) for line in hunk.old or [hunk.old.start - 1])
    yield from sorted({word for line in lines for word in re.findall(r"\w+", function_at(line) or "")})
