"""Caps on what a whole run spends: whether they can be measured, and how much of them is used."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from harness.agents import registry
from harness.bench.manifest import Caps, TrialName
from harness.config import FREE_AGENTS, Price
from harness.errors import HarnessError
from harness.trial.context import Activity
from harness.trial.journal.records import Record, TurnEnded
from harness.trial.spec import Approach

Spender = Activity | TurnEnded


def require_measurable(caps: Caps, approaches: Iterable[Approach], prices: Mapping[str, Price]) -> None:
    if not (flag := next(iter(caps.by_flag), None)):
        return
    paid = dict.fromkeys(a for approach in approaches for a in approach.agents if a.agent not in FREE_AGENTS)
    if not paid:
        raise HarnessError(f"{flag} cannot be measured: none of these agents reports any usage")
    for settings in paid:
        agent = registry.create(settings)
        if agent.transcripts(Path("/home")) is None:
            raise HarnessError(f"{flag} cannot be measured: the `{settings.agent}` agent reports no usage")
        # A price may stand under the name that the transcript gives, which only the first turn shows.
        if caps.usd and not prices and not getattr(agent, "reports_cost", False):
            raise HarnessError(
                f"--max-usd cannot be measured: {settings.label} reports tokens but no cost. "
                "Give its model's price under `prices` in harness.yaml, or use --max-tokens."
            )


class Cap:
    """One cap, on money or on tokens, and what the trials have used of it."""

    def __init__(
        self, limit: float, flag: str, form: str, measure: Callable[[Spender], float | None]
    ) -> None:
        self.limit, self.flag, self.measure = limit, flag, measure
        self.spent = 0.0  # turns under way included
        self._form = form
        self._turns: dict[TrialName, dict[object, float]] = {}
        self._finished: Counter[str] = Counter()  # trials, by variant
        self._cost: dict[str, float] = {}  # of those

    @classmethod
    def all_of(cls, caps: Caps) -> list["Cap"]:
        found = []
        if caps.usd:
            found.append(cls(caps.usd, "--max-usd", "${:,.6g}", lambda turn: turn.usd))
        if caps.tokens:
            found.append(cls(caps.tokens, "--max-tokens", "{:,.0f} tokens", _tokens))
        return found

    def __str__(self) -> str:
        return f"{self._form.format(self.spent)} of the cap of {self._form.format(self.limit)}"

    def used_by(self, trial: TrialName) -> float:
        return sum(self._turns.get(trial, {}).values())

    def hear(self, trial: TrialName, event: Spender) -> None:
        """The figure of a turn under way replaces its last one, and is replaced when the turn ends."""
        before, turns = self.used_by(trial), self._turns.setdefault(trial, {})
        if isinstance(event, TurnEnded):
            turns.pop((event.role, event.phase), None)
            turns["ended"] = turns.get("ended", 0) + (self.measure(event) or 0)
        elif amount := self.measure(event):
            turns[event.who, event.phase] = amount
        self.spent += self.used_by(trial) - before

    def settle(self, trial: TrialName, records: Sequence[Record], *, finished: bool) -> None:
        """Take a trial's figure from its journal, which has the last word."""
        used = sum(self.measure(turn) or 0 for turn in records if isinstance(turn, TurnEnded))
        self.spent += used - self.used_by(trial)
        self._turns[trial] = {"ended": used}
        if finished:
            self._finished[trial.variant] += 1
            self._cost[trial.variant] = self._cost.get(trial.variant, 0) + used

    def has_room_for(self, trials: Iterable[TrialName]) -> bool:
        """Whether these can end within the cap, if each costs the mean of its variant's finished trials."""
        means = {variant: self._cost[variant] / number for variant, number in self._finished.items()}
        to_come = sum(max(0.0, means.get(trial.variant, 0) - self.used_by(trial)) for trial in trials)
        return self.spent + to_come <= self.limit * (1 + 1e-9)


def _tokens(turn: Spender) -> float | None:
    return turn.tokens.total if turn.tokens else None
