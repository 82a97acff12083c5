"""`imported.yaml`: where an imported problem came from."""

from pathlib import Path

from msgspec import Struct

from harness.system.textfile import MEGABYTE, read_text
from harness.system.yamlfile import load

IMPORTED_FILE = "imported.yaml"


class Commits(Struct, frozen=True):
    """A problem whose files stay in the repository that it was imported from."""

    folder: str  # the workspace in that repository; a relative path starts at the problem's folder
    start: str
    solution: str
    tests: tuple[str, ...]  # the solution's files that are laid over a checkout for the hidden checks


class Imported(Struct, frozen=True, omit_defaults=True):
    credit: str = ""
    sources: tuple[str, ...] = ()  # files and folders that hold the answers, which agents must not see
    plain_text: bool = False  # its plans are someone's prose, so nothing in them is a gate or a check
    remarks: tuple[str, ...] = ()  # why the task may say too little
    described_by: str | None = None  # the model that wrote the task
    commits: Commits | None = None
    gives_away: tuple[str, ...] = ()  # what the task tells of the fix
    no_tests: tuple[str, ...] = ()  # names that were taken out of an instance's lists, as they name no test


def read_imported(folder: Path) -> Imported | None:
    if not (folder / IMPORTED_FILE).exists():
        return None
    found: Imported = load(
        read_text(folder / IMPORTED_FILE, IMPORTED_FILE, MEGABYTE), Imported, IMPORTED_FILE
    )
    return found
