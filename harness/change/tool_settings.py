"""Where the tools that a check runs keep their settings. Nearly all name those after themselves."""

import re
from collections.abc import Collection
from pathlib import PurePath

from harness.change.sections import Key
from harness.checks import commands
from harness.checks.calls import Calls
from harness.checks.runners.known import RUNNERS

_OTHER_NAMES = {
    "tsc": ("tsconfig",),
    "vue-tsc": ("tsconfig",),
    "basedpyright": ("pyright",),
    "golangci-lint": ("golangci",),
    "lint-imports": ("importlinter",),
    "markdownlint-cli2": ("markdownlint",),
    "cargo": ("clippy", "rustfmt", "deny"),
    "pytest": ("coverage",),
    "unittest": ("coverage",),
    "mocha": ("c8", "nyc"),
}
_RUN_OTHER_TOOLS = {"pre-commit", "tox", "nox", "just", "task", "hatch", "poe", "rake"}
_NO_TOOLS = {"", "make", "gmake", *commands.PACKAGE_MANAGERS, *commands.READERS}
_SUFFIX = r"\.(toml|ini|cfg|conf|jsonc?|ya?ml|xml|neon|txt)"


class Tools:
    def __init__(self, calls: Calls, files: Collection[str]) -> None:
        """`files` are the project's. A program among them is the product, and its settings are code."""
        names = (calls.programs | calls.runners) - _NO_TOOLS
        if names:
            names -= {
                PurePath(part).stem for path in files if path.endswith(".py") for part in path.split("/")
            }
        task_runners = names & _RUN_OTHER_TOOLS
        if task_runners:
            names |= commands.NO_TESTS
        self._names = sorted(names.union(*(_OTHER_NAMES.get(name, ()) for name in names)))
        name = "|".join(map(re.escape, self._names)) or "(?!)"
        forms = [
            rf"\.({name})(rc|ignore)?([.-].*)?",
            rf"({name})(rc|config)?([.-].*)?{_SUFFIX}",
            rf"({name})(rc|\.config\..*)",
            *(rf"(?i:{runner}file)(\.\w+)?" for runner in task_runners),
        ]
        self._own = re.compile("|".join(forms))
        self._uses_packages = bool(calls.all_tasks)

    def own(self, path: str) -> bool:
        """Whether the file is wholly the settings of one of the tools."""
        return bool(self._own.fullmatch(path.rpartition("/")[2]))

    def keys(self, path: str) -> list[Key]:
        """Their parts of a file that they share."""
        file = path.rpartition("/")[2]
        if file == "pyproject.toml":
            return [("tool", name) for name in self._names]
        if file in ("setup.cfg", "tox.ini"):
            return [(form.format(name),) for name in self._names for form in ("{}", "{}[-:.]*", "tool:{}")]
        if file == "package.json":
            return [(name + ending,) for name in self._names for ending in ("", "Config", "Ignore")]
        if file == "Cargo.toml" and "cargo" in self._names:
            return [("lints",), ("workspace", "lints")]
        if file == ".npmrc" and self._uses_packages:
            return [(key,) for key in RUNNERS["node"].sections[file]]
        return []
