"""How a Python project's tests are run, and what its workflow does first."""

import re

from harness.project.detect import linters, workflows
from harness.project.detect.model import Files
from harness.project.detect.workflows import Line, shell_line

_TEST_LINE = re.compile(r"(pytest|unittest|django test|python3? (\S+/)?(manage\.py test|runtests\.py))( |$)")
# These are about reports and speed, and most need a plug-in.
_REPORTING = re.compile(
    r" (--(cov|cov-report|cov-config|junit-?xml|color|durations|numprocesses|dist|tb)(=\S*| [^-\s]\S*)?"
    r"|--cov-\S+|-n ?\w+|-[vqsx]+|--verbose|--maxfail\S+|--exitfirst)(?= |$)"
)
_SETTINGS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "*requirements*.txt")
_PREPARES = re.compile(
    r"(python3? (\S+/)?manage\.py|django-admin) (collectstatic|compilemessages|compress)\b"
    r"|python3? setup\.py build_ext|pybabel compile"
)


def test_command(files: Files) -> str | None:
    return _test_line_of_ci(files) or _usual_test_command(files)


def _test_line_of_ci(files: Files) -> str | None:
    """The one line that the workflows run the tests with. Several lines each run a part, so none is taken."""
    found: dict[str, str] = {}
    for line in files.ci:
        command = _direct(line)
        if not _TEST_LINE.match(command):
            continue
        if line.has_services or linters.UNSAFE.search(command):
            return None
        command = _REPORTING.sub("", _with_python(command))
        found.setdefault(command, " ".join([*line.variables, command]))
    if len(found) != 1:
        return None
    return found.popitem()[1]


def job(files: Files) -> list[Line]:
    """The workflow's lines down to the one that runs the tests."""
    return workflows.up_to_tests(files.ci, lambda line: _TEST_LINE.match(_direct(line)))


def preparing_lines(files: Files) -> list[str]:
    """Those that make files which the tests need, for `setup`."""
    found = []
    for line in job(files):
        if _PREPARES.match(_direct(line)):
            variables = () if line.has_services else line.variables
            command = re.sub(r"^python3 ", "python ", _direct(line))
            found.append(" ".join([*variables, command]))
    return found


def _direct(line: Line) -> str:
    """Without what starts the program or measures it."""
    command = shell_line(linters.without_launcher(line.words))
    command = re.sub(r"^coverage run( -\S+)*? -m ", "", command)
    return re.sub(r"^coverage run( -\S+)* ", "python ", command)


def _with_python(command: str) -> str:
    if command.startswith("python"):
        return re.sub(r"^python3 ", "python ", command)
    return f"python -m {command}"


def _usual_test_command(files: Files) -> str | None:
    tests = files.matching("test*.py", "*/test*.py", "*_test.py")
    if not tests:
        return None
    if files.matching("pytest.ini", "pytest.toml", "conftest.py", "*/conftest.py"):
        return "python -m pytest"
    if "pytest" in files.sample(files.matching(*_SETTINGS)):
        return "python -m pytest"
    text = files.sample(tests)
    if re.search(r"pytest|^(async )?def test|^class Test\w*:", text, re.MULTILINE):
        return "python -m pytest"
    if "manage.py" in files:
        return "python manage.py test"
    if not re.search(r"unittest|TestCase", text):
        return None
    folder = next((name for name in ("tests", "test") if files.matching(f"{name}/test*.py")), None)
    if folder and f"{folder}/__init__.py" not in files:
        return f"python -m unittest discover -s {folder}"
    if any("/" not in name or f"{name.split('/')[0]}/__init__.py" in files for name in tests):
        return "python -m unittest"
    return "python -m pytest"
