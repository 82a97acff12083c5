"""An Adversary's review outside a trial, and the record of it that lies outside the project.

A judgement cannot be run again as a check can, and an agent that works in the project can write any into
the ledger. So one is believed only if this machine has recorded it too.
"""

from pathlib import Path

import msgspec
from msgspec import Struct

from harness.checks.results import CheckResult, Verdict
from harness.ledger.freshness import json_digest
from harness.plans.model import Phase
from harness.system.files import cache_root, write_atomic


class Judgement(Struct, frozen=True):
    """These are stored, so fields are only ever added."""

    key: str  # names the code, the settings and the gates that it is of; empty for uncommitted files
    by: str
    verdicts: dict[str, Verdict]
    veto: bool
    review: str  # an excerpt if it is long
    reproducers: tuple[CheckResult, ...]  # those that failed when the harness ran them
    tokens: dict[str, int] | None
    usd: float | None
    believed: bool = True  # else it stands in the ledger and decides nothing

    @property
    def label(self) -> str:
        """Who judged, and at what cost."""
        tokens = "n/a" if self.tokens is None else f"{sum(self.tokens.values()):,}"
        return f"{self.by}; tokens {tokens}, cost {'n/a' if self.usd is None else f'${self.usd:.4f}'}"

    @property
    def is_recorded(self) -> bool:
        return recorded(self.key) == self


def key_for(phase: Phase, fingerprint: str | None) -> str:
    """The gates count too, as a command can add some."""
    gates = [(gate.id, gate.text) for gate in phase.gates]
    return json_digest([fingerprint, phase.name, gates]) if fingerprint else ""


def record(judgement: Judgement) -> None:
    if judgement.key:
        write_atomic(_file(judgement.key), msgspec.json.encode(judgement))


def recorded(key: str) -> Judgement | None:
    try:
        return msgspec.json.decode(_file(key).read_bytes(), type=Judgement) if key.isalnum() else None
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _file(key: str) -> Path:
    """Sandboxes hide the cache, from agents and from checks."""
    return cache_root() / "judgements" / f"{key}.json"
