"""How a repository is prepared and tested at each of its commits."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from harness.errors import HarnessError
from harness.project.detect.model import Files
from harness.project.detect.recipe import detect
from harness.project.project import Project
from harness.system.git.sources import Source

_ENVIRONMENT = (
    "install",
    "install_from",
    "setup",
    "setup_timeout",
    "services",
    "memory",
    "timeout",
    "network",
)
_RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|jest|vitest|mocha|(npm|pnpm|yarn|go|cargo|make) (run )?test|node --test)\b"
)
_PICKS_TESTS = re.compile(r"\.(py|[cm]?[jt]sx?)\b|::| -(k|t|run) |\btest_\w|\n")
_TAKES_FILES = re.compile(r"(python3? -m )?pytest( -q)?|node --test")


class Recipes:
    """First what the user names, then the source's settings and plans, then what `init` would find."""

    def __init__(self, project: Project, test: str | None) -> None:
        self.project = project
        written = project.document.data if project.document else {}
        self._settings = {key: written[key] for key in _ENVIRONMENT if key in written}
        phases = project.phases() if project.document and project.plan_files() else []
        lines = [check.command for phase in phases for check in phase.checks if check.expect.status == 0]
        planned = [line for line in lines if _RUNS_TESTS.search(line) and not _PICKS_TESTS.search(line)]
        self._test = test or min(planned, key=len, default=None)
        self._is_prepared = bool(planned or self._settings.keys() & {"install", "setup"})

    def for_change(self, start: Source, solution: Source) -> tuple[dict[str, Any], list[str]]:
        """The settings, and the commands that run the tests."""
        if self._test and self._is_prepared:
            return self._settings, [self._test]
        recipe = detect(Files.of(start))
        if not recipe.tests:  # the change may bring the first ones
            recipe = detect(Files.of(solution))
        if not (commands := [self._test] if self._test else list(recipe.tests)):
            raise HarnessError("no command that runs its tests was found; name one with --test")
        return self._settings if self._is_prepared else recipe.settings() | self._settings, commands


def only_files(commands: Sequence[str], files: Sequence[str]) -> str | None:
    """The command that runs only these files of tests, if the runner can be told that."""
    if files and len(commands) == 1 and _TAKES_FILES.fullmatch(commands[0]):
        return f"{commands[0]} {shlex.join(files)}"
    return None
