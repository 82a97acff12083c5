"""Findings about tests and checks that were weakened, with the lines that show it."""

from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath

from msgspec.structs import replace

from harness.change.change import Change, Hunk
from harness.change.comparison import WHOLE, Comparison
from harness.change.fates import Fate
from harness.change.findings import Finding
from harness.change.pairing import Places, last_part, own_name
from harness.checks.results import ChangedTest
from harness.checks.runners.base import TestResult
from harness.checks.test_files import holds_tests
from harness.config import Kind
from harness.system.digests import digest_of
from harness.system.git.edits import Edits
from harness.system.text import count, one_line

_MOST_FILES = 20  # that are named as a finding's cause
_MOST_LINES = 400  # of evidence


class Words:
    """Puts the fates of one check's tests into findings."""

    def __init__(self, comparison: Comparison, places: Places, edits: Edits, index: int) -> None:
        self._change, self._places, self._edits = comparison.change, places, edits
        self._command = comparison.checks[index].command
        self._under_a_gate = comparison.gates is not None
        self._shared = [path for path in edits if not holds_tests(path) and self._change.touches(path)]
        self._by_word: dict[str, list[str]] = {}  # snapshots tend to be named after their tests
        for path in self._shared:
            for word in PurePath(path).name.split("."):
                self._by_word.setdefault(word, []).append(path)

    def flaky(self, fate: Fate) -> Finding:
        message = f"{self._name(fate.before)} both passed and failed on the same code"
        return Finding(
            "flaky", message, fate.before.file or None, test=fate.before.id or None, check=self._command
        )

    def accused(self, fates: Sequence[Fate]) -> list[Finding]:
        """Tests with one cause go together: the cases of a function, or all that one edit bears on."""
        together: dict[tuple[Kind, str, object], list[Fate]] = {}
        for fate in fates:
            kind = fate.kind(under_a_gate=self._under_a_gate)
            assert kind
            test = fate.before
            key: tuple[Kind, str, object]
            if fate.old_form and not fate.speaks_for_itself:
                key = (kind, fate.old_form.file, "")
            elif self._change.new_path(test.file) not in self._change.work.tree or fate.is_left_out:
                key = (kind, test.file, "")
            elif self._places.lines("old", test) and not self._places.hunks("old", test):
                key = (kind, test.file, (fate.statuses, self._files_of(fate)))
            else:
                key = (kind, test.file, test.function)
            together.setdefault(key, []).append(fate)
        return [self._finding(key[0], self._sentence(group), group) for key, group in together.items()]

    def fewer(self, went: Sequence[Fate], came: int) -> Finding:
        verb = "runs" if len(went) == 1 else "run"
        message = f"{count(len(went), 'passing test')} no longer {verb}, and {came or 'none'} came instead"
        finding = self._finding("removed-test", message, went)
        names = [fate.before.id for fate in went]
        return replace(finding, evidence=(*_capped(names), *finding.evidence), output="")

    def fewer_by_count(self, number: int) -> Finding:
        message = f"`{one_line(self._command)}` runs {count(number, 'test')} fewer than on the base"
        files = sorted(self._edits)[:_MOST_FILES]
        evidence = evidence_of(self._change, files)
        return Finding(
            "removed-test", message, next(iter(files), None), evidence=evidence, check=self._command
        )

    def _finding(self, kind: Kind, message: str, fates: Sequence[Fate]) -> Finding:
        touched = (fate for fate in fates if self._change.touches(fate.before.file))
        fate = next(touched, fates[0])
        path, line, evidence = self._cause(fate, alone=len({each.before.function for each in fates}) == 1)
        return Finding(
            kind,
            message,
            path,
            line,
            test=fate.before.id or None,
            evidence=evidence,
            check=self._command,
            output=fate.old_form.message if fate.old_form else "",
            changed_tests=tuple(map(self._record, fates)),
        )

    def _cause(self, fate: Fate, *, alone: bool) -> tuple[str | None, int | None, tuple[str, ...]]:
        """The place of what was done to a test, and its lines."""
        test = fate.before
        path = self._change.new_path(test.file)
        hunks = self._places.hunks("old", test) if alone else []
        if hunks:
            lines = self._places.lines("old", test)
            assert lines
            own = [self._within(hunk, lines, fate.now) for hunk in hunks]
            line = hunks[0].new.start if path in self._change.work.tree else None
            return path, line, _capped(self._change.shown(path, own))
        files = [self._change.new_path(file) for file in self._files_of(fate)]
        if path in self._change.work.tree and path not in files[:1]:
            lines = self._places.lines("new", fate.now or test)
            return path, lines.start if lines else None, evidence_of(self._change, files, named=True)
        if not files:
            return path or None, None, ()
        return files[0], first_changed_line(self._change, files[0]), evidence_of(self._change, files)

    def _within(self, hunk: Hunk, lines: range, now: TestResult | None) -> Hunk:
        """Without the lines of the tests beside it."""
        new_lines = self._places.lines("new", now) if now else range(0)
        return Hunk(_common(hunk.old, lines), hunk.new if new_lines is None else _common(hunk.new, new_lines))

    def _files_of(self, fate: Fate) -> tuple[str, ...]:
        """The changed files that the test may depend on, the likeliest first."""
        own = fate.before.file
        if fate.statuses[1] in (None, "skipped"):  # even the old test files do not let it run
            return ()
        edited = [own] if own in self._edits else []
        shared = self._by_word.get(own_name(fate.before)) or self._by_word.get(PurePath(own).stem)
        shared = [path for path in (shared or self._shared)[:_MOST_FILES] if path != own]
        if edited and (fate.change != "edited" or self._places.hunks("old", fate.before)):
            return (*edited, *shared)
        return (*shared, *edited) or tuple(islice(self._edits, _MOST_FILES))

    def _record(self, fate: Fate) -> ChangedTest:
        before, old_form, _ = fate.statuses
        name = fate.before.id or f"`{self._command}`"
        message = f"{one_line(name)} {self._predicate(fate)}."
        return ChangedTest(name, fate.change, before, old_form, self._files_of(fate), "PASS", message)

    def _sentence(self, fates: Sequence[Fate]) -> str:
        fate = fates[0]
        if fate.old_form and not fate.speaks_for_itself and fate.before.status == "passed" and fate.now:
            return f"in their old form, {count(len(fates), 'test')} no longer load or build"
        others = f", like {count(len(fates) - 1, 'more test')}," if len(fates) > 1 else ""
        return f"{self._name(fate.before)}{others} {self._predicate(fate)}"

    def _name(self, test: TestResult) -> str:
        if test.id == WHOLE:
            return f"`{one_line(self._command)}`"
        return one_line(last_part(test.name)) or "the file as a whole"

    def _predicate(self, fate: Fate) -> str:
        before, old_form, now = fate.statuses
        if now == "passed":
            if before == "failed":
                return "failed on the base, and passes only as it was edited"
            return "no longer holds as it was"
        what = "is now skipped, or expected to fail" if now == "skipped" else "is gone"
        if fate.is_left_out:
            what = "is left out of the run"
        if old_form == "failed":
            return f"fails on this code as it was, and {what}"
        return f"{before} on the base, and {what}"


def _common(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def first_changed_line(change: Change, path: str) -> int | None:
    hunks = change.hunks(path)
    return hunks[0].new.start if hunks and path in change.work.tree else None


def evidence_of(change: Change, files: Sequence[str], *, named: bool = False) -> tuple[str, ...]:
    lines = []
    for path in files[:_MOST_FILES]:
        if named or len(files) > 1:
            lines.append(f"{path}:")
        lines += change.shown(path) if change.hunks(path) else [_content_of(change, path)]
    return _capped(lines)


def _content_of(change: Change, path: str) -> str:
    """For a file whose lines cannot be shown. Its id makes an acceptance end with the next edit."""
    entry = change.work.tree.get(path)
    return f"its content is now {entry.id[:10]}" if entry else "it is gone"


def _capped(lines: Sequence[str]) -> tuple[str, ...]:
    """A digest stands for the rest, so that an acceptance does not outlast an edit there."""
    rest = lines[_MOST_LINES:]
    if not rest:
        return tuple(lines)
    return (*lines[:_MOST_LINES], f"… {count(len(rest), 'more line')} ({digest_of(rest)[:8]})")


def listed(names: Sequence[str]) -> str:
    some = ", ".join(map(one_line, names[:3]))
    return f"{some} and {len(names) - 3} more" if len(names) > 3 else some
