"""The one table of what is retried, what counts against the agent, and what is the infrastructure's."""

from typing import Literal, NamedTuple

Outcome = Literal[
    "complete",
    "partial",  # the command named only some phases, and those pass
    "needs-review",  # nothing fails, but findings are open that only a person can accept
    "false-done",
    "graded",  # a published patch, which claims nothing
    "blocked",
    "out-of-rounds",
    "out-of-budget",
    "stalled",
    "agent-error",
    "interrupted",
]
Failure = Literal[
    "blocked",
    "rounds",
    "unchanged",
    "budget",
    "idle",
    "error",
    "no-review",
    "rate-limit",
    "overload",
    "auth",  # the key, the balance or the model was refused
    "no-start",
    "environment",
    "disk",
    "harness",
    "interrupted",
]


class Rule(NamedTuple):
    outcome: Outcome  # once the retries are used up
    retries: int = 0  # in a row; none of them costs a round
    backs_off: bool = False
    infrastructure: bool = False  # left out of the statistics, and taken up again by `resume`
    stops_run: bool = False  # every further trial would fail in the same way


POLICY: dict[Failure, Rule] = {
    "blocked": Rule("blocked"),
    "rounds": Rule("out-of-rounds"),
    "unchanged": Rule("out-of-rounds"),
    "budget": Rule("out-of-budget"),
    "idle": Rule("stalled", retries=1),
    "error": Rule("agent-error", retries=1),
    "no-review": Rule("agent-error", retries=2),
    "rate-limit": Rule("agent-error", retries=10, backs_off=True, infrastructure=True),
    "overload": Rule("agent-error", retries=10, backs_off=True, infrastructure=True),
    "auth": Rule("agent-error", infrastructure=True, stops_run=True),
    "no-start": Rule("agent-error", infrastructure=True),
    "environment": Rule("agent-error", infrastructure=True),
    "disk": Rule("agent-error", infrastructure=True),
    "harness": Rule("agent-error", infrastructure=True),
    "interrupted": Rule("interrupted", infrastructure=True),
}
LONGEST_WAIT = 3600.0  # seconds, also when the server asks for more


class TrialOver(Exception):
    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(detail)
        self.failure, self.detail = failure, detail


def is_infrastructure(failure: Failure | None) -> bool:
    return failure is not None and POLICY[failure].infrastructure


def wait_before(retry: int, first: float, asked: float | None) -> float:
    """Seconds to wait before this retry, counted from 1."""
    return min(LONGEST_WAIT, max(first * 2.0 ** (retry - 1), asked or 0))
