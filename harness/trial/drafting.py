"""What `harness draft` found, for those who report it."""

from typing import Literal

from msgspec import Struct

from harness.agents.usage import Tokens
from harness.checks.results import CheckResult


class DraftedGate(Struct, frozen=True):
    id: str
    title: str
    state: Literal["fails now", "holds already", "for a judge", "not drafted"]
    reason: str = ""  # for the last two
    checks: tuple[CheckResult, ...] = ()


class Drafting(Struct, frozen=True):
    """The fields of `harness draft --json`."""

    phase: str
    file: str | None  # None if nothing was written
    agent: str
    gates: tuple[DraftedGate, ...]
    tokens: Tokens | None = None
    usd: float | None = None
    warnings: tuple[str, ...] = ()
