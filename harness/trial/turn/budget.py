"""What a turn cost, and whether a trial has passed its limits."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import asdict

from harness.agents.usage import Tokens, Usage
from harness.config import Limits, Price
from harness.trial.journal.journal import Journal
from harness.trial.journal.records import TurnEnded

_AMOUNTS = {"seconds": "{:g} s", "tokens": "{:,} tokens", "usd": "${:g}"}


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
    hourly = {name: after.cache_write_1h.get(name, 0) - before.cache_write_1h.get(name, 0) for name in used}
    dollars = [_priced(part, hourly[name], prices.get(name, fallback)) for name, part in used.items()]
    usd = None if None in dollars else sum(part or 0.0 for part in dollars)
    return Cost(sum(used.values(), Tokens()), usd)


def _priced(tokens: Tokens, hourly: int, price: Price | None) -> float | None:
    """`hourly` is the part of the cache writes that is kept for an hour."""
    if price is None:
        return None
    hourly = min(max(hourly, 0), tokens.cache_write)
    amounts = asdict(tokens) | {"cache_write": tokens.cache_write - hourly, "cache_write_1h": hourly}
    parts = [(amount, getattr(price, kind)) for kind, amount in amounts.items() if amount]
    if any(rate is None for _, rate in parts):
        return None
    return float(sum(amount * rate / 1e6 for amount, rate in parts))


class Spent(NamedTuple):
    """What counts toward the limits of the same names. What was not measured counts as nothing."""

    seconds: float
    tokens: int
    usd: float

    @classmethod
    def of(cls, costs: Iterable[Cost | TurnEnded], seconds: float) -> "Spent":
        costs = list(costs)
        return cls(seconds, sum(c.tokens.total for c in costs if c.tokens), sum(c.usd or 0 for c in costs))


def reached(limits: Limits, spent: Spent) -> list[str]:
    """The names of the limits that are used up."""
    return [name for name, used in spent._asdict().items() if used >= (getattr(limits, name) or math.inf)]


class Budget:
    """Finished turns come from the journal; turns under way, of all lanes, report here."""

    def __init__(self, limits: Limits, journal: Journal) -> None:
        self.limits, self._journal = limits, journal
        self.running: dict[str, Cost] = {}

    def exceeded(self) -> str | None:
        journal = self._journal
        spent = Spent.of([*journal.all(TurnEnded), *self.running.values()], journal.clock.elapsed)
        for name in reached(self.limits, spent):
            return f"the trial reached its limit of {_AMOUNTS[name].format(getattr(self.limits, name))}"
        return None
