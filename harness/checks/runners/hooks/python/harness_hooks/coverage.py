"""Keeps coverage.py from failing a run of only some tests, and from taking the tracer of a measured run."""

import os

from .session import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def hook(coverage: "Any") -> None:
    report = Report(os.environ.get("HARNESS_REPORT") or os.environ["HARNESS_MEASURE"])
    if report.lines:
        coverage.Coverage.start = coverage.Coverage.stop = lambda self: None
    if report.partial and "HARNESS_REPORT" in os.environ:
        _forgive_reports(__import__("coverage.cmdline").cmdline.CoverageScript)


def _forgive_reports(script: "Any") -> None:
    command_line = script.command_line

    def forgiving(self: "Any", argv: "list[str]") -> "Any":
        if argv and argv[0] in ("report", "html", "xml", "json", "lcov", "combine"):
            try:  # noqa: SIM105
                command_line(self, argv)
            except Exception:  # it has no data
                pass
            return 0
        return command_line(self, argv)

    script.command_line = forgiving
