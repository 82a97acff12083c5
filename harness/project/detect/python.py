"""What pip, uv and Poetry projects have in common: how their tests run, and what those need."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from harness.environment.programs.manifest import Table, table
from harness.project.detect.model import Files, local_path

VENV = ".venv"
_FOR_TESTS = re.compile(r"(unit[-_]?)?test(s|ing)?")
_FOR_WORK = re.compile(r"dev(el|elop|elopment)?|local")
_SETTINGS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "*requirements*.txt")


def for_tests(sets: Mapping[str, object]) -> list[str]:
    """Which of a project's extras, groups or requirements files its tests need.

    Each key ends in the set's name, after a space. Sets for development are large, so they are taken
    only when the others do not do.
    """
    tests = [key for key in sets if _FOR_TESTS.fullmatch(key.split()[-1].lower())]
    work = [key for key in sets if _FOR_WORK.fullmatch(key.split()[-1].lower())]
    runners = [key for key in (*tests, *work, *sets) if "pytest" in str(sets[key])]
    return list(dict.fromkeys([*(tests or work), *runners[:1]]))


def named(flag: str, sets: Table) -> dict[str, object]:
    """These sets as `for_tests` takes them, under keys such as `--extra tests`."""
    return {f"{flag} {shlex.quote(name)}": content for name, content in sets.items()}


def test_command(files: Files) -> str | None:
    tests = files.matching("test*.py", "*/test*.py", "*_test.py")
    if not tests:
        return None
    configured = files.matching("pytest.ini", "pytest.toml", "conftest.py", "*/conftest.py")
    text = files.sample(tests)
    plain_functions = re.search(r"^(async )?def test|^class Test\w*:", text, re.MULTILINE)
    if configured or plain_functions or "pytest" in text + files.sample(files.matching(*_SETTINGS)):
        return "python -m pytest"
    if "manage.py" in files:
        return "python manage.py test"
    if not re.search(r"unittest|TestCase", text):
        return None
    folder = next((name for name in ("tests", "test") if files.matching(f"{name}/test*.py")), None)
    if folder and f"{folder}/__init__.py" not in files:
        return f"python -m unittest discover -s {folder}"
    findable = any("/" not in name or f"{name.split('/')[0]}/__init__.py" in files for name in tests)
    return "python -m unittest" if findable else "python -m pytest"


def undeclared(files: Files, declared: str) -> list[str]:
    """The packages that tests need and `declared` lacks, when the project leaves them to tox or to chance."""
    if test_command(files) != "python -m pytest" or "pytest" in declared:
        return []
    tox = table(files.toml("pyproject.toml"), "tool", "tox", "env_run_base").get("deps", [])
    section = re.search(r"^\[testenv\]\n((?:(?!\[).*\n?)*)", files.text("tox.ini"), re.MULTILINE)
    deps = re.search(r"^deps *=(.*(?:\n[ \t].*)*)", section[1], re.MULTILINE) if section else None
    lines = [str(line).split("#")[0].strip() for line in (deps[1].splitlines() if deps else tox)]
    packages = [line for line in lines if re.fullmatch(r"\w[\w.\[\],<>=!~* -]*", line)]
    return packages if any("pytest" in line for line in packages) else [*packages, "pytest"]


def helper(action: str, folders: Sequence[str], *options: str) -> str:
    """A line that calls `harness-python` for the project and these other folders."""
    places = [".", *map(shlex.quote, folders)] if folders else []
    return " ".join(["harness-python", action, *places, *options])


def adding(packages: Iterable[str]) -> list[str]:
    return [f"--with {shlex.quote(package)}" for package in packages]


def split_paths(files: Files, paths: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """Local dependencies: the folders of projects, and patterns for the rest, such as wheels."""
    found = sorted({local_path(path) for path in paths} - {"."})
    folders = [path for path in found if {f"{path}/pyproject.toml", f"{path}/setup.py"} & files.names]
    others = [path for path in found if path not in folders]
    patterns = (f"{path}/**" if files.within(path).names else path for path in others)
    return folders, tuple(pattern for pattern in patterns if files.matching(pattern))


def paths_in(value: object) -> list[str]:
    """The value of every `path` key, at any depth."""
    if isinstance(value, dict):
        return [value["path"]] if isinstance(value.get("path"), str) else paths_in(list(value.values()))
    return [path for item in value for path in paths_in(item)] if isinstance(value, list) else []
