"""The public Python API. With the agent protocol, it is all that later releases promise to keep."""

from os import PathLike
from pathlib import Path

from msgspec import Struct

from harness.errors import HarnessError
from harness.language.parser import parse
from harness.ledger.standing import Standing
from harness.ledger.verification import Subject
from harness.plans.model import Phase
from harness.plans.reader import load_plan
from harness.project import Project
from harness.verify.results import PhaseResult

__all__ = ["HarnessError", "Report", "read_plan", "status", "verify"]


class Report(Struct, frozen=True):
    """The fields of `harness verify --json`."""

    done: bool
    commit: str | None
    sandbox: str
    vetoes: tuple[str, ...]
    warnings: tuple[str, ...]
    phases: tuple[PhaseResult, ...]


def read_plan(path: str | PathLike[str]) -> Phase:
    """How a plan reads. Nothing runs, and what `verify` would refuse is among the notes."""
    return load_plan(Path(path), shown=str(path))


def verify(project: str | PathLike[str] = ".", command: str | None = None, *, write: bool = True) -> Report:
    """What `harness verify` does. `command` is a line of the command language."""
    found = _subject(project).verify(parse(command) if command else None, write=write)
    standing = found.standing
    return Report(
        standing.done,
        found.commit,
        found.sandbox,
        standing.vetoes,
        tuple(found.warnings),
        tuple(found.results),
    )


def status(project: str | PathLike[str] = ".") -> Standing:
    """What the ledger records, and whether it is still fresh."""
    return _subject(project).ledger.standing()


def _subject(project: str | PathLike[str]) -> Subject:
    if not Path(project).is_dir():
        raise HarnessError(f"{project} is not a folder")
    return Subject(Project.find(Path(project)))
