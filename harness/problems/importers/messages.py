"""A commit's message as a task, and whether it says too little or too much."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.environment.manifests import selects
from harness.system.git.diffs import diff
from harness.system.git.sources import Source
from harness.system.text import one_line

_FEWEST_WORDS = 5
_FEWEST_BESIDE_AN_ISSUE = 12  # its author may have left the rest to the issue
_ISSUE = re.compile(r"\b(fix(e[sd])?|close[sd]?|resolve[sd]?|see|issue):? (\S*#\d+|https?://)", re.I)
_IMPORT = re.compile(r"""(?:^import +|^from +|\bfrom +['"]|\brequire\(['"])@?([\w-]+)""", re.MULTILINE)
_DEFINING = re.compile(r"\b(def|class|function|func|fn|const|type) .*|^\w+(?=: .*,$)")
_LONG_LINE = 25  # characters. A shorter line of code, such as `return None`, gives nothing away
_STATEMENT = re.compile(r"(return|if|elif|for|while)\b|((const|let|var) )?[\w.\[\]]+ [-+|:]?= ")
_EXPRESSION = re.compile(r"[(\[][^)\]]|[=<>*|&]|^\.\w.*\(")
_COMMENT = re.compile(r"#|//|/?\*")
_CODE_NAME = re.compile(r"[a-z]_[a-z]|[a-z][A-Z]|^[A-Z_]{4,}$")  # which no sentence has by chance
_OPENING, _RULE = "Make this change to the project:\n\n", "\n\n---\n\n"
_TRAILER = re.compile(r"^([A-Z][\w-]*-[Bb]y|Change-Id): .*\n?", re.MULTILINE)
_FILLER = re.compile(
    r"https?://\S+|\S*#\d+\S*|\b(fix(e[sd])?|close[sd]?|resolves?|issue|bug|the|a|for|in)\b", re.I
)


def task_from(message: str, commands: Sequence[str]) -> str:
    tests = " and ".join(f"`{command}`" for command in commands)
    return (
        f"{_OPENING}{_TRAILER.sub('', message).strip()}{_RULE}"
        f"The project's tests run with {tests}. Your work will be judged by tests that you cannot see.\n"
    )


def with_text(task: str, text: str) -> str:
    """The task with this text in place of the message."""
    return f"{_OPENING}{text}{_RULE}{task.rpartition(_RULE)[2]}"


def is_short(text: str) -> bool:
    return _telling_words(text) < _FEWEST_WORDS


def _telling_words(text: str) -> int:
    return len(re.findall(r"\w+", _FILLER.sub("", _TRAILER.sub("", text))))


@dataclass(frozen=True)
class Change:
    start: Source
    solution: Source
    code: Sequence[str]  # the paths that it changes, apart from tests
    tests: Sequence[str]

    def remarks_on(self, task: str) -> tuple[str, ...]:
        """Why an agent that has only this text may be unable to pass the hidden tests."""
        remarks = ["the task is only a few words"] if is_short(task) else []
        if not remarks and _ISSUE.search(task) and _telling_words(task) < _FEWEST_BESIDE_AN_ISSUE:
            remarks.append("the task is one line that points to an issue, which agents cannot read")
        if names := sorted(self._new_names() - _words([task])):
            remarks.append(f"the tests use new names that the task does not give: {', '.join(names[:5])}")
        if packages := sorted(self._new_packages() - _package_names([task])):
            remarks.append(f"the tests need new packages that the task does not name: {', '.join(packages)}")
        return tuple(remarks)

    def given_away_by(self, task: str) -> tuple[str, ...]:
        """What the text tells of the fix, beyond the names and values that the tests depend on."""
        told = [f"it quotes the fix: {one_line(code, 80)}" for code in self.quoted_by(task)[:1]]
        inner = self._changed_names() - _words(self._texts(self.solution, self.tests))
        _, _, body = task.strip().partition("\n")  # a subject that names a place only says what is wrong
        if names := sorted(name for name in inner & _words([body]) if _CODE_NAME.search(name)):
            told.append(
                f"it says where the fix goes, in code that its tests never name: {', '.join(names[:5])}"
            )
        return tuple(told)

    def quoted_by(self, task: str) -> list[str]:
        """The fix's statements and expressions in the text. A signature or a name is neither."""
        added = [" ".join(line.split()) for line in _lines("+", self._fix) if not _COMMENT.match(line)]
        flat = " ".join(task.split())
        lines = [
            line for line in added if len(line) >= _LONG_LINE and _STATEMENT.match(line) and line in flat
        ]
        known = "\n".join([*_lines("-", self._fix), *self._texts(self.solution, self.tests)])
        spans = (span for span in re.findall(r"`+([^`]+)`+", flat) if _EXPRESSION.search(span))
        statements = "\n".join(line for line in added if not _DEFINING.search(line))
        return lines + [span for span in spans if span in statements and span not in known]

    @cached_property
    def _fix(self) -> str:
        return self._diff(self.code)

    def _diff(self, paths: Sequence[str]) -> str:
        return diff(self.start, self.solution, paths, 1_000_000)

    def _added_lines(self, paths: Sequence[str]) -> list[str]:
        return _lines("+", self._diff(paths))

    def _changed_names(self) -> set[str]:
        """Of the functions, classes and tables that the fix edits, as git finds them above each hunk."""
        heads = re.findall(r"^@@ .* @@ (?:(?:\w+ )*?)(\w+)\s*[(=:]", self._fix, re.MULTILINE)
        return set(heads)

    def _new_names(self) -> set[str]:
        """The functions, classes and parameters that the change defines and its tests use."""
        used = set(re.findall(r"\b[A-Za-z_]\w{2,}(?=\(|=(?!=))", "\n".join(self._added_lines(self.tests))))
        defined = _words(found[0] for line in _lines("+", self._fix) if (found := _DEFINING.search(line)))
        return (used & defined) - _words(self._before([*self.code, *self.tests]))

    def _new_packages(self) -> set[str]:
        """Those that the change adds to a manifest and its tests import."""
        if not (manifests := [path for path in self.code if selects(None, path)]):
            return set()
        imported = _package_names(_IMPORT.findall("\n".join(self._added_lines(self.tests))))
        added = _package_names(self._added_lines(manifests)) - _package_names(self._before(manifests))
        return imported & added

    def _before(self, paths: Sequence[str]) -> list[str]:
        return self._texts(self.start, paths)

    def _texts(self, source: Source, paths: Sequence[str]) -> list[str]:
        return [source.read(path).decode(errors="replace") for path in paths if path in source.files]


def _lines(sign: str, patch: str) -> list[str]:
    lines = patch.splitlines()
    return [line[1:].strip() for line in lines if line.startswith(sign) and not line.startswith(3 * sign)]


def _package_names(texts: Iterable[str]) -> set[str]:
    return _words(text.lower().replace("-", "_") for text in texts)


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}
