"""The public Python API. With the agent protocol, it is all that later releases promise to keep."""

from os import PathLike
from pathlib import Path

from harness.app import verify as app
from harness.app.listener import Silence
from harness.errors import HarnessError
from harness.language.parser import parse
from harness.ledger.standing import Standing
from harness.ledger.verification import Report
from harness.plans.model import Phase
from harness.plans.reader import load_plan
from harness.project.project import Project
from harness.project.state import ProjectState

__all__ = ["HarnessError", "Report", "read_plan", "status", "verify"]


def read_plan(path: str | PathLike[str]) -> Phase:
    """How a plan reads. Nothing runs, and what `verify` would refuse is among the notes."""
    return load_plan(Path(path), shown=str(path))


def verify(project: str | PathLike[str] = ".", command: str | None = None, *, write: bool = True) -> Report:
    """What `harness verify` does. `command` is a line of the command language."""
    request = app.Request(parse(command) if command else None, write=write)
    return app.verify(_state(project), request, Silence()).report


def status(project: str | PathLike[str] = ".") -> Standing:
    """What the ledger records, and whether it is still fresh."""
    return _state(project).ledger.standing()


def _state(project: str | PathLike[str]) -> ProjectState:
    if not Path(project).is_dir():
        raise HarnessError(f"{project} is not a folder")
    return ProjectState(Project.find(Path(project)))
