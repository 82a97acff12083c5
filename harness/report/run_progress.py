"""How far a run has come, what it has spent, and how long the rest may take."""

import time

from harness.bench.run import Run
from harness.report.content import cells
from harness.trial.context import Activity
from harness.trial.journal.records import Record, TrialEnded, TurnEnded


class RunProgress:
    def __init__(self, run: Run, left: int) -> None:
        self._total, self._began = len(run.manifest.trials), time.monotonic()
        self.over = self._over_before = self._total - left
        self._tokens, self._usd = 0, 0.0
        self._some_without_tokens = self._some_without_usd = False
        for trial in run.manifest.trials:
            for record in run.records(trial.name):
                if isinstance(record, TurnEnded):
                    self.take(record)

    def take(self, event: Record | Activity) -> None:
        if isinstance(event, TrialEnded):
            self.over += 1
        elif isinstance(event, TurnEnded):
            self._tokens += event.tokens.total if event.tokens else 0
            self._usd += event.usd or 0
            self._some_without_tokens |= event.tokens is None
            self._some_without_usd |= event.usd is None

    def spending(self) -> str:
        """Of the turns that have ended. Empty while none has been measured."""
        parts = (
            (self._tokens, f"{cells.tokens(self._tokens)} tokens", self._some_without_tokens),
            (self._usd, cells.dollars(self._usd), self._some_without_usd),
        )
        return ", ".join("at least " * partial + words for amount, words, partial in parts if amount)

    def line(self) -> str:
        parts = [f"{self.over:,} of {self._total:,} trials over", self.spending()]
        if (done := self.over - self._over_before) and self.over < self._total:
            each = (time.monotonic() - self._began) / done
            parts.append(f"about {cells.duration(each * (self._total - self.over))} left")
        return " · ".join(filter(None, parts))
