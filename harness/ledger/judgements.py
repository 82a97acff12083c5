"""An Adversary's review outside a trial, and the record of it that lies outside the project.

A judgement cannot be run again as a check can, and an agent that works in the project can write any into
the ledger. So one is believed only if this machine has recorded it too.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.checks.model import Check
from harness.checks.results import CheckResult, Verdict
from harness.ledger.freshness import json_digest
from harness.plans.model import Phase
from harness.system.files import cache_root, write_atomic
from harness.verify.agent_checks import read_agent_checks

Reproducers = tuple[Check, ...]  # those of one review, which share a shell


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
    checks: Reproducers = ()  # the reproducers as they were written, so that they can be run again
    withdrawn: tuple[str, ...] = ()  # the commands of earlier reviews' reproducers

    def applied_to(self, phase: Phase, results: Iterable[CheckResult]) -> list[CheckResult]:
        """These results, without the reproducers that it withdrew and with its own."""
        gates = {gate.id for gate in phase.gates}
        own = [one for one in self.reproducers if one.verdict == "FAIL" and gates.issuperset(one.gates)]
        replaced = {*self.withdrawn, *(one.command for one in own)}
        kept = [one for one in results if one.origin != "reproducer" or one.command not in replaced]
        return [*kept, *own]

    def failing_checks(self, phase: Phase) -> Reproducers:
        """The reproducers that failed, with the lines that prepare their shell."""
        failed = {result.command for result in self.reproducers if result.verdict == "FAIL"}
        if not failed:
            return ()
        checks = self.checks or read_agent_checks("reproducer", "", self.review, phase).checks
        return tuple(check for check in checks if check.stateful or check.command in failed)

    @property
    def label(self) -> str:
        """Who judged, and at what cost."""
        tokens = cost = "n/a"
        if self.tokens is not None:
            tokens = f"{sum(self.tokens.values()):,}"
        if self.usd is not None:
            cost = f"${self.usd:.4f}"
        return f"{self.by}; tokens {tokens}, cost {cost}"

    @property
    def is_recorded(self) -> bool:
        return recorded(self.key) == self


def without(groups: Iterable[Reproducers], commands: Collection[str]) -> list[Reproducers]:
    """The groups that still check something once these commands are gone, each once."""
    kept = []
    for group in groups:
        rest = tuple(check for check in group if check.stateful or check.command not in commands)
        if rest not in kept and not all(check.stateful for check in rest):
            kept.append(rest)
    return kept


def key_for(phase: Phase, fingerprint: str | None) -> str:
    """The gates count too, as a command can add some."""
    if not fingerprint:
        return ""
    gates = [(gate.id, gate.text) for gate in phase.gates]
    return json_digest([fingerprint, phase.name, gates])


def record(judgement: Judgement) -> None:
    if judgement.key:
        write_atomic(_file(judgement.key), msgspec.json.encode(judgement))


def recorded(key: str) -> Judgement | None:
    if not key.isalnum():
        return None
    try:
        return msgspec.json.decode(_file(key).read_bytes(), type=Judgement)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _file(key: str) -> Path:
    """Sandboxes hide the cache, from agents and from checks."""
    return cache_root() / "judgements" / f"{key}.json"
