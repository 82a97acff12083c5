"""The environment of a SWE-bench instance, from the lock file of its official image."""

import re
import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml
from packaging.utils import canonicalize_name

from harness.errors import HarnessError
from harness.problems.importers.clones import one_file
from harness.system.git.sources import Source

LOCKS_FOLDER = "swebench/resources/swebench-og"
_OLDEST_PYTHON = (3, 6)  # that the runners' hooks work on
_MOST_FROM_CONDA = 20  # beyond that it is a whole scientific stack, much of which is not on PyPI
_PIP = "python -m pip install -q --disable-pip-version-check"
# The images installed these along with the project, after their lock files were taken.
_NOT_IN_THE_LOCK = {
    "sphinx-doc/sphinx": (
        "sphinxcontrib-applehelp==1.0.4",
        "sphinxcontrib-devhelp==1.0.2",
        "sphinxcontrib-htmlhelp==2.0.1",
        "sphinxcontrib-jsmath==1.0.1",
        "sphinxcontrib-qthelp==1.0.3",
        "sphinxcontrib-serializinghtml==1.1.5",
    )
}

Pins = dict[str, str]  # requirements, by their packages' names


class Lock(NamedTuple):
    python: str
    from_pip: Pins
    from_conda: Pins  # only Python packages


def lock_for(locks: Source, repository: str, instance: str) -> Lock | None:
    """An instance without one of its own gets that of the nearest pull request of its project."""
    folder = re.escape(f"{LOCKS_FOLDER}/{repository.replace('/', '__')}")
    files = (re.fullmatch(rf"{folder}/(\d+)/environment\.yml", path) for path in locks.tree)
    by_number = {int(file[1]): file[0] for file in files if file}
    number = instance.rpartition("-")[2]
    if not (by_number and number.isdecimal()):
        return None
    path = by_number[min(by_number, key=lambda other: abs(other - int(number)))]
    try:
        lock = _parsed(yaml.safe_load(one_file(locks, path))["dependencies"])
    except (yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        raise HarnessError(f"its lock file cannot be read: {path}: {error!r}") from None
    return lock._replace(from_pip=_pins(_NOT_IN_THE_LOCK.get(repository, ())) | lock.from_pip)


def settings_for(lock: Lock, start: Source) -> dict[str, Any]:
    """Instances with the same Python and the same pins share one `install`."""
    install = ["python -m venv .venv", ". .venv/bin/activate", f"{_PIP} 'pip>=21.3,<25'", *_installing(lock)]
    settings = {"toolchain": {"python": lock.python}, "install": install}
    if not any(re.fullmatch(r"src/\w+/__init__\.py", path) for path in start.tree):
        return settings | {"install_from": [], "setup": ['export PYTHONPATH="$PWD"']}
    return settings | {"install_from": [], "setup": [f"{_PIP} --no-deps -e ."]}


def _installing(lock: Lock) -> list[str]:
    """Without resolving, as the pins need not agree with what their packages ask for."""
    from_conda = {name: pin for name, pin in lock.from_conda.items() if name not in (*lock.from_pip, "pip")}
    if len(from_conda) > _MOST_FROM_CONDA:
        constraints = f"printf '%s\\n' {shlex.join(from_conda.values())} > .venv/constraints.txt"
        return [constraints, f"{_PIP} -c .venv/constraints.txt {shlex.join(lock.from_pip.values())}"]
    groups = (from_conda, lock.from_pip)  # the first has what builds the second
    return [f"{_PIP} --no-deps {shlex.join(pins.values())}" for pins in groups if pins]


def _parsed(entries: list[Any]) -> Lock:
    """A conda entry reads NAME=VERSION=BUILD. Its build is another channel's, but tells a Python package."""
    conda = [entry.split("=") for entry in entries if isinstance(entry, str)]
    version = {name: rest for name, *rest in conda}["python"][0]
    python = max(tuple(map(int, version.split(".")[:2])), _OLDEST_PYTHON)
    packages = [f"{parts[0]}=={parts[1]}" for parts in conda if len(parts) == 3 and parts[2].startswith("py")]
    from_pip = [pin for entry in entries if isinstance(entry, dict) for pin in entry.get("pip") or ()]
    return Lock(".".join(map(str, python)), _pins(from_pip), _pins(packages))


def _pins(requirements: Iterable[str]) -> Pins:
    return {canonicalize_name(pin.partition("=")[0]): pin for pin in requirements}
