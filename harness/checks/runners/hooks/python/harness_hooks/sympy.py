"""Listens to the reporter of SymPy's own runner, which `bin/test` and `bin/doctest` start."""
# ruff: noqa: PTH100

import os

from .session import Session, described

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STATUSES = {
    "test_pass": "passed",
    "test_xpass": "passed",
    "test_fail": "failed",
    "test_exception": "failed",
    "doctest_fail": "failed",
    "test_skip": "skipped",
    "test_xfail": "skipped",
}


def hook(runtests: "Any") -> None:
    start, test_file = runtests.PyTestReporter.start, runtests.SymPyTests.test_file

    def start_and_listen(reporter: "Any", *args: "Any", **named: "Any") -> "Any":
        session = Session.begin("sympy")
        if session:
            with session:
                reporter.harness = _Listener(reporter, session)
        return start(reporter, *args, **named)

    def test_file_if_wanted(tests: "Any", filename: str, *args: "Any", **named: "Any") -> "Any":
        listener = getattr(tests._reporter, "harness", None)
        if listener and listener.session.leaves_out(os.path.abspath(filename)):
            return None
        return test_file(tests, filename, *args, **named)

    runtests.PyTestReporter.start, runtests.SymPyTests.test_file = start_and_listen, test_file_if_wanted


class _Listener:
    def __init__(self, reporter: "Any", session: Session) -> None:
        self._reporter, self.session = reporter, session
        self._file, self._name, self._line = "", "", 0
        self._before("entering_filename", self._enter_file)
        self._before("entering_test", self._enter_test)
        self._before("import_error", self._not_loaded)
        for method, status in _STATUSES.items():
            self._before(method, lambda *args, status=status: self._add(status, *args))
        self._finish, reporter.finish = reporter.finish, self._end

    def _before(self, method: str, listener: "Any") -> None:
        original = getattr(self._reporter, method)

        def call(*args: "Any", **named: "Any") -> "Any":
            with self.session:
                listener(*args)
            return original(*args, **named)

        setattr(self._reporter, method, call)

    def _enter_file(self, filename: str, *more: object) -> None:
        self._file = os.path.abspath(filename)

    def _enter_test(self, test: "Any") -> None:
        self._name = getattr(test, "__name__", None) or test.name  # a doctest has only the latter
        code = getattr(test, "__code__", None)
        self._line = 0
        if code and os.path.abspath(code.co_filename) == self._file:
            self._line = code.co_firstlineno

    def _not_loaded(self, filename: str, info: "Any") -> None:
        self.session.result(os.path.abspath(filename), "", "failed", group=True, errors=[described(info[1])])

    def _add(self, status: str, *details: "Any") -> None:
        errors = []
        if status == "failed" and isinstance(details[-1], tuple):
            errors = [described(details[-1][1])]
        elif status == "failed":
            errors = [str(details[-1])]
        self.session.result(self._file, self._name, status, line=self._line, errors=errors)

    def _end(self) -> "Any":
        passed = self._finish()
        self.session.end()
        return passed or self.session.excused
