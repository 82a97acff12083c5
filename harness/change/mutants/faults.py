"""The files that may be mutated, their mutants, and a seeded sample of those."""

import difflib
import hashlib
import posixpath
import random
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from harness.checks.test_files import is_foreign, is_test_file
from harness.syntax.base import Language
from harness.syntax.mutations import WALKERS, mutations
from harness.syntax.mutations.walker import Mutation
from harness.syntax.nodes import first_line, last_line, syntax_errors
from harness.syntax.reading import language_of
from harness.system.files import scratch
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import SUBMODULE, SYMLINK
from harness.system.git.sources import Source
from harness.system.git.trees import covered
from harness.system.patterns import lazy

_LARGEST = 256 * 1024  # bytes; more than that was generated
GENERATED = f"it is larger than {_LARGEST // 1024} KB"
_NOT_THE_PROGRAM = lazy(
    r"(^|/)(\.|(checks|fixtures|third_party|venv|dist)/|(setup|noxfile)\.py$)"
    r"|\.(config|min|d)\.[cm]?[jt]s$|\.pyi$"
)
_TEST_FRAMEWORK = re.compile(
    rb"^(import|from) +(unittest|pytest|hypothesis)\b"
    rb"""|(require\(|from) *["'](node:test|vitest|mocha|chai|ava|tape?|@jest/globals)["']""",
    re.MULTILINE,
)
_LINE = lazy(r"[^\n]*\n|[^\n]+")  # git ends a line at a line feed and at nothing else


class SourceFile(NamedTuple):
    path: str  # from the checkout's root
    content: bytes
    language: Language
    lines: Collection[int] | None = None  # those that may be mutated; None for all


class Selection(NamedTuple):
    """Paths or patterns, from the checkout's root."""

    only: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def admits(self, path: str) -> bool:
        if self.only and not covered(path, map(posixpath.normpath, self.only)):
            return False
        return not covered(path, map(posixpath.normpath, self.exclude))


class Mutant(NamedTuple):
    file: SourceFile
    mutation: Mutation

    @property
    def content(self) -> bytes:
        old = self.file.content
        return old[: self.mutation.start] + self.mutation.text.encode() + old[self.mutation.end :]

    @property
    def line(self) -> int:
        return self.file.content.count(b"\n", 0, self.mutation.start) + 1

    @property
    def edits(self) -> Edits:
        return {self.file.path: File(self.content)}

    def diff(self, prefix: str = "") -> str:
        """One that `git apply` takes.

        It has no `diff --git` line. With one, git takes the path from the top of the repository, and
        silently skips the patch in a project that is a subfolder.
        """
        old, new = lines_of(self.file.content.decode()), lines_of(self.content.decode())
        path = prefix + self.file.path
        patch = ""
        for line in difflib.unified_diff(old, new, _quoted(f"a/{path}"), _quoted(f"b/{path}")):
            patch += line
            if not line.endswith("\n"):
                patch += "\n\\ No newline at end of file\n"
        return patch


class Sample(NamedTuple):
    mutants: list[Mutant]  # in random order, so that the first few are a sample too
    candidates: int | None  # how many mutations it was drawn from; None when it holds every mutant


def read_sources(source: Source, selection: Selection) -> tuple[list[SourceFile], dict[str, str]]:
    """The files to mutate, and those that should be among them but cannot be, with the reason."""
    # Writing through a link could change a file outside the checkout.
    plain = [path for path, entry in source.tree.items() if entry.mode not in (SUBMODULE, SYMLINK)]
    paths = sorted(path for path in plain if is_program(path) and selection.admits(path))
    languages = {path: language_of(path) for path in paths}
    wanted = {path: language for path, language in languages.items() if language and language in WALKERS}
    with scratch() as folder:
        source.write(wanted, folder)
        found = [SourceFile(path, (folder / path).read_bytes(), wanted[path]) for path in wanted]
    files, skipped = [], {}
    for file in found:
        if _TEST_FRAMEWORK.search(file.content):
            continue
        problem = problem_with(file)
        if problem:
            skipped[file.path.encode(errors="replace").decode()] = problem
        else:
            files.append(file)
    return files, skipped


def is_program(path: str) -> bool:
    """Whether it belongs neither to the tests, nor to a dependency, nor to the build."""
    return not (is_test_file(path) or is_foreign(path) or _NOT_THE_PROGRAM.search(path))


def problem_with(file: SourceFile) -> str | None:
    """Why it cannot be mutated. Syntax that is newer than the grammar spoils only a part of a line."""
    if len(file.content) > _LARGEST:
        return GENERATED
    try:
        file.content.decode()
        file.path.encode()
    except UnicodeError:
        return "it is not UTF-8"
    errors = syntax_errors(file.language.parse(file.content))
    if any(first_line(error) != last_line(error) for error in errors):
        return f"it cannot be read as {file.language.name}"
    return None


def sample(files: Sequence[SourceFile], limit: int, seed: int) -> Sample:
    """Up to `limit` different mutants that parse. Only those that are drawn pay for parsing."""
    candidates = [mutant for file in files for mutant in _mutants_of(file)]
    random.Random(seed).shuffle(candidates)
    seen = {(file.path, hashlib.sha256(file.content).digest()) for file in files}
    chosen: list[Mutant] = []
    for mutant in candidates:
        key = mutant.file.path, hashlib.sha256(mutant.content).digest()
        if key in seen or breaks_the_syntax(mutant.file, mutant.content):
            continue
        if len(chosen) == limit:
            return Sample(chosen, len(candidates))
        seen.add(key)
        chosen.append(mutant)
    return Sample(chosen, None)


def breaks_the_syntax(file: SourceFile, content: bytes) -> bool:
    errors = syntax_errors(file.language.parse(content))
    return bool(errors) and len(errors) > len(syntax_errors(file.language.parse(file.content)))


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def _mutants_of(file: SourceFile) -> Iterable[Mutant]:
    line, position = 1, 0
    for mutation in mutations(file.language, file.content):
        line += file.content.count(b"\n", position, mutation.start)
        position = mutation.start
        if file.lines is None or line in file.lines:
            yield Mutant(file, mutation)


def _quoted(path: str) -> str:
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", path)
    if escaped != path or " " in path:
        return f'"{escaped}"'
    return path
