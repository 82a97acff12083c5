"""Listens to the result that unittest's text runner fills. No frame of ours shows in a traceback."""
# pathlib is slow to import, and tests may replace it.
# ruff: noqa: PTH100, PTH113, PTH118

from __future__ import annotations

import os
import sys

from .session import Session, raised_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STATUSES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def hook(unittest: Any) -> None:
    begun: list[Session | None] = []  # by `unittest.main`, which has yet to load the tests
    make_parsers, start = unittest.TestProgram._initArgParsers, unittest.TextTestResult.startTestRun

    def begin_and_make_parsers(program: Any) -> None:
        # Another runner might never tell us that it has finished.
        if not (begun or program.testRunner or {"-h", "--help"}.intersection(sys.argv)):
            begun.append(Session.begin("unittest"))
        make_parsers(program)

    def start_and_listen(result: Any) -> None:
        start(result)
        session = (begun.pop() if begun else None) or Session.begin("unittest")
        if session:
            _listen(result, session)

    unittest.TestProgram._initArgParsers = begin_and_make_parsers
    unittest.TextTestResult.startTestRun = start_and_listen


def _listen(result: Any, session: Session) -> None:
    def before(method: str, listener: Any) -> None:
        original = getattr(result, method)

        def call(*args: Any, **named: Any) -> Any:
            listener(*args, *named.values())
            return original(*args, **named)

        setattr(result, method, call)

    def add(test: Any, status: str) -> None:
        skipped_by = raised_in() if status == "skipped" else ""
        if session.go_on and isinstance(getattr(test, "_exception", None), AttributeError):
            return  # the check names a test that is yet to come
        if type(test).__name__ in ("_ErrorHolder", "_FailedTest", "ModuleSkipped"):
            name = getattr(test, "_testMethodName", None) or test.id()
            session.result(
                _module_file(name.rpartition("(")[2].rstrip(")")),
                name,
                status,
                group=True,
                skipped_by=skipped_by,
            )
        else:
            session.part(*_where(test), status, skipped_by)

    def end() -> None:
        if session.excused:
            result.wasSuccessful = lambda: True
        session.end()

    for method, status in _STATUSES.items():
        before(method, lambda test, *_, status=status: add(test, status))
    before("addSubTest", lambda test, _, error: add(test, "failed" if error else "passed"))
    before("stopTest", lambda test: session.settle(*_where(test)))
    before("stopTestRun", end)
    if session.go_on:
        result.failfast = False


def _where(test: Any) -> tuple[str, str]:
    """The file, and the name as pytest would give it."""
    if type(test).__name__ == "_SubTest":
        test = test.test_case
    if hasattr(test, "_dt_test"):  # a doctest
        return os.path.abspath(test._dt_test.filename or ""), test.id()
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    name = test.id()
    if name.startswith(f"{module}."):
        name = name[len(module) + 1 :].replace(".", "::", 1)
    return os.path.abspath(file) if file else "", name


def _module_file(dotted: str) -> str:
    """The file of a module that may have failed to load. The name may go on to a class in it."""
    for name in (dotted, dotted.rpartition(".")[0]):
        for folder in sys.path:
            file = os.path.abspath(os.path.join(folder, *name.split("."))) + ".py"
            if os.path.isfile(file):
                return file
    return ""
