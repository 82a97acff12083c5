"""What a plan says, once read."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct

from harness.checks.model import Check

CHECKS_SUFFIX = ".checks.md"  # of the file of drafted checks beside a plan


class Gate(Struct, frozen=True, omit_defaults=True):
    """One item of a Definition of Done."""

    id: str
    title: str
    line: int
    text: str = ""
    manual: bool = False
    via: str | None = None  # the gate or task whose checks it borrows, or "phase" for the unlinked ones
    parent: str | None = None  # the gate of which it is a sub-criterion
    for_judge: str = ""  # why no command can show it, according to the drafted checks


class Note(Struct, frozen=True):
    """A remark on one line of a plan. An error makes `verify` refuse the plan."""

    level: Literal["error", "warning", "skipped"]
    line: int
    message: str


class Phase(Struct, frozen=True, omit_defaults=True):
    """One plan file."""

    name: str
    path: str  # as shown to people
    text: str  # decoded, with "\n" line ends
    gates: tuple[Gate, ...] = ()
    checks: tuple[Check, ...] = ()  # in the order in which they run
    notes: tuple[Note, ...] = ()
    parallel: bool = False
    may_change: tuple[str, ...] = ()  # test files, folders or patterns in the workspace that are not guarded
    optional: tuple[Gate, ...] = ()  # shown, but neither checked nor needed for a pass
    drafted: str = ""  # the text of NAME.checks.md, whose checks are among `checks`
    foreign: bool = False  # in a generator's form, where no Verify section can be added

    @property
    def checked_gates(self) -> set[str]:
        """The ids of the gates that have a check which can be evidence for them."""
        return {gate for check in self.checks if not check.stateful for gate in check.gates}

    @property
    def passable_gates(self) -> set[str]:
        """The ids of the gates that can pass by their checks alone."""
        unclear = [check for check in self.checks if check.expect.unclear and not check.stateful]
        doubtful = {gate for check in unclear for gate in check.gates}
        return self.checked_gates - doubtful

    def unproven(self, recorded: Mapping[str, str], judged: Collection[str] = ()) -> list[str]:
        """The gates that a stored result for this very text does not settle, as it was read less strictly.

        `recorded` has each gate's verdict. A sub-criterion with a check was then a part of its parent.
        """
        passable = self.passable_gates
        names = []
        for gate in self.gates:
            if gate.id not in recorded:
                settled = gate.parent is not None and gate.id in passable
            else:
                settled = recorded[gate.id] != "PASS" or gate.id in passable or gate.id in judged
            if not settled:
                names.append(gate.id)
        return names
