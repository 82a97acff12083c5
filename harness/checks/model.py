"""A check: one shell command, and what it must do. Runs store these, so fields are only ever added."""

from typing import Literal

from msgspec import Struct

Bounds = tuple[int, int | None]  # the least and the most


def describe_bounds(bounds: Bounds) -> str:
    least, most = bounds
    if least == most:
        return str(least)
    if most is None:
        return f"at least {least}"
    return f"at most {most}"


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
        bounds = self.number or self.lines
        if bounds and bounds[0] == 0:
            return True
        return self.no_output or self.stdout == "0"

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
    may_print: str = ""  # a comment that may be a description or the wanted output
