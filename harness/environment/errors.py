"""The ways in which an environment can fail."""

import re
from typing import Literal, Self

from harness.errors import HarnessError
from harness.system.secrets import Secrets
from harness.system.shell import CommandResult

Stage = Literal["install", "setup", "service"]
_SHOWN = 2000  # characters at the end of the output
_INSTALL_ADVICE = (
    ". `install` sees only the files of `install_from`, so it takes dependencies only: "
    "the project itself and its lifecycle scripts belong in `setup`"
)


class PreparationError(HarnessError):
    """A line of `install` or `setup` failed, or a service did not become ready."""

    def __init__(
        self, stage: Stage, line: str, reason: str, outcome: CommandResult, *, not_found: bool = False
    ) -> None:
        self.stage = stage
        self.line = line  # for a service, its name
        self.reason = reason  # without the output
        self.outcome = outcome
        self.not_found = not_found  # a program is not on PATH, which no commit can mend
        self.output = f"{outcome.stdout.rstrip()}\n{outcome.stderr}".strip()[-_SHOWN:]
        super().__init__(f"{reason}\n{self.output}".strip())

    @classmethod
    def of_line(cls, stage: Stage, line: str, outcome: CommandResult, secrets: Secrets) -> Self:
        missing = missing_program(line, outcome.stderr)
        endings = {"timeout": "it took longer than `setup_timeout`", "flood": "it printed too much"}
        ending = f"exit {outcome.status}" if outcome.status else endings.get(outcome.ending or "")
        reason = f"{stage} failed ({ending or 'it ended the shell'}): {line}"
        if missing:
            reason += f". The program `{missing}` was not found"
        elif stage == "install" and outcome.status:
            reason += _INSTALL_ADVICE
        outcome = outcome._replace(
            stdout=secrets.redact(outcome.stdout), stderr=secrets.redact(outcome.stderr)
        )
        return cls(stage, line, secrets.redact(reason), outcome, not_found=bool(missing))


def missing_program(line: str, output: str) -> str | None:
    """A program that the line itself names and PATH lacks. A path, or what a script calls, may yet come."""
    reported = re.findall(r"""([^\s:'‘]+)['’]?: (?:command )?not found|env: ['‘]?([^\s:'’]+)""", output)
    named = re.findall(r"""[^\s;&|()"'`]+""", line)
    return next((name for name in map("".join, reported) if name in named and "/" not in name), None)
