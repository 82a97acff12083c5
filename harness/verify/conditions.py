"""The conditions of `? "condition" : >>step` that need no agent."""

import re
from collections.abc import Sequence

from harness.errors import HarnessError, suggest
from harness.plans.model import Phase
from harness.verify.results import PhaseResult
from harness.verify.verdicts import worst

_OUTCOME = r"(?P<word>pass|fail|veto)(?:e?s|ed)?"
_CONDITION = re.compile(
    rf"\s*(?:(?:(?P<phase>\S+)/)?(?P<gate>[^\s/]*\d[^\s/]*)\s+(?!veto))?{_OUTCOME}\s*", re.IGNORECASE
)


def is_question(condition: str) -> bool:
    """Any other text is a question for the Adversary."""
    return not _CONDITION.fullmatch(condition)


def require_known(condition: str, phases: Sequence[Phase]) -> None:
    """Refuse a condition on a gate that the step's phase, the last of `phases`, does not have."""
    found = _CONDITION.fullmatch(condition)
    if found and found["gate"]:
        named = [
            phase for phase in phases if phase.name.lower() == (found["phase"] or phases[-1].name).lower()
        ]
        gates = [gate.id for phase in named for gate in phase.gates]
        if found["gate"].lower() not in map(str.lower, gates):
            raise HarnessError(
                f"the condition {condition!r} names no gate of its step. {suggest(found['gate'], gates)}"
            )


def holds(condition: str, results: Sequence[PhaseResult], *, vetoed: bool) -> bool:
    """`results` are those of the step's verification, with its own phase last."""
    found = _CONDITION.fullmatch(condition)
    assert found, "questions go to the Adversary"
    word = found["word"].upper()
    if word == "VETO":
        return vetoed
    if not found["gate"]:
        return word == ("FAIL" if vetoed else worst(result.verdict for result in results))
    phase = (found["phase"] or results[-1].name).lower()
    return any(
        (result.name.lower(), gate.id.lower(), gate.verdict) == (phase, found["gate"].lower(), word)
        for result in results
        for gate in result.gates
    )
