"""The test runners that the harness knows. The hook of each lies in hooks/, under the runner's name."""

import re
from collections import Counter
from collections.abc import Sequence

from harness.checks.results import TestStatus
from harness.checks.runners.base import TestResult, TestRunner
from harness.checks.runners.summaries import summaries

PYTHON_SHADOWS = ("sitecustomize", "usercustomize", "*.pth")
_DOCTEST = r"^test (\S+) - (.*?) ?\(line \d+\).* \.\.\. (ok|FAILED|ignored)"
_STATUSES: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_ALWAYS = {"rspec", "phpunit", "prove", "bats", "ctest", "tox", "nox", "ava", "tap", "tape", "jasmine"}
_WITH_A_GOAL = {
    *("rake", "mix", "dotnet", "deno", "swift", "sbt", "playwright", "flutter", "dart", "xcodebuild"),
    *("bazel", "zig", "ng"),
}
_TASK_RUNNERS = {"just", "task", "hatch", "poe", "invoke", "composer"}


class Pytest(TestRunner):
    name = "pytest"
    shims = ("python", "python3", "pytest", "coverage")
    suffixes = (".py",)
    settings = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
    sections = {  # noqa: RUF012
        "pyproject.toml": ("tool.pytest", "project.entry-points.pytest11"),
        "setup.cfg": ("tool:pytest",),
        "tox.ini": ("pytest",),
    }
    shadows = ("pytest", "_pytest", "pluggy", "iniconfig", "entry_points.txt", *PYTHON_SHADOWS)
    no_run = "--co|--collect-?only|--fixtures.*|--markers|--setup-(plan|only)|--cache-show.*"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program in ("pytest", "py.test", "pytest-3")

    def function(self, name: str) -> str:
        return name.partition("[")[0]


class Unittest(TestRunner):
    name = "unittest"
    shims = ("python", "python3", "coverage")
    suffixes = (".py",)
    shadows = ("unittest", *PYTHON_SHADOWS)

    def starts(self, program: str, args: Sequence[str]) -> bool:
        if program in ("manage.py", "django-admin", "django"):
            return "test" in args[:1]
        return program in (self.name, "nose2", "xmlrunner")

    def function(self, name: str) -> str:
        """Libraries that make a method for each case number them."""
        return re.sub(r"_\d+(_.*)?$", "", name)


class Sympy(TestRunner):
    """It is started by a script of the project, which is named for tests."""

    name = "sympy"
    suffixes = (".py",)

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return False

    def function(self, name: str) -> str:
        return name


class JavaScriptRunner(TestRunner):
    """What the runners that Node.js runs have in common."""

    shims = ("node",)
    suffixes = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")


class Node(JavaScriptRunner):
    name = "node"
    isolates_files = True
    settings = ("node.config.json",)
    # These choose the shell of a script, and the options of Node.js.
    sections = {".npmrc": ("script-shell", "node-options", "ignore-scripts", "if-present")}  # noqa: RUF012

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program in ("node", "tsx") and "--test" in args


class Jest(JavaScriptRunner):
    name = "jest"
    isolates_files = True
    settings = ("jest.*", "jest-*.config.*", "jest-setup.*", "setupTests.*")
    sections = {"package.json": ("jest",)}  # noqa: RUF012
    no_run = "--listTests|--clearCache|--showConfig"


class Vitest(JavaScriptRunner):
    name = "vitest"
    isolates_files = True
    settings = ("vitest.*", "vitest-setup.*", "setupTests.*")
    sections = {f"vite.config{suffix}": ("test",) for suffix in JavaScriptRunner.suffixes}  # noqa: RUF012


class Mocha(JavaScriptRunner):
    name = "mocha"
    settings = (".mocharc", ".mocharc.*", "mocha.opts")
    sections = {"package.json": ("mocha",)}  # noqa: RUF012
    no_run = "--dry-run"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program in ("mocha", "_mocha")


class Bun(TestRunner):
    name = "bun"
    shims = ("bun",)
    wrapped = True
    suffixes = JavaScriptRunner.suffixes
    sections = {"bunfig.toml": ("test",)}  # noqa: RUF012

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program == "bun" and "test" in args[:1]


class Go(TestRunner):
    name = "go"
    shims = ("go",)
    wrapped = True
    isolates_files = True  # by package
    suffixes = ("_test.go",)
    no_run = r"(--?run=)?'?\^\$"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        if args and args[0] == "-C":
            args = args[2:]
        return program == "gotestsum" or (program == "go" and "test" in args[:1])

    def function(self, name: str) -> str:
        return name.partition("/")[0]


class Cargo(TestRunner):
    name = "cargo"
    shims = ("cargo",)
    wrapped = True
    isolates_files = True  # by crate
    suffixes = (".rs",)
    sections = {  # noqa: RUF012
        "Cargo.toml": ("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test")
    }
    no_run = "--no-run|--list"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        action = next((arg for arg in args if not arg.startswith(("-", "+"))), "")
        if action == "nextest":
            return program == "cargo" and not {"run", "r"}.isdisjoint(args)
        return program == "cargo" and action in ("test", "t")

    def results(self, reported: list[TestResult], output: str) -> list[TestResult]:
        """Doctests do not pass through the hook by name. With `-q` the output only counts them."""
        named = re.findall(_DOCTEST, output, re.MULTILINE)
        doctests = [TestResult(file, f"{item} (doctest)", _STATUSES[word]) for file, item, word in named]
        printed = summaries(output).get(self.name)
        if printed and not doctests:
            seen = Counter(test.status for test in reported)
            doctests += [TestResult("", "doctest", "passed")] * (printed.passed - seen["passed"])
            if "error: doctest failed" in output:
                doctests.append(TestResult("", "doctests", "failed", group=True))
        return reported + doctests

    def function(self, name: str) -> str:
        return re.sub(r"::case_\d+.*", "", name)


class JUnit(TestRunner):
    """Maven and Gradle, and any other runner that turns out to have written JUnit XML."""

    name = "junit"
    wrapped = True
    suffixes = (".java", ".kt", ".scala", ".groovy")

    def starts(self, program: str, args: Sequence[str]) -> bool:
        if program not in ("mvn", "mvnw", "gradle", "gradlew"):
            return False
        goals = (arg.rpartition(":")[2] for arg in args if not arg.startswith("-"))
        return any(re.fullmatch(r"tests?|verify|check|test[A-Z]\w*Test|[a-z]+Test", goal) for goal in goals)

    def function(self, name: str) -> str:
        return re.sub(r"[(\[{].*", "", name)


class Others(TestRunner):
    """Runners without a hook. A check that starts one counts as one test, and their summaries give counts."""

    name = "others"
    settings = (".rspec", "phpunit.xml*", ".proverc")

    def starts(self, program: str, args: Sequence[str]) -> bool:
        if program == "cypress":
            return "run" in args
        goal = any(arg.rpartition(":")[2] in ("test", "tests", "spec", "verify") for arg in args)
        return program in _ALWAYS or (goal and program in _WITH_A_GOAL | _TASK_RUNNERS)


_ALL = (Pytest, Unittest, Sympy, Node, Jest, Vitest, Mocha, Bun, Go, Cargo, JUnit, Others)
RUNNERS: dict[str, TestRunner] = {kind.name: kind() for kind in _ALL}
