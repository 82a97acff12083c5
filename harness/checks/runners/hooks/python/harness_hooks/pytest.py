"""A plug-in that pytest gets as it makes its configuration, before it reads any file of the project."""
# pathlib is slow to import, and tests may replace it.
# ruff: noqa: PTH109, PTH118

from __future__ import annotations

import os

from .session import Session, raised_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def hook(module: Any) -> None:
    get_config = module.get_config

    def get_config_with_plugin(args: Any = None, *more: Any, **named: Any) -> Any:
        config = get_config(args, *more, **named)
        asks_for_help = {"-h", "--help", "-V", "--version"}.intersection(map(str, args or ()))
        session = None if asks_for_help else Session.begin("pytest")
        if session:
            config.pluginmanager.register(_Plugin(session), "harness-results")
        return config

    module.get_config = get_config_with_plugin


class _Plugin:
    def __init__(self, session: Session) -> None:
        self._session, self._root = session, os.getcwd()
        self._cut_short = False
        self._skipped_by: dict[str, str] = {}
        self._raised: dict[str, bool] = {}

    def _where(self, nodeid: str) -> tuple[str, str]:
        file, _, name = nodeid.partition("::")
        return os.path.normpath(os.path.join(self._root, file)), name

    def pytest_cmdline_parse(self) -> Any:
        error = (yield).excinfo
        if error and error[0].__name__ == "UsageError":  # such as an option that no conftest.py defines yet
            self._session.end(finished=self._session.go_on)

    pytest_cmdline_parse.pytest_impl = {"hookwrapper": True}  # type: ignore[attr-defined]  # noqa: RUF012

    def pytest_configure(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        if self._session.go_on:
            config.option.continue_on_collection_errors, config.option.maxfail = True, 0

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            place = report.longrepr[0] if isinstance(report.longrepr, tuple) else ""
            self._session.result(*self._where(report.nodeid), report.outcome, group=True, skipped_by=place)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        self._raised[item.nodeid] = bool(call.excinfo)
        if call.excinfo and call.excinfo.typename in ("Skipped", "SkipTest", "XFailed"):
            self._skipped_by[item.nodeid] = raised_in(call.excinfo.value)
        for error in getattr(item, "_excinfo", None) or ():  # where a unittest.TestCase leaves it
            if error.typename == "Skipped":
                self._skipped_by[item.nodeid] = raised_in(error.value)

    # Before pytest turns a SkipTest into its own exception, which forgets where it came from.
    pytest_runtest_makereport.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]  # noqa: RUF012

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._raised.pop(report.nodeid, False) and report.passed:  # a plug-in has rewritten the outcome
            self._session.part(*self._where(report.nodeid), "failed")
        elif report.failed or report.skipped or (report.passed and report.when == "call"):
            skipped_by = self._skipped_by.pop(report.nodeid, "") if report.skipped else ""
            self._session.part(*self._where(report.nodeid), report.outcome, skipped_by)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._session.settle(*self._where(nodeid))

    def pytest_keyboard_interrupt(self) -> None:  # `pytest.exit` comes here too
        self._cut_short = True

    def pytest_sessionfinish(self, session: Any) -> None:
        # An internal error, or bad usage. But in an extra run the check may name a test that is yet to come.
        self._cut_short |= session.exitstatus in ((3,) if self._session.go_on else (3, 4))
        if self._session.excused:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self._session.end(finished=not self._cut_short)
