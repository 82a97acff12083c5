"""Which files, scripts and targets belong to the tests, by their names."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase, translate

from harness.checks.runners.known import RUNNERS
from harness.system.patterns import lazy

_FOREIGN = lazy(r"(^|/)(node_modules|vendor|site-packages|\.venv)/")
_FOLDERS = lazy(
    r"(^|/)(tests?|__(tests?|mocks|snapshots|fixtures)__|e2e|golden|(unit|integration|functional)[-_]?tests?"
    r"|test[-_]?(data|utils?|helpers?|cases|suite|support|fixtures))/"
    r"|^(testing|fixtures|expected)/|^t/.*\.t$|(^|/)specs?/.*\.([cm]?[jt]sx?|rb|py|lua|sh)$",
    re.IGNORECASE,
)
_TESTS = lazy(
    r"(^|/)(tests?([-_][^/]*)?|[^/]*[-_.](tests?|spec)|[^/]*[a-z\d](Tests?|Spec|IT))"
    r"\.(py|[cm]?[jt]sx?|go|rs|rb|sh|bash|c|cc|cpp|java|kt|scala|cs|php|exs|lua|pl|swift)$"
)
_HELPERS = lazy(r"\.bats$|(^|/)test(util|helper|lib)s?\.\w+$")
_DATA = lazy(r"(^|/)(fixtures|cases|test[-_]?(cases|data))([-_][^/]*)?\.(txt|out|json|ya?ml|toml|csv)$")
_EXPECTED = lazy(
    r"\.(snap|snapshot|golden|expected|ambr)$|\.(approved|verified|expected|golden)\.\w+$"
    r"|(^|/)(expected|golden)([-_][^/]*)?\.(txt|out|json|ya?ml|toml|csv)$"
    r"|(^|/)_*([\w.]+-)?(snapshots?|goldens?|approved|approvals|expected)_*/(?!.*\.(py|[cm]?[jt]sx?|go|rs)$)"
)
_CHECKING = lazy(
    r"(^|/)\.?(scripts?|tools|ci)/|(^|[/_.-])(checks?|checker|verify|validate|lint|smoke|audit)[_.-][^/]*$"
)
_PROSE = lazy(
    r"(?i)\.(md|markdown|rst|adoc)$|^docs?/.*\.(txt|mdx|png|jpe?g|gif|svg|webp|pdf)$"
    r"|(^|/)(readme|licen[cs]e|copying|notice|authors|contributors|change(log|s)|history|news)(\.txt)?$"
)
_SETTINGS = lazy("|".join(translate(name) for runner in RUNNERS.values() for name in runner.settings))
_TESTING = lazy(r"(?i)(^|[-_:.])((run|unit|self)?tests?|specs?|checks?|verify|smoke|e2e|ci|unit)($|[-_:.])")


def is_test_file(path: str) -> bool:
    """Tests, their data and helpers, and the files that only a test runner reads."""
    if is_foreign(path):
        return False
    if _SETTINGS.match(path.rpartition("/")[2]):
        return True
    return any(pattern.search(path) for pattern in (_FOLDERS, _TESTS, _HELPERS, _DATA, _EXPECTED))


def is_expected_data(path: str) -> bool:
    """A snapshot, or another file that says what a program should give."""
    return bool(_EXPECTED.search(path))


def is_checking_script(path: str) -> bool:
    """For a file that a check runs. Any other such file is the product."""
    return bool(_CHECKING.search(path)) and not path.startswith(("src/", "lib/"))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def holds_tests(path: str) -> bool:
    return bool(_TESTS.search(path))


def may_be_code(path: str) -> bool:
    """A test file by its name alone, such as `ab_test.py`, which a program might import all the same."""
    return (
        holds_tests(path)
        and not _FOLDERS.search(path)
        and bool(re.search(r"(^|/)[\w-]+\.(py|[cm]?[jt]s)$", path))
    )


def is_foreign(path: str) -> bool:
    """Whether it is part of a dependency."""
    return bool(_FOREIGN.search(path))


def sounds_like_tests(name: str) -> bool:
    """For a script or a target."""
    return bool(_TESTING.search(name))


def shadows_a_runner(path: str, old_folders: Collection[str], files: Collection[str]) -> bool:
    """For a new file. `files` are those of the work."""
    parts = path.split("/")
    patterns = [pattern for runner in RUNNERS.values() for pattern in runner.shadows]
    for depth, part in enumerate(parts):
        named = any(fnmatchcase(part, pattern) or part.partition(".")[0] == pattern for pattern in patterns)
        in_package = depth and "/".join([*parts[:depth], "__init__.py"]) in files
        if named and not in_package and "/".join(parts[: depth + 1]) not in old_folders:
            return True
    return False


def folders(paths: Iterable[str]) -> set[str]:
    """All that hold these files."""
    return {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
