"""What pip, uv and Poetry projects have in common: how their tests run, and what those need."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from harness.environment.programs.manifest import Table, canonical, table
from harness.project.detect import linters
from harness.project.detect.model import Check, Files, local_path
from harness.project.detect.workflows import shell_line

VENV = ".venv"
_FOR_TESTS = re.compile(r"(unit[-_]?)?test(s|ing)?")
_FOR_WORK = re.compile(r"dev(el|elop|elopment)?|local")
_FOR_LINTING = re.compile(r"lint(s|ers?|ing)?|typ(es?|ing|e[-_]?check(ing)?)|mypy|style|checks?|qa|quality")
_TEST_LINE = re.compile(r"(pytest|unittest|django test|python3? (\S+/)?(manage\.py test|runtests\.py))( |$)")
# These are about reports and speed, and most need a plug-in.
_REPORTING = re.compile(
    r" (--(cov|cov-report|cov-config|junit-?xml|color|durations|numprocesses|dist|tb)(=\S*| [^-\s]\S*)?"
    r"|--cov-\S+|-n ?\w+|-[vqsx]+|--verbose|--maxfail\S+|--exitfirst)(?= |$)"
)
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


def with_linters(
    files: Files, sets: Mapping[str, object], chosen: Sequence[str], present: object
) -> tuple[list[str], tuple[Check, ...]]:
    """The chosen sets with those that the linters need, and the checks whose tools are then installed.

    `present` is what is installed whatever is chosen. Of other sets, only those made for linting are added.
    """
    found = linters.candidates(files, "python")
    wanted = {package for candidate in found for package in candidate.packages}
    chosen = list(chosen)
    brought = packages_in([present, *(sets[key] for key in chosen)])
    for key, content in sets.items():
        more = packages_in(content) - brought
        if _FOR_LINTING.fullmatch(key.split()[-1].lower()) and more & wanted:
            chosen.append(key)
            brought |= more
    return chosen, linters.available(found, brought)


def packages_in(value: object) -> set[str]:
    """The names in requirements, however a manifest holds them: as text, as a list or as a table's keys."""
    if isinstance(value, dict):
        return packages_in([*value, *(inner for inner in value.values() if isinstance(inner, dict))])
    if isinstance(value, list | tuple):
        return {name for item in value for name in packages_in(item)}
    return set(map(canonical, re.findall(r"""(?:^|["'])\s*(\w[\w.-]*)""", str(value), re.MULTILINE)))


def named(flag: str, sets: Table) -> dict[str, object]:
    """These sets as `for_tests` takes them, under keys such as `--extra tests`."""
    return {f"{flag} {shlex.quote(name)}": content for name, content in sets.items()}


def test_command(files: Files) -> str | None:
    return _test_line_of_ci(files) or _usual_test_command(files)


def _test_line_of_ci(files: Files) -> str | None:
    """The one line that the workflows run the tests with. Several lines each run a part, so none is taken."""
    found: dict[str, str] = {}
    for line in files.ci:
        words = linters.without_launcher(line.words)
        command = re.sub(r"^coverage run( -\S+)*? (-m |(?=\w))", _without_coverage, shell_line(words))
        if not _TEST_LINE.match(command):
            continue
        if line.has_services or linters.UNSAFE.search(command):
            return None
        command = re.sub(r"^(python3? )?", lambda start: "python " if start[0] else "python -m ", command)
        command = _REPORTING.sub("", command)
        found.setdefault(command, " ".join([*line.variables, command]))
    if len(found) != 1:
        return None
    return found.popitem()[1]


def _without_coverage(found: re.Match[str]) -> str:
    return "" if found[2] else "python "


def _usual_test_command(files: Files) -> str | None:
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
    if "python -m pytest" not in (test_command(files) or "") or "pytest" in declared:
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
