"""What a plan says, once read."""

from typing import Literal

from msgspec import Struct


class Expectation(Struct, frozen=True, omit_defaults=True):
    """What a check must do. Every part that is set has to hold."""

    status: int | Literal["non-zero"] = 0
    stdout: str | None = None  # exact, apart from outer white space and line-end style
    transcript: bool = False  # `stdout` is what a terminal showed, so stderr may be part of it
    contains: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()  # Python regular expressions, searched with re.MULTILINE
    no_output: bool = False
    clean_error: bool = False  # a message on stderr, and no traceback
    exception: str | None = None  # the exception that must end the program
    unclear: str | None = None  # looked like an expectation but was not understood: never a PASS
    no_warnings: bool = False

    @property
    def reads_stdout(self) -> bool:
        return self.stdout is not None or bool(self.contains or self.matches or self.no_output)

    @property
    def reads_stderr(self) -> bool:
        return bool(self.transcript or self.clean_error or self.exception or self.no_warnings)

    @property
    def finds_nothing(self) -> bool:
        """Whether this is what a search without a match prints: nothing, or a count of 0."""
        return self.no_output or self.stdout == "0"

    def describe(self) -> str:
        """The expectation in words, for people and for the `expect` field of the JSON."""
        parts = ["non-zero exit" if self.status == "non-zero" else f"exit {self.status}"]
        if self.stdout is not None:
            parts.append(f"prints {self.stdout!r}")
        parts += [f"contains {text!r}" for text in self.contains]
        parts += [f"matches /{pattern}/" for pattern in self.matches]
        if self.no_output:
            parts.append("no output")
        if self.no_warnings:
            parts.append("no warnings")
        if self.clean_error:
            parts.append("error to stderr")
        if self.exception:
            parts.append(self.exception)
        if self.unclear:
            parts.append(f"not understood: {self.unclear!r}")
        return ", ".join(parts)


class Check(Struct, frozen=True, omit_defaults=True):
    """One shell command with its expectation."""

    command: str  # valid bash by itself, without its trailing comment
    line: int
    expect: Expectation = Expectation()
    gates: tuple[str, ...] = ()  # those it counts for, lent ones too; none means the phase as a whole
    # It only changes the shell (cd, export, source...) or starts background jobs, so it runs in the
    # phase's own shell. It can fail a gate but is no evidence for one.
    stateful: bool = False
    holds_on_empty: bool = False  # marked as meant to pass on an empty workspace
    timeout: float | None = None  # seconds, in place of the setting
    comment: str = ""  # the words that `expect` was read from
    inline: bool = False  # written in a sentence or a table, not in a fence


class Gate(Struct, frozen=True, omit_defaults=True):
    """One item of a Definition of Done."""

    id: str
    title: str
    line: int
    text: str = ""
    manual: bool = False
    via: str | None = None  # the gate whose checks it borrows, or "phase" under `unlinked: cover`


class Note(Struct, frozen=True):
    """A remark on one line of a plan. An error makes `verify` refuse the plan."""

    level: Literal["error", "warning", "skipped"]
    line: int
    message: str


class Phase(Struct, frozen=True, omit_defaults=True):
    """One plan file."""

    name: str
    path: str  # as shown to people
    text: str  # decoded, with "\n" line ends
    gates: tuple[Gate, ...] = ()
    checks: tuple[Check, ...] = ()  # in the order in which they run
    notes: tuple[Note, ...] = ()
    parallel: bool = False
    may_change: tuple[str, ...] = ()  # test files, folders or patterns in the workspace that are not guarded

    @property
    def checked_gates(self) -> set[str]:
        """The ids of the gates that have a check which can be evidence for them."""
        return {gate for check in self.checks if not check.stateful for gate in check.gates}
