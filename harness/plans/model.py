"""What a plan says, once read."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct

CHECKS_SUFFIX = ".checks.md"  # of the file of drafted checks beside a plan
Bounds = tuple[int, int | None]  # the least and the most


def describe_bounds(bounds: Bounds) -> str:
    least, most = bounds
    return str(least) if least == most else f"at least {least}" if most is None else f"at most {most}"


class Expectation(Struct, frozen=True, omit_defaults=True):
    """What a check must do. Every part that is set has to hold."""

    status: int | Literal["non-zero"] = 0
    stdout: str | None = None  # exact, apart from outer white space and line-end style
    transcript: bool = False  # the output is what a terminal showed, so stderr may be part of it
    contains: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()  # Python regular expressions, searched with re.MULTILINE
    no_output: bool = False
    clean_error: bool = False  # a message on stderr, and no traceback
    exception: str | None = None  # the exception that must end the program
    unclear: str | None = None  # looked like an expectation but was not understood: never a PASS
    no_warnings: bool = False
    number: Bounds | None = None  # stdout is a count within these
    lines: Bounds | None = None  # of stdout
    min_tests: int = 0  # so many tests must be reported as passed

    @property
    def reads_stdout(self) -> bool:
        return self.stdout is not None or bool(
            self.contains or self.matches or self.no_output or self.number or self.lines
        )

    @property
    def reads_stderr(self) -> bool:
        return bool(self.transcript or self.clean_error or self.exception or self.no_warnings)

    @property
    def finds_nothing(self) -> bool:
        """Whether this is what a search without a match prints: nothing, or a count of 0."""
        return self.no_output or self.stdout == "0" or (self.number or self.lines or (1,))[0] == 0

    def describe(self) -> str:
        """The expectation in words, for people and for the `expect` field of the JSON."""
        parts = ["non-zero exit" if self.status == "non-zero" else f"exit {self.status}"]
        if self.stdout is not None:
            parts.append(f"prints {self.stdout!r}")
        parts += [f"contains {text!r}" for text in self.contains]
        parts += [f"matches /{pattern}/" for pattern in self.matches]
        others = (
            self.number and f"a count of {describe_bounds(self.number)}",
            self.lines and f"lines of output: {describe_bounds(self.lines)}",
            self.min_tests and f"passing tests: at least {self.min_tests}",
            self.no_output and "no output",
            self.no_warnings and "no warnings",
            self.clean_error and "error to stderr",
            self.exception,
            self.unclear and f"not understood: {self.unclear!r}",
        )
        parts += [part for part in others if part]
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
    drafted_in: str = ""  # the file of drafted checks that holds `line`, when the plan itself does not


class Gate(Struct, frozen=True, omit_defaults=True):
    """One item of a Definition of Done."""

    id: str
    title: str
    line: int
    text: str = ""
    manual: bool = False
    via: str | None = None  # the gate or task whose checks it borrows, or "phase" for the unlinked ones
    parent: str | None = None  # the gate of which it is a sub-criterion
    for_judge: str = ""  # why no command can show it, according to the drafted checks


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
    optional: tuple[Gate, ...] = ()  # shown, but neither checked nor needed for a pass
    drafted: str = ""  # the text of NAME.checks.md, whose checks are among `checks`
    foreign: bool = False  # in a generator's form, where no Verify section can be added

    @property
    def checked_gates(self) -> set[str]:
        """The ids of the gates that have a check which can be evidence for them."""
        return {gate for check in self.checks if not check.stateful for gate in check.gates}

    @property
    def passable_gates(self) -> set[str]:
        """The ids of the gates that can pass by their checks alone."""
        doubtful = {
            gate
            for check in self.checks
            if check.expect.unclear and not check.stateful
            for gate in check.gates
        }
        return self.checked_gates - doubtful

    def unproven(self, recorded: Mapping[str, str], judged: Collection[str] = ()) -> list[str]:
        """The gates that a stored result for this very text does not settle, as it was read less strictly.

        `recorded` has each gate's verdict. A sub-criterion with a check was then a part of its parent.
        """
        passable = self.passable_gates
        return [
            gate.id
            for gate in self.gates
            if (gate.id not in recorded and not (gate.parent and gate.id in passable))
            or (recorded.get(gate.id) == "PASS" and gate.id not in passable and gate.id not in judged)
        ]
