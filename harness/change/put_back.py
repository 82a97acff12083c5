"""Edits that put back, on the work's code, what judged the base: its tests, recipes and tools' settings."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePath

from harness.change.change import Change
from harness.change.sections import Key, with_old_sections
from harness.change.tool_settings import Tools
from harness.checks.calls import Calls
from harness.checks.makefiles import is_makefile, with_old_recipes
from harness.checks.runners.known import RUNNERS
from harness.checks.test_files import (
    folders,
    holds_tests,
    is_checking_script,
    is_expected_data,
    is_foreign,
    is_test_file,
    may_be_code,
    shadows_a_runner,
    sounds_like_tests,
)
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import SUBMODULE, SYMLINK
from harness.system.git.sources import Source

_DEFINES_A_TEST = r"\bdef test|\b(it|test|describe)(\.\w+)*\("
_COMPILED = r"\.(c|cc|cpp|cxx|h|hpp|o|s|java|kt|go|rs|f90)$"


def old_tests(change: Change, calls: Calls, with_inner_tests: Collection[str] = ()) -> Edits:
    """Changed test files are put back, and new ones taken out. `calls` are those of the base.

    So are the tests that lie inside the source files that `with_inner_tests` names.
    """
    editor = _Editor(change, calls.targets, calls.tasks)
    edits: Edits = {}
    for path in _guarded_paths(change):
        if path not in change.base_tree:
            edits |= editor.new_file(path)
        elif path in calls.scripts or path in calls.helpers:
            edits |= editor.script(path)
        elif belongs_to_the_tests(change, path):
            edits |= editor.whole(path)
        elif path in with_inner_tests:
            edits |= editor.inner_tests(path)
        else:
            edits |= editor.shared_file(path, _keys_of_runners(path))
    return edits


def old_judges(change: Change, calls: Calls) -> Edits:
    """The same for what judges a check apart from tests."""
    editor = _Editor(change, calls.all_targets, calls.all_tasks)
    tools = Tools(calls, change.base_tree)
    runs_scripts = any(map(is_checking_script, calls.helpers))
    edits: Edits = {}
    for path in _guarded_paths(change):
        is_old = path in change.base_tree
        if tools.own(path) or (editor.displaces_a_makefile(path) and not is_old):
            edits |= editor.whole(path)
        elif is_old and (path in calls.helpers or (runs_scripts and is_checking_script(path))):
            edits |= editor.script(path)
        elif is_old and (path in calls.expected or (is_expected_data(path) and _may_compare(calls))):
            edits |= editor.whole(path)
        elif is_old and path.endswith(".py") and "doctest" in calls.programs:
            edits |= editor.inner_tests(path)
        else:
            edits |= editor.shared_file(path, tools.keys(path))
    return edits


def blanks(change: Change, calls: Sequence[Calls]) -> Edits:
    """New test files that a check names. They are empty among the old tests, so that its runner starts."""
    named = {path for each in calls if each.tests for path in new_names(change, each)}
    files = sorted(path for path in named if path in change.work.tree and not path.endswith(".go"))
    return {path: File(b"", change.work.tree[path].mode) for path in files}


def new_names(change: Change, calls: Calls) -> set[str]:
    """The test files and folders that a check names and the base lacks: by path, or as a module."""
    new = [path for path in change.paths if path not in change.base_tree and is_test_file(path)]
    if not new:
        return set()
    words = {word.partition("::")[0].rpartition("=")[2].strip("<./") for word in calls.words}
    words -= {"", "test"}  # that is a command far more often than a folder
    words |= {part for word in words if "/" not in word for part in word.split(".") if "test_" in part}
    endings = tuple(f"/{word}{suffix}" for word in words for suffix in ("", ".py", ".rs", ".java"))
    places = {*new, *(folders(new) - folders(change.base_tree))}
    return {place for place in places if f"/{place}".endswith(endings)}


def belongs_to_the_tests(change: Change, path: str) -> bool:
    """Not if it only has such a name: it defines no test, and the program imports it."""
    if _is_a_library_for_testing(change, path):
        return False
    if not may_be_code(path):
        return is_test_file(path)
    source, content = change.work, change.new(path)
    if change.base and path in change.base_tree:
        source, content = change.base, change.old(path)
    if re.search(_DEFINES_A_TEST, _text(content)):
        return is_test_file(path)
    return all(
        is_test_file(name) or sounds_like_tests(PurePath(name).name) for name in _importers(source, path)
    )


def _is_a_library_for_testing(change: Change, path: str) -> bool:
    """Such as `django/test/`: a project whose own tests are in `tests/` ships that folder to its users."""
    package, _, rest = path.partition("/test/")
    if not rest.endswith(".py") or holds_tests(path) or is_test_file(f"{package}/{rest}"):
        return False
    tree = change.base_tree
    is_shipped = f"{package}/__init__.py" in tree and f"{package}/test/__init__.py" in tree
    return is_shipped and any(name.startswith("tests/") for name in tree)


def _importers(source: Source, path: str) -> list[str]:
    imports = f"(import|from|require).*[^[:alnum:]_]{PurePath(path).stem}([^[:alnum:]_]|$)"
    return source.files_with(imports, "-E", among=("*.py", "*[jt]s", "*[jt]sx"))


def _guarded_paths(change: Change) -> Iterator[str]:
    """A freed file with tests is put back all the same, so that what became of them can be told."""
    for path in change.paths:
        entries = (tree[path] for tree in (change.base_tree, change.work.tree) if path in tree)
        if is_foreign(path) or any(entry.mode == SUBMODULE for entry in entries):
            continue
        if holds_tests(path) or not change.is_freed(path):
            yield path


def _may_compare(calls: Calls) -> bool:
    """A recipe or a script may. A check that only reads files, such as `grep`, is about those files."""
    return not calls.tests and bool(calls.helpers or calls.all_targets or calls.all_tasks)


def _keys_of_runners(path: str) -> list[Key]:
    name = path.rpartition("/")[2]
    return [tuple(key.split(".")) for runner in RUNNERS.values() for key in runner.sections.get(name, ())]


class _Editor:
    """It gives no edit for a file that can stay as it is."""

    def __init__(self, change: Change, targets: Collection[str], tasks: Collection[str]) -> None:
        self._change, self._targets, self._tasks = change, targets, tasks

    def whole(self, path: str) -> Edits:
        entry = self._change.base_tree.get(path)
        if not (entry and self._change.base):
            return {path: None}
        if entry.mode == SYMLINK:
            return {path: self._change.base.file(path)}
        return {path: File(self._change.old(path), entry.mode)}

    def new_file(self, path: str) -> Edits:
        if self.displaces_a_makefile(path):
            return {path: None}
        if self._is_needed_to_build(path):
            return {}
        if belongs_to_the_tests(self._change, path):
            return {path: None}
        if shadows_a_runner(path, self._old_folders, self._change.work.tree):
            return {path: None}
        return self.shared_file(path, _keys_of_runners(path))

    def script(self, path: str) -> Edits:
        if not self._is_a_file(path):
            return self.whole(path)
        return self._edit(path, self._with_new_sources([self._texts(path)]))

    def inner_tests(self, path: str) -> Edits:
        from harness.syntax.reading import with_inner_tests

        if not self._is_a_file(path):
            return {}
        return self._edit(path, _text(with_inner_tests(path, self._change.new(path), self._change.old(path))))

    def shared_file(self, path: str, keys: Sequence[Key]) -> Edits:
        """Only the recipes of a makefile, or these keys of a manifest, are put back."""
        name = path.rpartition("/")[2]
        is_old = path in self._change.base_tree
        if is_old and self._targets and is_makefile(path):
            if not self._is_a_file(path):
                return self.whole(path)
            return self._edit(
                path, self._with_new_sources(with_old_recipes(*self._texts(path), self._targets))
            )
        if is_old and name == "package.json":
            keys = [*keys, *(("scripts", task) for task in sorted(self._tasks))]
        if not keys:
            return {}
        text = with_old_sections(name, *self._texts(path), keys)
        if text and path not in self._change.work.tree:  # the tool's part alone would be no manifest
            return self.whole(path)
        return self._edit(path, text)

    def displaces_a_makefile(self, path: str) -> bool:
        folder, slash, name = path.rpartition("/")
        if name not in ("GNUmakefile", "makefile") or not self._targets:
            return False
        return any(f"{folder}{slash}{other}" in self._change.base_tree for other in ("makefile", "Makefile"))

    def _is_a_file(self, path: str) -> bool:
        entry = self._change.work.tree.get(path)
        return entry is not None and entry.mode != SYMLINK

    def _is_needed_to_build(self, path: str) -> bool:
        """A Rust module is declared by its parent, and a C file may be listed in a build file that stays."""
        if re.search(r"(^|/)src/.*\.rs$", path):
            return True
        if not (re.search(r"\.(c|cc|cpp)$", path) and is_test_file(path)):
            return False
        for name in self._change.outside_tests:
            is_a_build_file = is_makefile(name) or name.endswith(("CMakeLists.txt", ".build"))
            if is_a_build_file and PurePath(path).stem in _text(self._change.new(name)):
                return True
        return False

    def _texts(self, path: str) -> tuple[str, str]:
        return _text(self._change.old(path)), _text(self._change.new(path))

    def _edit(self, path: str, text: str) -> Edits:
        content = text.encode(errors="surrogateescape")
        if content == self._change.new(path):
            return {}
        entry = self._change.base_tree.get(path) or self._change.work.tree[path]
        return {path: File(content, entry.mode)}

    def _with_new_sources(self, pieces: Iterable[tuple[str, str]]) -> str:
        """The old text. But a line that has only gained source files or libraries keeps them, to compile."""
        result = []
        for old, new in pieces:
            now = {self._without_new_sources(line): line for line in _lines(new)}
            lines = [now.get(self._without_new_sources(line), line) for line in _lines(old)]
            if _said(lines) == _said(_lines(new)):
                result.append(new)
            else:
                result += [line.rstrip("\n") + "\n" for line in lines]
        return "".join(result)

    def _without_new_sources(self, line: str) -> tuple[str, ...]:
        def is_new(word: str) -> bool:
            stem, is_compiled = re.subn(_COMPILED, "", word.rpartition("/")[2])
            if is_compiled and stem in self._new_stems:
                return True
            return bool(re.fullmatch(r"-[lIL]\S+|\\", word))

        return tuple(word for word in line.split() if not is_new(word))

    @cached_property
    def _new_stems(self) -> set[str]:
        new = (path for path in self._change.outside_tests if path not in self._change.base_tree)
        return {re.sub(_COMPILED, "", path.rpartition("/")[2]) for path in new}

    @cached_property
    def _old_folders(self) -> set[str]:
        return folders(self._change.base_tree)


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _lines(text: str) -> list[str]:
    """With their continuations."""
    return re.findall(r"(?:.*\\\n)*.*\n|.+", text)


def _said(lines: Iterable[str]) -> list[str]:
    """Without empty lines and comments."""
    return [line.rstrip() for line in lines if not re.match(r"\s*($|#(?!!))", line)]
