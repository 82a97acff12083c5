"""Versions of toolchains: those on PATH, and whether one follows a rule of `toolchain`."""

import importlib.util
import os
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache

from harness.system import variables

# By conda-forge's name, the programs that a package may be there as, and what makes them tell their version.
_PROGRAMS = {
    "python": ("python", "python3"),
    "nodejs": ("node",),
    "rust": ("cargo",),
    "openjdk": ("java",),
    "maven": ("mvn",),
}
ASSERTED = ("python", "nodejs", "go")
_ASKING = {"go": "version"}


def can_fetch() -> bool:
    """Whether the extra `toolchain` is installed."""
    return importlib.util.find_spec("rattler") is not None


def program(package: str) -> str:
    return _PROGRAMS.get(package, (package,))[0]


def question(package: str) -> str:
    """The line that prints a package's version."""
    return f"{program(package)} {_ASKING.get(package, '--version')}"


def in_output(output: str) -> str | None:
    found = re.search(r"\d+(\.\d+)+", output)
    return found[0] if found else None


def find(package: str) -> str | None:
    """The package's program on PATH."""
    path = os.pathsep.join(variables.search_path())
    for name in _PROGRAMS.get(package, (package,)):
        if found := shutil.which(name, path=path):
            return found
    return None


def on_path(package: str, **chosen: str) -> str | None:
    """None if it is not there, or does not start. `chosen` are variables for a version manager."""
    file = find(package)
    if not file:
        return None
    return _version_of(file, _ASKING.get(package, "--version"), tuple(chosen.items()))


@cache
def _version_of(file: str, option: str, chosen: tuple[tuple[str, str], ...]) -> str | None:
    env = dict(chosen) | os.environ | {"GOTOOLCHAIN": "local", "COREPACK_ENABLE_NETWORK": "0"}
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run([file, option], cwd="/", env=env, capture_output=True, timeout=30, check=True)
        return in_output((said.stdout + said.stderr).decode(errors="replace"))
    return None


def spelled_out(rule: str) -> str:
    """A bare `3.9` stands for each 3.9.x, as it does in `conda install python=3.9`."""
    return re.sub(r"(?:^|(?<=[|,]))=?(\d[\d.]*)(?=$|[|,])", r"\1.*", rule.replace(" ", "")) or "*"


def follows(version: str, rule: str) -> bool:
    """`|` is or, and `,` is and. Raises ValueError for what is no rule."""
    from packaging.specifiers import SpecifierSet

    for alternative in spelled_out(rule).split("|"):
        clauses = [re.sub(r"^=?(?=\d)", "==", part) for part in alternative.split(",") if part != "*"]
        if SpecifierSet(",".join(clauses)).contains(version):
            return True
    return False


def named(package: str, rule: str) -> str:
    return f"{package} {rule}".removesuffix(" *")


def mismatch(package: str, rule: str) -> str:
    """What to say when PATH does not follow a rule and nothing can be fetched."""
    there = on_path(package) or f"no `{program(package)}`"
    return (
        f"the project needs {named(package, rule)}, but PATH has {there}. Put what it needs on PATH, or let "
        'the harness fetch it: install the harness with its extra, as in `pip install ".[toolchain]"`'
    )
