"""The plain values that an environment hands to the modules that prepare a source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.config import Settings
from harness.environment.copies import CopiedFile
from harness.environment.store import Waiting
from harness.system import variables
from harness.system.sandbox import Sandbox
from harness.system.secrets import Secrets


class Toolchain(NamedTuple):
    folders: tuple[Path, ...]  # each with a `bin`
    versions: dict[str, str]  # of the packages that were asked for and fetched
    variables: dict[str, str]

    def added_to(self, sandbox: Sandbox) -> Sandbox:
        for folder in self.folders:
            sandbox = sandbox.with_toolchain(folder)
        return sandbox


@dataclass(frozen=True)
class Provisions:
    """With which every source of an environment is prepared."""

    settings: Settings
    sandbox: Sandbox  # with the toolchain
    toolchain: Toolchain
    copies: Sequence[CopiedFile]
    secrets: Secrets
    since: float  # what was begun earlier is not trusted
    waiting: Waiting
    starting: Callable[[str], None]

    @property
    def passed(self) -> dict[str, str]:
        """The variables that lines, checks and agents all get."""
        return self.toolchain.variables | variables.picked(self.settings.env)
