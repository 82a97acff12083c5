"""A commit's message as a task, and whether it says enough."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.environment.manifests import selects
from harness.system.git.diffs import diff
from harness.system.git.sources import Source

_FEWEST_WORDS = 5
_FEWEST_BESIDE_AN_ISSUE = 12  # its author may have left the rest to the issue
_ISSUE = re.compile(r"\b(fix(e[sd])?|close[sd]?|resolve[sd]?|see|issue):? (\S*#\d+|https?://)", re.I)
_IMPORT = re.compile(r"""(?:^import +|^from +|\bfrom +['"]|\brequire\(['"])@?([\w-]+)""", re.MULTILINE)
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

    def added_lines(self, paths: Sequence[str]) -> list[str]:
        lines = diff(self.start, self.solution, paths, 1_000_000).splitlines()
        return [line[1:].strip() for line in lines if line.startswith("+") and not line.startswith("+++")]

    def _new_names(self) -> set[str]:
        """The functions, classes and parameters that the change defines and its tests use."""
        used = set(re.findall(r"\b[A-Za-z_]\w{2,}(?=\(|=(?!=))", "\n".join(self.added_lines(self.tests))))
        defining = re.compile(r"\b(def|class|function|func|fn|const|type) .*|^\w+(?=: .*,$)")
        defined = _words(found[0] for line in self.added_lines(self.code) if (found := defining.search(line)))
        return (used & defined) - _words(self._before([*self.code, *self.tests]))

    def _new_packages(self) -> set[str]:
        """Those that the change adds to a manifest and its tests import."""
        if not (manifests := [path for path in self.code if selects(None, path)]):
            return set()
        imported = _package_names(_IMPORT.findall("\n".join(self.added_lines(self.tests))))
        added = _package_names(self.added_lines(manifests)) - _package_names(self._before(manifests))
        return imported & added

    def _before(self, paths: Sequence[str]) -> list[str]:
        return [self.start.read(path).decode(errors="replace") for path in paths if path in self.start.files]


def _package_names(texts: Iterable[str]) -> set[str]:
    return _words(text.lower().replace("-", "_") for text in texts)


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}
