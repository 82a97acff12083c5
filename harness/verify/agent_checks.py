"""Checks that an agent wrote: the Builder's claims, or the Adversary's reproducers."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.checks.model import Check
from harness.checks.results import CheckOrigin
from harness.errors import HarnessError
from harness.plans.model import Note, Phase
from harness.plans.reader import read_checks


class AgentChecks(NamedTuple):
    origin: CheckOrigin
    path: str
    checks: Sequence[Check]
    notes: Sequence[Note] = ()


def read_agent_checks(origin: CheckOrigin, path: str, text: str, phase: Phase) -> AgentChecks:
    """The checks under `## Verify` in an agent's text."""
    if not text.strip():
        return AgentChecks(origin, path, ())
    try:
        checks, notes = read_checks(text, phase=phase.name, gates=[gate.id for gate in phase.gates])
    except HarnessError as error:  # past a limit, which is the writer's mistake like any other
        checks, notes = (), (Note("error", 1, str(error)),)
    return AgentChecks(origin, path, checks, notes)
