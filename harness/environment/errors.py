"""The ways in which an environment can fail."""

from typing import Literal

from harness.errors import HarnessError
from harness.system.shell import CommandResult

Stage = Literal["install", "setup", "service"]
_SHOWN = 2000  # characters at the end of the output


class PreparationError(HarnessError):
    """A line of `install` or `setup` failed, or a service did not become ready."""

    def __init__(
        self, stage: Stage, line: str, reason: str, outcome: CommandResult, *, not_found: bool = False
    ) -> None:
        self.stage = stage
        self.line = line  # for a service, its name
        self.reason = reason  # one sentence or two, without the output
        self.outcome = outcome
        self.not_found = not_found  # a program is not on PATH, which no commit can mend
        self.output = f"{outcome.stdout}\n{outcome.stderr}".strip()[-_SHOWN:]
        super().__init__(f"{reason}\n{self.output}".strip())
