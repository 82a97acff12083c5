"""Changed code that the tests run past: a hunk that can be undone, or a line that can be mutated."""

import difflib
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.change.change import Change, Hunk
from harness.change.findings import Finding
from harness.change.mutants.baseline import CheckList, CleanRunFailed, clean_run
from harness.change.mutants.faults import (
    Mutant,
    SourceFile,
    breaks_the_syntax,
    is_program,
    lines_of,
    problem_with,
    sample,
)
from harness.change.mutants.runner import Target
from harness.change.mutants.search import MutantSearch, prepare
from harness.change.unfinished import is_generated
from harness.checks.model import Check
from harness.checks.runner import retried
from harness.environment.environment import Environment
from harness.syntax.mutations.walker import Mutation
from harness.syntax.reading import function_at, language_of, same_code, statement_lines, with_inner_tests
from harness.system.text import count
from harness.system.threads import Stop

_HUNKS = 30
_MUTANTS = 60
_SECONDS = 300  # no further fault is started after this
_EVIDENCE_LINES = 5  # of each side


class _Fault(NamedTuple):
    mutant: Mutant
    lines: range  # of the work; if it goes unnoticed, other faults in them would add nothing
    hunk: Hunk | None = None


def unnoticed(change: Change, environment: Environment, checks: Sequence[Check], stop: Stop) -> list[Finding]:
    """The faults in the changed lines with which these checks, which pass on the work, still pass.

    Only a fault that goes unnoticed tells anything. An undone hunk may be caught just because a name is
    then missing, so its lines are mutated all the same.
    """
    files = list(_changed_files(change))
    undone = (fault for file in files for fault in _Undoing(change, file).faults())
    hunks = list(itertools.islice(undone, _HUNKS + 1))
    drawn = sample(files, _MUTANTS, seed=0)
    faults = hunks[:_HUNKS] + [
        _Fault(mutant, range(mutant.line, mutant.line + 1)) for mutant in drawn.mutants
    ]
    if not faults or not checks:
        return []
    is_sample = len(hunks) > _HUNKS or drawn.candidates is not None
    target = Target(change.work, environment)

    def attempt() -> list[Finding]:
        with target.pool_for(len(faults), None, stop) as pool:
            batches = clean_run(pool, [CheckList("checks", "", checks)], stop)
            search = prepare(target, pool, batches, files, stop)
            if not search.probes:
                return [_not_all_tried("no fault was tried, as the tests fail when only a comment is added")]
            return _search(change, search, faults, is_sample, stop)

    try:
        return retried(attempt)
    except CleanRunFailed:
        return [_not_all_tried("no fault was tried, as the tests did not pass again on the unchanged work")]


def _search(
    change: Change, search: MutantSearch, faults: list[_Fault], is_sample: bool, stop: Stop
) -> list[Finding]:
    by_mutant = {id(fault.mutant): fault for fault in faults}
    missed: list[_Fault] = []
    decided: set[int] = set()

    def is_wanted(mutant: Mutant) -> bool:
        return not any(_covers(other, by_mutant[id(mutant)]) for other in missed)

    for attempt in search.attempt_in_turns([fault.mutant for fault in faults], is_wanted, _SECONDS, stop):
        if attempt.fate == "survived" and is_wanted(attempt.mutant):
            missed.append(by_mutant[id(attempt.mutant)])
        if attempt.fate != "undecided":
            decided.add(id(attempt.mutant))
    missed.sort(key=lambda fault: (fault.mutant.file.path, fault.lines.start))
    findings = [_finding(change, fault) for fault in missed]
    left = [fault for fault in faults if id(fault.mutant) not in decided and is_wanted(fault.mutant)]
    if left or is_sample:
        tried = count(len(decided), "fault")
        findings.append(_not_all_tried(f"the search was cut short after {tried}, so more may go unnoticed"))
    return findings


def _covers(known: _Fault, other: _Fault) -> bool:
    same_file = known.mutant.file.path == other.mutant.file.path
    return same_file and other.hunk is None and other.lines.start in known.lines


def _changed_files(change: Change) -> Iterator[SourceFile]:
    for path in filter(is_program, change.outside_tests):
        language = language_of(path)
        if language is None or not change.new(path):
            continue
        file = SourceFile(path, change.new(path), language, frozenset(change.lines(path)))
        if problem_with(file) or is_generated(file.content):
            continue
        if not same_code(path, change.old(change.old_path(path)), file.content):
            yield file


class _Undoing:
    """The hunks of one file, each as a fault that puts the base's lines back."""

    def __init__(self, change: Change, file: SourceFile) -> None:
        old = change.old(change.old_path(file.path))
        self._file, self._hunks = file, change.hunks(file.path)
        self._old, self._new = lines_of(old.decode(errors="replace")), lines_of(file.content.decode())
        self._old_statements = statement_lines(file.path, old)
        self._new_statements = statement_lines(file.path, file.content)
        self._old_function_at = function_at(file.path, old)
        self._functions = set(map(function_at(file.path, file.content), self._new_statements))
        self._declarations = [hunk for hunk in self._hunks if not self._holds_a_statement(hunk)]

    def faults(self) -> Iterator[_Fault]:
        file = self._file
        for hunk in filter(self._is_worth_undoing, self._hunks):
            content = self._without([hunk, *self._needed_by(hunk)]).encode()
            content = with_inner_tests(file.path, content, file.content)
            if not same_code(file.path, content, file.content) and not breaks_the_syntax(file, content):
                whole = Mutation(0, len(file.content), content.decode(), "undone hunk")
                yield _Fault(Mutant(file, whole), hunk.new, hunk)

    def _holds_a_statement(self, hunk: Hunk) -> bool:
        return not (self._new_statements.isdisjoint(hunk.new) and self._old_statements.isdisjoint(hunk.old))

    def _is_worth_undoing(self, hunk: Hunk) -> bool:
        if not self._new_statements.isdisjoint(hunk.new):
            return True
        # No test could notice that a function which nothing calls is back.
        removed = self._old_statements.intersection(hunk.old)
        return any(self._old_function_at(line) in self._functions for line in removed)

    def _needed_by(self, hunk: Hunk) -> Iterator[Hunk]:
        """The edits of imports and types without which undoing it would only break a name."""
        needed = _words(_part(self._old, hunk.old))
        dropped = _words(_part(self._new, hunk.new))
        for other in self._declarations:
            before, after = _words(_part(self._old, other.old)), _words(_part(self._new, other.new))
            unused = (after - before) & dropped  # which Go refuses
            if unused:
                unused -= _words(self._without([hunk, other]))
            if unused or (before - after) & needed:
                yield other

    def _without(self, hunks: list[Hunk]) -> str:
        lines = self._new[:]
        for hunk in sorted(hunks, key=lambda one: one.new.start, reverse=True):
            lines[hunk.new.start - 1 : hunk.new.stop - 1] = [_part(self._old, hunk.old)]
        return "".join(lines)


def _part(lines: list[str], numbers: range) -> str:
    return "".join(lines[numbers.start - 1 : numbers.stop - 1])


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _finding(change: Change, fault: _Fault) -> Finding:
    file, line = fault.mutant.file, fault.lines.start
    new = lines_of(file.content.decode())
    if fault.hunk is None:
        message = f"all tests pass with this fault put in ({fault.mutant.mutation.operator})"
        differences = difflib.unified_diff(new, lines_of(fault.mutant.content.decode()), n=0)
        body = list(differences)[3:]
        removed = "".join(text[1:] for text in body if text.startswith("-"))
        added = "".join(text[1:] for text in body if text.startswith("+"))
    else:
        message = "all tests pass with this part of the change undone"
        old = lines_of(change.old(change.old_path(file.path)).decode(errors="replace"))
        removed, added = _part(old, fault.hunk.old), _part(new, fault.hunk.new)
    last_line = fault.lines[-1] if len(fault.lines) > 1 else None
    evidence = (*_quoted("-", removed), *_quoted("+", added))
    return Finding("unnoticed", message, file.path, min(line, len(new)), last_line, evidence=evidence)


def _quoted(sign: str, text: str) -> list[str]:
    lines = [line for line in textwrap.dedent(text).splitlines() if line.strip()]
    if len(lines) > _EVIDENCE_LINES:
        lines[_EVIDENCE_LINES - 1 :] = ["..."]
    return [f"{sign} {line}" for line in lines]


def _not_all_tried(message: str) -> Finding:
    return Finding("unnoticed", message)
