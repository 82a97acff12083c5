"""The edits that give the work's code the test files of the start."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePath

from harness.change.sections import Key, with_old_sections
from harness.checks.calls import Calls
from harness.checks.makefiles import is_makefile, with_old_recipes
from harness.checks.runners.known import RUNNERS
from harness.checks.test_files import (
    folders,
    is_foreign,
    is_test_file,
    may_be_code,
    shadows_a_runner,
    sounds_like_tests,
)
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import SUBMODULE, SYMLINK, GitError
from harness.system.git.sources import Source
from harness.system.git.trees import covered, differing

_DEFINES_A_TEST = r"\bdef test|\b(it|test|describe)(\.\w+)*\("
_COMPILED = r"\.(c|cc|cpp|cxx|h|hpp|o|s|java|kt|go|rs|f90)$"


def is_freed(path: str, may_change: Sequence[str]) -> bool:
    return "." in may_change or covered(path, may_change)


def old_test_files(start: Source, work: Source, calls: Calls, may_change: Sequence[str] = ()) -> Edits:
    """Changed test files are put back, and new ones taken out. `calls` are those of the start."""
    editor = _Editor(start, work, calls)
    edits: Edits = {}
    for path in differing(start.tree, work.tree):
        is_submodule = any(path in side.tree and side.tree[path].mode == SUBMODULE for side in (start, work))
        if not (is_submodule or is_foreign(path) or is_freed(path, may_change)):
            edits |= editor.for_old_file(path) if path in start.tree else editor.for_new_file(path)
    return edits


class _Editor:
    """It gives no edit for a file that can stay as it is."""

    def __init__(self, start: Source, work: Source, calls: Calls) -> None:
        self._start, self._work, self._calls = start, work, calls

    def for_new_file(self, path: str) -> Edits:
        folder, slash, name = path.rpartition("/")
        displaces = any(f"{folder}{slash}{other}" in self._start.tree for other in ("makefile", "Makefile"))
        if name in ("GNUmakefile", "makefile") and displaces and self._calls.targets:
            return {path: None}
        if self._is_needed_to_build(path):
            return {}
        if _belongs_to_the_tests(self._work, path) or shadows_a_runner(
            path, self._old_folders, self._work.tree
        ):
            return {path: None}
        return self._sections(path, [])

    def for_old_file(self, path: str) -> Edits:
        is_script, is_recipe = path in self._calls.scripts, self._calls.targets and is_makefile(path)
        now = self._work.tree.get(path)
        if (is_script or is_recipe) and now and now.mode != SYMLINK:
            old, new = _text(self._start, path), _text(self._work, path)
            pieces = [(old, new)] if is_script else with_old_recipes(old, new, self._calls.targets)
            return self._edit(path, self._with_new_sources(pieces), new)
        if is_script or is_recipe or _belongs_to_the_tests(self._start, path):
            return {path: self._start.file(path)}
        tasks = self._calls.tasks if path.rpartition("/")[2] == "package.json" else ()
        return self._sections(path, [("scripts", task) for task in sorted(tasks)])

    def _is_needed_to_build(self, path: str) -> bool:
        """A Rust module is declared by its parent, and a C file may be listed in a build file that stays."""
        if re.search(r"(^|/)src/.*\.rs$", path):
            return True
        if not (re.search(r"\.(c|cc|cpp)$", path) and is_test_file(path)):
            return False
        changed = (name for name in differing(self._start.tree, self._work.tree) if not is_test_file(name))
        builds = (
            name for name in changed if is_makefile(name) or name.endswith(("CMakeLists.txt", ".build"))
        )
        return any(PurePath(path).stem in _text(self._work, name) for name in builds)

    def _sections(self, path: str, keys: list[Key]) -> Edits:
        name = path.rpartition("/")[2]
        keys += [
            tuple(key.split(".")) for runner in RUNNERS.values() for key in runner.sections.get(name, ())
        ]
        if not keys:
            return {}
        old, new = _text(self._start, path), _text(self._work, path)
        text = with_old_sections(name, old, new, keys)
        # Of a manifest that is gone, the runner's part alone would be no manifest.
        return self._edit(path, old if path not in self._work.tree and text else text, new)

    def _edit(self, path: str, text: str, new: str) -> Edits:
        mode = (self._start.tree.get(path) or self._work.tree[path]).mode
        return {} if text == new else {path: File(text.encode(errors="surrogateescape"), mode)}

    def _with_new_sources(self, pieces: Iterable[tuple[str, str]]) -> str:
        """The old text. But a line that has only gained source files or libraries keeps them, to compile."""
        result = []
        for old, new in pieces:
            now = {self._without_new_sources(line): line for line in _lines(new)}
            lines = [now.get(self._without_new_sources(line), line) for line in _lines(old)]
            same = _said(lines) == _said(_lines(new))
            result += [new] if same else [line.rstrip("\n") + "\n" for line in lines]
        return "".join(result)

    def _without_new_sources(self, line: str) -> tuple[str, ...]:
        def is_new(word: str) -> bool:
            stem, found = re.subn(_COMPILED, "", word.rpartition("/")[2])
            return bool(found and stem in self._new_stems) or bool(re.fullmatch(r"-[lIL]\S+|\\", word))

        return tuple(word for word in line.split() if not is_new(word))

    @cached_property
    def _new_stems(self) -> set[str]:
        new = self._work.tree.keys() - self._start.tree.keys()
        return {re.sub(_COMPILED, "", path.rpartition("/")[2]) for path in new if not is_test_file(path)}

    @cached_property
    def _old_folders(self) -> set[str]:
        return folders(self._start.tree)


def _belongs_to_the_tests(source: Source, path: str) -> bool:
    """Not if it only has such a name: it defines no test, and the program imports it."""
    if not may_be_code(path) or re.search(_DEFINES_A_TEST, _text(source, path)):
        return is_test_file(path)
    imports = f"(import|from|require).*[^[:alnum:]_]{PurePath(path).stem}([^[:alnum:]_]|$)"
    try:
        found = source.git("grep", "-lzIE", imports, source.tree_name, "--", "*.py", "*[jt]s", "*[jt]sx")
    except GitError:  # nothing matches
        return True
    importers = (name.removeprefix(source.tree_name).lstrip(":/") for name in found.split("\0")[:-1])
    return all(is_test_file(name) or sounds_like_tests(PurePath(name).name) for name in importers)


def _text(source: Source, path: str) -> str:
    return source.read(path).decode(errors="surrogateescape") if path in source.tree else ""


def _lines(text: str) -> list[str]:
    """With their continuations."""
    return re.findall(r"(?:.*\\\n)*.*\n|.+", text)


def _said(lines: Iterable[str]) -> list[str]:
    """Without empty lines and comments."""
    return [line.rstrip() for line in lines if not re.match(r"\s*($|#(?!!))", line)]
