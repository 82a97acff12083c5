"""Checks while they are being read: a later comment or sentence may still add to them."""

import re
from typing import Literal

from msgspec import Struct

from harness.checks import shell_text as split_commands
from harness.errors import HarnessError
from harness.plans.commands import text as commands
from harness.plans.commands.syntax import syntax_error
from harness.plans.expectations import reader as expect
from harness.plans.gates.tags import Tagged, Tags
from harness.plans.model import Note

MAX_CHECKS = 20_000
_MAX_ERRORS = 50


class Draft(Struct):
    command: split_commands.Command
    line: int
    gates: tuple[str, ...]
    reading: expect.Reading
    stateful: bool
    inline: bool = False
    comment: str = ""
    tagged: bool = False  # a comment names a gate
    drafted_in: str = ""
    work: bool = False  # see `Site.work`
    folder: str = ""  # where the words around it say to run it

    @property
    def kind(self) -> commands.Kind:
        return commands.kind(self.command.text)

    def expect(self, reading: expect.Reading, source: str = "") -> None:
        self.reading = expect.combine(self.reading, reading)
        self.comment = "; ".join(filter(None, (self.comment, source)))[:400]

    def link(self, gates: tuple[str, ...]) -> None:
        self.gates = tuple(dict.fromkeys(self.gates + gates)) if self.gates else gates


class Drafts:
    """The checks and notes of one file."""

    def __init__(self, tags: Tags, path: str, *, foreign: bool = False) -> None:
        self.foreign = foreign  # see `Contents.foreign`
        self.doubts = 0  # how often bash was asked about a command
        self.tags = tags
        self.path = path
        self.checks: list[Draft] = []
        self.notes: list[Note] = []
        self.missing: dict[str, str] = {}  # for a gate, something that it asks for and that is not run

    @property
    def has_tags(self) -> bool:
        """Whether the plan tags a command, and so was written for this harness."""
        return any(draft.tagged and not draft.drafted_in for draft in self.checks)

    def add(self, command: split_commands.Command, line: int, gates: tuple[str, ...]) -> Draft:
        """Add a command, with what its trailing comment says."""
        if len(self.checks) >= MAX_CHECKS:
            raise HarnessError(
                f"{self.path}:{line}: more than {MAX_CHECKS:,} checks. Split the plan into phases."
            )
        command = split_commands.without_exit(command)
        tagged = self.tagged(command.comment, line)
        draft = Draft(
            command,
            line,
            gates,
            expect.read(tagged.rest, kind=commands.kind(command.text)) if tagged.rest else expect.NOTHING,
            split_commands.is_stateful(command),
            comment=tagged.rest,
            tagged=tagged.found,
        )
        draft.link(tagged.gates)
        if not draft.gates and not tagged.found and (late := re.search(r"\bD\d+\b", command.comment)):
            self.warn(line, f"{late[0]} is not read as a tag: put it at the start of the comment")
        self.checks.append(draft)
        return draft

    def tagged(self, comment: str, line: int) -> Tagged:
        return self.report(self.tags.read(comment), line)

    def report(self, tagged: Tagged, line: int) -> Tagged:
        level: Literal["skipped", "error"] = "skipped" if self.foreign else "error"
        self.notes += [Note(level, line, message) for message in tagged.errors]
        self.notes += [Note("warning", line, message) for message in tagged.warnings]
        return tagged

    def warn(self, line: int, message: str) -> None:
        self.notes.append(Note("warning", line, message))

    def skip(self, line: int, message: str) -> None:
        self.notes.append(Note("skipped", line, message))

    def review(self) -> None:
        """Note what is wrong or doubtful in each command."""
        errors = 0
        for draft in self.checks:
            command, wanted = draft.command, draft.reading.expect
            if blank := commands.placeholder(command):
                self.notes.append(Note("error", draft.line, f"{blank} is a placeholder: fill it in"))
            # Each syntax error costs a process, and the plan is refused in any case.
            elif errors < _MAX_ERRORS and (cause := syntax_error(command)):
                errors += 1
                message = f"shell syntax error in `{short(command.text)}`: {cause}"
                self.notes.append(Note("error", draft.line, message))
            if wanted.unclear:
                self.warn(
                    draft.line, f'"{short(wanted.unclear)}" is not understood, so this check cannot pass'
                )
            for message in commands.hazards(
                command, stateful=draft.stateful, status_only=not wanted.reads_stdout
            ):
                self.warn(draft.line, message)


def short(text: str, limit: int = 60) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
