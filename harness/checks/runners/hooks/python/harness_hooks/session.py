"""What a check's run asks for, and one run of a test runner, written to the report as lines of JSON."""
# ruff: noqa: PTH100, PTH123

import os
import sys
from json import JSONEncoder, loads
from posix import close, write  # bound now, as tests may replace them
from posix import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WEIGHT = {"skipped": 0, "passed": 1, "failed": 3}
_LONGEST_ERROR = 4000
_encode = JSONEncoder().encode


class Report:
    """Any process of the check may add to it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._id = os.urandom(6).hex()
        with open(path + ".asked", encoding="utf-8") as file:
            asked = loads(file.read())
        self.root: str = asked["root"]
        self.go_on: bool = asked["go_on"]
        self.lines: list[str] = asked["lines"]
        self.tests_only: bool = asked["tests_only"]
        self.uses: bool = asked["uses"] and hasattr(sys, "addaudithook")
        self.only: set[str] | None = None
        if asked["only"] is not None:
            self.only = set(asked["only"])
        self._unwanted = set(asked["unwanted"])
        self._functions: dict[str, list[str]] = asked["functions"]
        self.partial = self.only is not None or bool(self.lines)  # the project's coverage means nothing
        self._selected = False

    def write(self, **event: object) -> None:
        file = open_descriptor(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        write(file, (_encode({"session": self._id, **event}) + "\n").encode())
        close(file)

    def leaves_out(self, *files: str) -> bool:
        """Whether to leave out the tests that these files stand for."""
        return self._noted(bool(files) and self._unwanted.issuperset(files))

    def leaves_out_test(self, file: str, name: str) -> bool:
        """A case of a test has that test's name, with more after it."""
        return self._noted(file in self._functions and not name.startswith(tuple(self._functions[file])))

    def _noted(self, leaves_out: bool) -> bool:
        if leaves_out and not self._selected:
            self._selected = True
            self.write(selected=True)
        return leaves_out


class Session(Report):
    """While it lasts the hooks are out of the environment, so runners that tests start do not count.

    An error inside `with session:` does not reach the runner. The session steps aside instead.
    """

    def __init__(self, runner: str) -> None:
        super().__init__(os.environ["HARNESS_REPORT"])
        self._pending: dict[tuple[str, str], dict[str, Any]] = {}
        self._statuses: set[str] = set()
        self._aside = False
        self.hidden = _hide_hooks()
        self.write(begin=runner)

    @classmethod
    def begin(cls, runner: str) -> "Session | None":
        """None inside another runner."""
        if "HARNESS_REPORT" not in os.environ:
            return None
        session = cls(runner)
        if session.lines:
            from .lines import announce

            with session:
                announce(session)
        return session

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        if not isinstance(error, Exception):
            return False
        self.step_aside()
        return True

    def step_aside(self, output: str = "") -> None:
        """What it has reported is void. The runner's `output`, if we have it, may hold a summary."""
        self._aside = True
        self.write(aside=True, output=output)

    @property
    def has_failed(self) -> bool:
        return "failed" in self._statuses

    @property
    def excused(self) -> bool:
        """Whether to exit with 0, so that the rest of the check runs. The report shows what was wrong."""
        if self._aside:
            return False
        if self.has_failed:
            return self.go_on
        return self.partial or (self.go_on and "passed" not in self._statuses)

    def result(self, file: str, name: str, status: str, **more: "Any") -> None:
        """`errors` are the texts of its failures. A `group` is a file or fixture that ended as a whole."""
        self._statuses.add(status)
        more["errors"] = [_readable(error[:_LONGEST_ERROR]) for error in more.get("errors", ())]
        more["labels"] = [_readable(label) for label in more.get("labels", ())]
        self.write(test={"file": file, "name": _readable(name), "status": status, **more})

    def part(
        self, file: str, name: str, status: str, skipped_by: str = "", error: str = "", **more: "Any"
    ) -> None:
        """One of a test's steps or subtests. The weightiest becomes its result."""
        weight = _WEIGHT[status]
        if skipped_by not in ("", file):
            weight = 2
        test = self._pending.setdefault((file, name), {"weight": -1, "errors": []})
        if weight > test["weight"]:
            test.update(weight=weight, status=status, skipped_by=skipped_by, **more)
        if error:
            test["errors"].append(error)

    def settle(self, file: str, name: str) -> None:
        test = self._pending.pop((file, name), None)
        if test:
            del test["weight"]
            self.result(file, name, **test)

    def end(self, finished: bool = True) -> None:
        for file, name in list(self._pending):
            self.settle(file, name)
        self.write(finished=finished)
        os.environ.update(self.hidden)


def _readable(text: str) -> str:
    """Without lone surrogates, which would spoil the whole line."""
    return text.encode(errors="replace").decode()


def _hide_hooks() -> "dict[str, str]":
    """Returns the variables as they were. Where lines are measured, children still need the hooks."""
    hooks, before = os.environ["HARNESS_HOOKS"], {}
    names = ["HARNESS_REPORT", "HARNESS_TESTS_ONLY", "HARNESS_SHIM", "PATH"]
    if "HARNESS_MEASURE" not in os.environ:
        names += ["PYTHONPATH", "NODE_OPTIONS"]
    for name in names:
        if name in os.environ:
            value = before[name] = os.environ.pop(name)
            value = value.replace(f'--require "{hooks}/node_modules/preload.cjs"', "").strip()
            value = ":".join(part for part in value.split(":") if not part.startswith(hooks))
            if value and not name.startswith("HARNESS_"):
                os.environ[name] = value
    return before


def described(error: BaseException) -> str:
    """As the last lines of its traceback would."""
    from traceback import format_exception_only

    return "".join(format_exception_only(type(error), error))


def raised_in(error: "BaseException | None" = None) -> str:
    """The file that asked for a skip: the innermost one that is not part of a runner."""
    error = error or sys.exc_info()[1]
    while error is not None:
        files, step = [], error.__traceback__
        while step:
            package: Any = step.tb_frame.f_globals.get("__name__", "")
            if package.partition(".")[0] not in ("_pytest", "pluggy", "unittest", "contextlib"):
                files.append(step.tb_frame.f_code.co_filename)
            step = step.tb_next
        if files:
            return os.path.abspath(files[-1])
        error = error.__context__
    return ""
