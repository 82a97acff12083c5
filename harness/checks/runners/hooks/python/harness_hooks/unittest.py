"""Listens to the result that unittest's tests fill, under its own runner, Django's, nose2 or any other."""
# ruff: noqa: PTH100, PTH113, PTH118, PTH119

import atexit
import os
import sys
from fnmatch import fnmatch

from .session import Report, Session, described, raised_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .uses import Uses

__unittest = True  # so that unittest leaves our frames out of its tracebacks
_STATUSES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_STAND_INS = ("_ErrorHolder", "_FailedTest", "ModuleSkipped")  # for a fixture or a module


def hook(unittest: "Any") -> None:
    if "HARNESS_REPORT" in os.environ:
        _Hook(unittest, Report(os.environ["HARNESS_REPORT"]))


def _before(owner: "Any", method: str, listener: "Any") -> None:
    original = getattr(owner, method)

    def call(*args: "Any", **named: "Any") -> "Any":
        listener(*args, *named.values())
        return original(*args, **named)

    setattr(owner, method, call)


class _Hook:
    def __init__(self, unittest: "Any", report: Report) -> None:
        self._unittest, self._report = unittest, report
        self._begun: Session | None = None  # by `unittest.main`, which has yet to load the tests
        self._loading: list[str] = []  # the files of the modules whose tests are being gathered
        self._uses: Uses | None = None
        self._patterns: set[str] = set()
        _before(unittest.TestProgram, "_initArgParsers", self._program_starts)
        _before(unittest.TextTestResult, "startTestRun", self._run_starts)
        _before(unittest.TestCase, "__call__", self._test_starts)
        if report.go_on:
            self._load_past_errors(unittest.loader)
        if report.only is not None or report.uses:
            self._follow_loading(unittest.TestLoader)
            self._follow_suites(unittest.TestSuite)

    @property
    def _is_due(self) -> bool:
        """No runner is at work yet."""
        return bool(self._begun) or "HARNESS_REPORT" in os.environ

    def _program_starts(self, program: "Any") -> None:
        # Another runner might never tell us that it has finished.
        if not (self._begun or program.testRunner or {"-h", "--help"}.intersection(sys.argv)):
            self._begun = Session.begin("unittest")

    def _run_starts(self, result: "Any") -> None:
        if self._is_due:
            _before(result, "stopTestRun", self._listen(result).end)

    def _test_starts(self, test: "Any", result: "Any" = None, *more: "Any") -> None:
        """Some runners announce nothing. With a plain result, a program is trying a test for itself."""
        if self._is_due and result is not None and type(result) is not self._unittest.TestResult:
            atexit.register(self._listen(result).end)

    def _listen(self, result: "Any") -> "_Listener":
        session = self._begun or Session.begin("unittest")
        assert session
        uses, self._begun = self._uses, None
        return _Listener(result, session, uses)

    def _load_past_errors(self, loaders: "Any") -> None:
        """Of a module that the command names, unittest would survive only an ImportError."""
        load, stand_in = loaders.TestLoader.loadTestsFromName, loaders._make_failed_import_test

        def load_or_fail(this: "Any", name: str, *args: "Any", **named: "Any") -> "Any":
            try:
                return load(this, name, *args, **named)
            except Exception as error:
                if not self._is_due or isinstance(error, loaders.case.SkipTest):
                    raise
                return stand_in(name, this.suiteClass)[0]

        loaders.TestLoader.loadTestsFromName = load_or_fail

    def _follow_loading(self, loader: "Any") -> None:
        load, match = loader.loadTestsFromModule, loader._match_path

        def load_and_note(this: "Any", module: "Any", *args: "Any", **named: "Any") -> "Any":
            self._loading.append(_file_of(module))
            try:
                return load(this, module, *args, **named)
            finally:
                self._loading.pop()

        def match_if_wanted(this: "Any", name: str, path: str, pattern: str) -> bool:
            matches: bool = match(this, name, path, pattern)
            if not (matches and self._is_due):
                return matches
            if self._are_found_by_name(pattern) and self._report.leaves_out(os.path.abspath(path)):
                return False
            self._note(os.path.abspath(path))
            return True

        loader.loadTestsFromModule, loader._match_path = load_and_note, match_if_wanted

    def _are_found_by_name(self, pattern: str) -> bool:
        """If not, any module might bring in the tests of a wanted file, as it may a doctest or a class."""
        if pattern not in self._patterns:
            others = (
                file for file in self._report.only or () if file.endswith(".py") and os.path.isfile(file)
            )
            if not all(fnmatch(os.path.basename(file), pattern) for file in others):
                return False
            self._patterns.add(pattern)
        return True

    def _note(self, file: str) -> None:
        if self._report.uses and not self._uses:
            from .uses import Uses

            self._uses = Uses(self._report)
        if self._uses:
            self._uses.loading(file)

    def _follow_suites(self, suite: "Any") -> None:
        add = suite.addTest

        def add_if_wanted(this: "Any", test: "Any") -> None:
            if self._is_due and isinstance(test, self._unittest.TestCase):
                files = vars(test).setdefault("_harness_files", [_where(test)[0], *self._loading[-1:]])
                if files[0] and self._report.leaves_out(*files):
                    return
                is_a_test = type(test).__name__ not in _STAND_INS
                if is_a_test and self._report.leaves_out_test(files[0], test._testMethodName):
                    return
                self._note(files[-1])
            add(this, test)

        def before_fixtures(this: "Any", test: "Any", result: "Any") -> None:
            if self._uses and hasattr(test, "_harness_files"):
                self._uses.running(test._harness_files[-1])

        suite.addTest = add_if_wanted
        _before(suite, "_handleModuleFixture", before_fixtures)


class _Listener:
    def __init__(self, result: "Any", session: Session, uses: "Uses | None") -> None:
        self._result, self._session, self._uses = result, session, uses
        with session:
            for method, status in _STATUSES.items():
                if hasattr(result, method):
                    _before(result, method, lambda *args, status=status: self._add(status, *args))
            if hasattr(result, "addSubTest"):
                _before(result, "addSubTest", self._add_subtest)
            _before(result, "stopTest", self._stop)
            if session.go_on or session.partial:
                was_successful = result.wasSuccessful
                result.wasSuccessful = lambda: session.excused or was_successful()
            if session.go_on:
                result.failfast = False
                result.stop = lambda: None  # Django's workers ask for it

    def _add(self, status: str, test: "Any", detail: "Any" = None, *rest: "Any") -> None:
        with self._session:
            cause = getattr(test, "_exception", None)
            if self._session.go_on and isinstance(cause, AttributeError):
                return  # the check names a test that is yet to come
            skipped_by, errors = "", []
            if status == "skipped":
                skipped_by = raised_in()
            elif isinstance(detail, tuple):
                errors = [_error(detail[1])]
            if type(test).__name__ in _STAND_INS:
                file, name = _where(test)
                self._session.result(file, name, status, group=True, skipped_by=skipped_by, errors=errors)
            else:
                file, name = _where(test)
                error = "".join(errors)
                self._session.part(
                    file, name, status, skipped_by, error, line=_line(test), labels=_labels(test)
                )

    def _add_subtest(self, test: "Any", subtest: "Any", error: "Any") -> None:
        self._add("failed" if error else "passed", test, error)

    def _stop(self, test: "Any") -> None:
        with self._session:
            self._session.settle(*_where(test))

    def end(self) -> None:
        with self._session:
            if self._uses:
                self._uses.end()
            if self._session.excused:
                _excuse_with_django()
                if hasattr(self._result, "testsRun") and not self._result.testsRun:
                    sys.modules["unittest.main"]._NO_TESTS_EXITCODE = 0  # type: ignore[attr-defined]
        self._session.end()


def _excuse_with_django() -> None:
    """It counts the failures for itself."""
    runner = getattr(sys.modules.get("django.test.runner"), "DiscoverRunner", None)
    if runner:
        runner.suite_result = lambda *args, **named: 0


def _error(error: BaseException) -> str:
    """The loader wraps a module's failure in an error that quotes its whole traceback."""
    text = described(error)
    if not text.startswith("ImportError: Failed to import test module"):
        return text
    lines = text.rpartition("Traceback (most recent call last):\n")[2].splitlines()
    while len(lines) > 1 and lines[0].startswith(" "):
        del lines[0]
    return "\n".join(lines)


def _file_of(module: "Any") -> str:
    file = getattr(module, "__file__", None)
    return os.path.abspath(file) if file else ""


def _where(test: "Any") -> "tuple[str, str]":
    """The file, and the name as pytest would give it."""
    if type(test).__name__ in _STAND_INS:
        name = getattr(test, "_testMethodName", None) or test.id()
        return _module_file(name.rpartition("(")[2].rstrip(")")), name
    if type(test).__name__ == "_SubTest":
        test = test.test_case
    if hasattr(test, "_dt_test"):  # a doctest
        return os.path.abspath(test._dt_test.filename or ""), test.id()
    module = type(test).__module__
    name = test.id()
    if name.startswith(f"{module}."):
        name = name[len(module) + 1 :].replace(".", "::", 1)
    return _file_of(sys.modules.get(module)), name


def _labels(test: "Any") -> "list[str]":
    """The two lines that a verbose run prints: its name, and the start of its docstring."""
    test = getattr(test, "test_case", test)
    return [str(label) for label in (test, test.shortDescription()) if label]


def _line(test: "Any") -> int:
    """0 if its method is defined in another file."""
    test = getattr(test, "test_case", test)
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    for _ in range(10):
        method = getattr(method, "__wrapped__", method)
    code = getattr(method, "__code__", None)
    if code and os.path.abspath(code.co_filename) == _where(test)[0]:
        return int(code.co_firstlineno)
    return 0


def _module_file(dotted: str) -> str:
    """The file of a module that may have failed to load. The name may go on to a class in it."""
    for name in (dotted, dotted.rpartition(".")[0]):
        for folder in sys.path:
            file = os.path.abspath(os.path.join(folder, *name.split("."))) + ".py"
            if os.path.isfile(file):
                return file
    return ""
