"""What a turn cost, and whether a trial has passed its limits."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.agents.usage import Tokens, Usage
from harness.config import Limits, Price
from harness.trial.journal import Journal
from harness.trial.records import TurnEnded


class Cost(NamedTuple):
    tokens: Tokens | None = None
    usd: float | None = None


def cost_between(before: Usage, after: Usage, prices: Mapping[str, Price], model: str | None) -> Cost:
    """What the transcripts gained. It has a price only if every model and kind of token in it has one."""
    if before.models is None or after.models is None:
        return Cost()
    names = before.models.keys() | after.models.keys()
    gained = {name: after.models.get(name, Tokens()) - before.models.get(name, Tokens()) for name in names}
    if any(min(part.input, part.cache_read, part.cache_write, part.output) < 0 for part in gained.values()):
        return Cost()  # a transcript was deleted or rewritten
    used = {name: part for name, part in gained.items() if part.total}
    # The name in the settings, often an alias, stands for the model only if no other was used.
    fallback = prices.get(model or "") if len(used) == 1 else None
    dollars = [_priced(part, prices.get(name, fallback)) for name, part in used.items()]
    usd = None if None in dollars else sum(part or 0.0 for part in dollars)
    return Cost(sum(used.values(), Tokens()), usd)


def _priced(tokens: Tokens, price: Price | None) -> float | None:
    total = 0.0
    for kind in Tokens.__struct_fields__:
        if amount := getattr(tokens, kind):
            if price is None or getattr(price, kind) is None:
                return None
            total += amount * getattr(price, kind) / 1e6
    return total


class Budget:
    """Finished turns come from the journal; turns under way, of all lanes, report here."""

    def __init__(self, limits: Limits, journal: Journal) -> None:
        self._limits, self._journal = limits, journal
        self.running: dict[str, Cost] = {}

    def exceeded(self) -> str | None:
        limits = self._limits
        if limits.seconds and self._journal.elapsed >= limits.seconds:
            return f"the trial reached its limit of {limits.seconds:g} s"
        costs = [Cost(turn.tokens, turn.usd) for turn in self._journal.all(TurnEnded)] + list(
            self.running.values()
        )
        if limits.tokens and sum(cost.tokens.total for cost in costs if cost.tokens) >= limits.tokens:
            return f"the trial reached its limit of {limits.tokens:,} tokens"
        if limits.usd and sum(cost.usd or 0 for cost in costs) >= limits.usd:
            return f"the trial reached its limit of ${limits.usd:g}"
        return None
