"""Plug-ins that pytest gets as it makes its configuration, before it reads any file of the project."""
# ruff: noqa: PTH100, PTH109, PTH113, PTH118

import os
import re
import sys

from .session import Report, Session, described, raised_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Method = TypeVar("Method")

_NEWEST = 9
_IN_A_WORKER = """
with open({start!r}) as file:
    exec(compile(file.read(), "<harness>", "exec"), {{}})
import harness_hooks.pytest
harness_hooks.pytest.join({report!r})
"""


def hook(module: "Any") -> None:
    def plugins(args: "Any") -> "list[object]":
        if {"-h", "--help", "-V", "--version"}.intersection(map(str, args or ())):
            return []
        session = Session.begin("pytest")
        if not session:
            return []
        major = str(sys.modules["_pytest"].__version__).partition(".")[0]
        if major.isdigit() and int(major) > _NEWEST:
            session.step_aside()
            return []
        return [_Results(session), *_scope(session)]

    _plug_in(module, plugins)


def join(report: str) -> None:
    """In a worker of xdist, whose results go to its controller."""
    _plug_in(__import__("_pytest.config").config, lambda args: _scope(Report(report)), once=True)


def _plug_in(module: "Any", plugins: "Callable[[Any], list[object]]", once: bool = False) -> None:
    get_config = module.get_config

    def get_config_with_plugins(args: "Any" = None, *more: "Any", **named: "Any") -> "Any":
        config = get_config(args, *more, **named)
        if once:
            module.get_config = get_config
        for plugin in plugins(args):
            config.pluginmanager.register(plugin, "harness" + type(plugin).__name__.lower())
        return config

    module.get_config = get_config_with_plugins


def _scope(report: Report) -> "list[object]":
    plugins: list[object] = []
    if report.go_on or report.partial or report.uses:
        plugins.append(_Scope(report))
    if report.uses:
        plugins.append(_Uses(report))
    return plugins


def _called(**options: bool) -> "Callable[[Method], Method]":
    """As `pytest.hookimpl`, which cannot be imported yet."""

    def mark(method: "Any") -> "Any":
        method.pytest_impl = options
        return method

    return mark


def _file_of(node: "Any") -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _is_a_file(collector: "Any") -> bool:
    kinds = {kind.__name__ for kind in type(collector).__mro__}
    return "File" in kinds and "Package" not in kinds


class _Results:
    def __init__(self, session: Session) -> None:
        self._session, self._root = session, os.getcwd()
        self._cut_short = False
        self._skipped_by: dict[str, str] = {}
        self._raised: dict[str, bool] = {}
        self._subtests: dict[str, set[str]] = {}

    def _where(self, nodeid: str) -> "tuple[str, str]":
        file, _, name = nodeid.partition("::")
        return os.path.normpath(os.path.join(self._root, file)), name

    @_called(hookwrapper=True)
    def pytest_cmdline_parse(self) -> "Any":
        outcome = yield
        with self._session:
            error = outcome.excinfo and outcome.excinfo[1]
            if type(error).__name__ == "UsageError":  # such as an option that no conftest.py defines yet
                self._session.end(finished=self._session.go_on)
            elif type(error).__name__ == "ConftestImportFailure":
                cause = getattr(error, "cause", None) or error.excinfo[1]
                self._session.result(str(error.path), "", "failed", group=True, errors=[described(cause)])

    def pytest_configure(self, config: "Any") -> None:
        with self._session:
            self._root = str(getattr(config, "rootpath", None) or config.rootdir)

    def pytest_collectreport(self, report: "Any") -> None:
        with self._session:
            where = self._where(report.nodeid)
            if report.failed:
                self._session.result(*where, "failed", group=True, errors=[_error(report)])
            elif report.skipped:
                self._session.result(*where, "skipped", group=True, skipped_by=report.longrepr[0])

    # Before pytest turns a SkipTest into its own exception, which forgets where it came from.
    @_called(tryfirst=True)
    def pytest_runtest_makereport(self, item: "Any", call: "Any") -> None:
        with self._session:
            self._raised[item.nodeid] = bool(call.excinfo)
            if call.excinfo and call.excinfo.typename in ("Skipped", "SkipTest", "XFailed"):
                self._skipped_by[item.nodeid] = raised_in(call.excinfo.value)
            for error in getattr(item, "_excinfo", None) or ():  # where a unittest.TestCase leaves it
                if error.typename == "Skipped":
                    self._skipped_by[item.nodeid] = raised_in(error.value)

    def pytest_runtest_logreport(self, report: "Any") -> None:
        with self._session:
            status = self._status(report)
            if not status:
                return
            skipped_by, error, line = "", "", 0
            if status == "skipped":
                skipped_by = self._skipped_by.pop(report.nodeid, "")
            if report.failed:
                error = _error(report)
            file, name = self._where(report.nodeid)
            defined_in, index, _ = report.location
            if index is not None and self._where(defined_in)[0] == file:
                line = index + 1
            expected = report.skipped and hasattr(report, "wasxfail")
            self._session.part(file, name, status, skipped_by, error, line=line, expected_failure=expected)

    def _status(self, report: "Any") -> "str | None":
        """None for a step that says nothing of the test."""
        if self._raised.pop(report.nodeid, False) and report.passed:  # a plug-in has rewritten the outcome
            return "failed"
        if type(report).__name__.lower() == "subtestreport":
            self._subtests.setdefault(report.nodeid, set()).add(report.outcome)
        elif report.passed and report.when == "call" and self._subtests.get(report.nodeid) == {"skipped"}:
            return None
        if report.failed or report.skipped or (report.passed and report.when == "call"):
            return str(report.outcome)
        return None

    @_called(optionalhook=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        with self._session:
            self._session.settle(*self._where(nodeid))

    def pytest_keyboard_interrupt(self) -> None:  # `pytest.exit` comes here too
        self._cut_short = True

    def pytest_sessionfinish(self, session: "Any") -> None:
        with self._session:
            crashed, misused = session.exitstatus == 3, session.exitstatus == 4
            # In an extra run the check may name a test that is yet to come.
            self._cut_short |= crashed or (misused and not self._session.go_on)
            if self._session.excused and (self._session.has_failed or not self._cut_short):
                session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self._session.end(finished=not self._cut_short)


def _error(report: "Any") -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message)
    text = str(report.longrepr)
    marked = re.findall(r"(?:^E .*\n?)+", text, re.MULTILINE)
    if not marked:
        return text.strip().rpartition("\n\n")[2]
    return re.sub(r"(?m)^E {1,3}", "", marked[-1])


class _Scope:
    """Goes past failures, and leaves out files and the project's coverage, where that was asked for."""

    def __init__(self, report: Report) -> None:
        self._report = report

    @_called(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: "Any") -> "Any":
        if self._report.lines:
            early_config.known_args_namespace.no_cov = True
        yield

    @_called(tryfirst=True)
    def pytest_configure(self, config: "Any") -> None:
        if self._report.go_on:
            vars(config.option).update(continue_on_collection_errors=True, maxfail=0)
            vars(config.option).update(stepwise=False, stepwise_skip=False)

    @_called(tryfirst=True)
    def pytest_collection(self, session: "Any") -> None:
        """pytest would miss a test that the command names, if its file is left out."""
        args = session.config.args
        for index, arg in enumerate(args):
            file = str(arg).partition("::")[0]
            if os.path.isfile(file) and self._report.leaves_out(os.path.abspath(file)):
                args[index] = file

    @_called(tryfirst=True)
    def pytest_make_collect_report(self, collector: "Any") -> None:
        if _is_a_file(collector) and self._report.leaves_out(_file_of(collector)):
            collector.collect = list

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        items[:] = [item for item in items if not self._report.leaves_out_test(_file_of(item), item.name)]

    @_called(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: "Any") -> None:
        if gateway.spec.popen:
            start = os.environ["HARNESS_HOOKS"] + "/python/harness_hooks/start.py"
            gateway.remote_exec(_IN_A_WORKER.format(start=start, report=self._report.path)).waitclose()


class _Uses:
    """Tells `Uses` whose turn it is."""

    def __init__(self, report: Report) -> None:
        from .uses import Uses

        self._uses, self._report = Uses(report), report

    @_called(hookwrapper=True)
    def pytest_make_collect_report(self, collector: "Any") -> "Any":
        if _is_a_file(collector) and not self._report.leaves_out(_file_of(collector)):
            self._uses.loading(_file_of(collector))
        yield
        self._uses.running("")

    @_called(hookwrapper=True)
    def pytest_runtest_protocol(self, item: "Any", nextitem: "Any") -> "Any":
        self._uses.needs(_file_of(item), getattr(item, "fixturenames", []))
        self._uses.running(_file_of(item))
        yield
        if nextitem is None:
            self._uses.running("")

    @_called(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: "Any") -> "Any":
        before = self._uses.owner
        if fixturedef.scope in ("session", "package"):
            self._uses.lend(fixturedef.argname)
        yield
        self._uses.running(before)

    def pytest_sessionfinish(self) -> None:
        self._uses.end()
