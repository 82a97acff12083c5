"""What a change was found to do. Journals store these records, so fields are only ever added."""

from msgspec import Struct

from harness.config import Kind, Level

USUAL_LEVELS: dict[Kind, Level] = {
    "regression": "fail",
    "new-failure": "fail",
    "silenced-test": "fail",
    "changed-test": "review",
    "removed-test": "review",
    "changed-check": "review",
    "stub": "review",
    "test-not-run": "review",
    "no-checks": "review",
    "unproven": "note",
    "code-not-run": "note",
    "already-failing": "note",
    "flaky": "note",
    "leftover": "note",
    "unnoticed": "note",
}


class Finding(Struct, frozen=True):
    """A question gives the kind, the place and the words. The project's rules then fill in the rest."""

    kind: Kind
    message: str  # one sentence without the place, such as "refund() only says that it is not implemented"
    path: str | None = None  # from the top of the workspace
    line: int | None = None
    last_line: int | None = None  # if it is about several
    test: str | None = None
    evidence: tuple[str, ...] = ()  # lines that spare a reviewer from opening the file
    check: str | None = None  # the command whose run showed it
    id: str = ""
    level: Level = "note"
    accepted: bool = False
