"""How these tests reach the reader. A process for each row of their tables would be too slow."""

import io

from rich.console import Console

from harness.checks.judge import fault
from harness.checks.model import Expectation
from harness.errors import HarnessError
from harness.plans import drafted
from harness.plans.reader import load_plan, read_checks, read_plan
from harness.report.plan import show_plan
from harness.system.shell import CommandResult

__all__ = ["Expectation", "HarnessError", "drafted", "holds", "load_plan", "read", "read_checks", "shown"]


def read(text, **options):
    return read_plan(text, name="one", path="plans/one.md", **options)


def valid(text, **options):
    phase = read(text, **options)
    assert [note.message for note in phase.notes if note.level == "error"] == []
    return phase


def holds(check, status, stdout, stderr):
    """Whether a command that ended so meets the check's expectation."""
    return fault(check, CommandResult(status, stdout, stderr, 0), 1, repr) is None


def shown(phase):
    out = Console(file=io.StringIO(), width=80)
    show_plan([phase], out)
    return out.file.getvalue()
