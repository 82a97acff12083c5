"""Checks while they are being read: a later comment or sentence may still add to them."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from harness.checks import shell_text
from harness.checks.shell_text import ShellCommand
from harness.errors import HarnessError
from harness.plans.commands import actions, kinds
from harness.plans.commands import text as commands
from harness.plans.expectations import reader as expect
from harness.plans.gates.tags import Tagged, Tags
from harness.plans.model import Note
from harness.system.patterns import lazy

MAX_CHECKS = 20_000
_MAX_ERRORS = 50
_HIDDEN = lazy(r"(?:\|\| *(?:true|:|exit 0|echo\b[^;&|]{0,200})|; *(?:true|exit 0|echo\b[^;&|]{0,200}))$")
_HOME = lazy(r"(?<![\w.])/(?:Users|home)/\w[^\s'\"]*")
_VARIABLE = lazy(r"\$\{?([A-Z][A-Z\d_]*(?:KEY|TOKEN|SECRET|PASSWORD|URL|_ID|HOST)|KEY|TOKEN)\b(?!:?[-=+?])")


class Draft(Struct, eq=False):
    command: ShellCommand
    line: int
    gates: tuple[str, ...]
    reading: expect.Reading
    stateful: bool
    inline: bool = False
    comment: str = ""
    tagged: bool = False  # a comment names a gate
    drafted_in: str = ""
    may_print: str = ""  # see `Check.may_print`
    work: bool = False  # see `Site.work`
    folder: str = ""  # where the words around it say to run it

    @property
    def kind(self) -> kinds.Kind:
        return kinds.kind(self.command.text)

    def expect(self, reading: expect.Reading, source: str = "") -> None:
        self.reading = expect.combine(self.reading, reading)
        self.comment = "; ".join(filter(None, (self.comment, source)))[:400]

    def note_comment(self, comment: str) -> None:
        """A trailing or tagged comment that expects nothing describes the command, or else is its output."""
        if self.kind not in ("judges", "quiet") and self.command.text != "true":
            self.may_print = comment

    def link(self, gates: tuple[str, ...]) -> None:
        self.gates = tuple(dict.fromkeys(self.gates + gates))


class Drafts:
    """The checks and notes of one file."""

    def __init__(self, tags: Tags, path: str, *, foreign: bool = False) -> None:
        self.foreign = foreign  # see `Contents.foreign`
        self.lenient = foreign  # the site at hand is read so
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

    def add(self, command: ShellCommand, line: int, gates: tuple[str, ...]) -> Draft:
        """Add a command, with what its trailing comment says."""
        if len(self.checks) >= MAX_CHECKS:
            raise HarnessError(
                f"{self.path}:{line}: more than {MAX_CHECKS:,} checks. Split the plan into phases."
            )
        command = shell_text.without_exit(command)
        tagged = self.tagged(command.comment, line)
        draft = Draft(command, line, gates, expect.NOTHING, shell_text.is_stateful(command))
        draft.comment, draft.tagged = tagged.rest, tagged.found
        if tagged.rest:
            draft.reading = expect.read(tagged.rest, kind=draft.kind)
            draft.note_comment(tagged.rest)
        draft.link(tagged.gates)
        late = re.search(r"\bD\d+\b", command.comment)
        if late and not draft.gates and not tagged.found:
            self.warn(line, f"{late[0]} is not read as a tag: put it at the start of the comment")
        self.checks.append(draft)
        return draft

    def tagged(self, comment: str, line: int) -> Tagged:
        return self.report(self.tags.read(comment), line)

    def report(self, tagged: Tagged, line: int) -> Tagged:
        level: Literal["skipped", "error"] = "error"
        if self.lenient:
            level = "skipped"
        self.notes += [Note(level, line, message) for message in tagged.errors]
        self.notes += [Note("warning", line, message) for message in tagged.warnings]
        return tagged

    def warn(self, line: int, message: str) -> None:
        self.notes.append(Note("warning", line, message))

    def skip(self, line: int, message: str) -> None:
        self.notes.append(Note("skipped", line, message))

    def refuse(self, line: int, message: str) -> None:
        self.notes.append(Note("error", line, message))

    def evidence(self) -> dict[str, list[Draft]]:
        """For each gate that has any, the checks that can pass it."""
        own: dict[str, list[Draft]] = {}
        for draft in self.checks:
            if not draft.stateful:
                for name in draft.gates:
                    own.setdefault(name, []).append(draft)
        return own

    def review(self) -> None:
        """Note what is wrong or doubtful in each command."""
        errors = 0
        for draft in self.checks:
            if blank := commands.placeholder(draft.command):
                self.refuse(draft.line, f"{blank} is a placeholder: fill it in")
            # Each syntax error costs a process, and the plan is refused in any case.
            elif errors < _MAX_ERRORS and (cause := commands.syntax_error(draft.command)):
                errors += 1
                self.refuse(draft.line, f"shell syntax error in `{short(draft.command.text)}`: {cause}")
            if words := draft.reading.expect.unclear:
                self.warn(draft.line, f'"{short(words)}" is not understood, so this check cannot pass')
            for message in _hazards(draft):
                self.warn(draft.line, message)

    def warn_of_variables(self) -> None:
        """`$API_KEY` may be a blank to fill in, or come from the settings; only the author knows."""
        known: set[str] = set()
        for draft in self.checks:
            known.update(re.findall(r"\b(\w+)=", draft.command.text))
            for name in _VARIABLE.findall(draft.command.text):
                if name not in known:
                    known.add(name)
                    advice = "it is empty unless `env` in the settings names it"
                    self.warn(draft.line, f"the plan does not set ${name}: {advice}")


def hiding_end(command: ShellCommand) -> str:
    """The end of the command, if that gives it status 0 whatever happened before."""
    hidden = _HIDDEN.search(command.bare)
    if not hidden:
        return ""
    before, echo, _ = hidden[0].partition("echo")
    if not echo:
        return before
    if before.startswith(";") and ("set -e" in command.top or ">" in hidden[0]):
        return ""
    return f"{before}echo …"


def _hazards(draft: Draft) -> Iterator[str]:
    command = draft.command
    if actions.never_ends(command):
        yield "this looks like a server or a watch mode, which never ends: start it with `&`"
    wanted, ending = draft.reading.expect, hiding_end(command)
    if ending and not (draft.stateful or wanted.reads_stdout):
        yield f"`{ending}` hides the exit status"
    if not draft.stateful and "&&" in command.top:
        last = shell_text.statements(command)[-1][0]
        if shell_text.changes_shell(last):
            yield f"`{last.split()[0]}` lasts only when it has a line of its own"
    if command.bare.startswith("sudo ") or actions.ships(command) == "deploys":
        yield f"`{short(command.text, 40)}` may change things outside the checkout"
    if home := _HOME.search(command.text):
        yield f"{home[0][:80]} is a path on one machine; checks run in a new checkout, so make it relative"
    if mark := re.search(r"[“”‘’]|(?<= )[–—−](?=\w)", command.bare):
        yield f"bash does not read {mark[0]!r} as a quote or a hyphen"


def short(text: str, limit: int = 60) -> str:
    line = " ".join(text[: limit * 4].split())
    if len(line) > limit:
        return line[: limit - 1] + "…"
    return line
