"""What a run is doing now: a live view on a terminal, and plain lines when piped."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from harness.agents.usage import Tokens
from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.checks.results import Verdict
from harness.report import story
from harness.report.console import VERDICT_STYLES, hanging, text
from harness.report.content import cells
from harness.report.content.cells import duration
from harness.report.content.patches import remarks_on
from harness.report.sample import resolved
from harness.system.text import one_line
from harness.trial.context import Activity
from harness.trial.journal import records
from harness.trial.journal.records import Record, TrialEnded, TurnEnded
from harness.trial.journal.summary import gate_verdicts, summarize, total_tokens

_ROWS = 12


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


@dataclass
class _State:
    """One running trial."""

    origin: float = field(default_factory=time.monotonic)
    phase: str = ""
    round: int = 0
    who: str = "harness"
    action: str = "starting"
    gates: dict[str, Verdict] = field(default_factory=dict)
    spent: list[Tokens | None] = field(default_factory=list)
    running: Tokens | None = None

    def take(self, event: Record | Activity) -> None:
        if isinstance(event, Activity):
            self.who, self.phase = event.who, event.phase or self.phase
            self.action, self.running = event.action or self.action, event.tokens or self.running
            return
        self.origin = time.monotonic() - event.elapsed
        if isinstance(event, records.TurnStarted):
            self.who, self.phase, self.round, self.action = event.role, event.phase, event.round, "starting"
        elif isinstance(event, records.TurnEnded):
            self.spent, self.running = [*self.spent, event.tokens], None
        elif isinstance(event, records.Waiting):
            self.who, self.action = "harness", story.waiting(event)
        elif isinstance(event, records.Verified):
            self.gates = gate_verdicts(event.results)
        elif isinstance(event, records.RoundEnded):
            self.gates = event.gates

    @property
    def tokens(self) -> str:
        return story.token_count(total_tokens([*self.spent, *filter(None, [self.running])]))

    @property
    def elapsed(self) -> str:
        return duration(time.monotonic() - self.origin)

    @property
    def step(self) -> str:
        return one_line(f"{self.phase}, round {self.round}" if self.round else self.phase)


class LiveView:
    def __init__(self, run: Run, left: int, out: Console) -> None:
        self._run, self._out = run, out
        self._single = run.manifest.kind == "run"
        self._states: dict[str, _State] = {}
        self._outcomes: Counter[str] = Counter()
        self._progress = RunProgress(run, left)
        self._lock = threading.Lock()
        self._live = (
            Live(console=out, transient=True, get_renderable=self._render) if out.is_terminal else None
        )

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def __call__(self, trial: TrialName, event: Record | Activity) -> None:
        with self._lock:
            if trial.name not in self._states:
                earlier = self._run.records(trial.name) if isinstance(event, records.Resumed) else []
                self._states[trial.name] = _State(
                    spent=[r.tokens for r in earlier if isinstance(r, records.TurnEnded)]
                )
            self._states[trial.name].take(event)
            self._progress.take(event)
            if isinstance(event, records.TrialEnded):
                del self._states[trial.name]
                self._ended(trial, event)
            elif self._single and not isinstance(event, Activity):
                for who, line in story.lines(event, self._run.manifest.variants[trial.variant]):
                    hanging(self._out, text(f"  {who:<10} " if who else "", "cyan"), line)

    def _ended(self, trial: TrialName, end: records.TrialEnded) -> None:
        self._outcomes[end.outcome] += 1
        if not self._single:
            total = len(self._run.manifest.trials)
            scripted = " (scripted)" * self._run.manifest.variants[trial.variant].scripted
            line = Text.assemble(text(f"{trial.name}{scripted}: "), self._verdict(trial, end))
            if not self._live and (spent := self._progress.spending()):
                line.append(f"  ({spent} so far)", "dim")
            hanging(self._out, text(f"{self._progress.over:>{len(str(total))}}/{total}  ", "dim"), line)

    def _verdict(self, trial: TrialName, end: records.TrialEnded) -> Text:
        manifest, summary = self._run.manifest, summarize(trial.name, trial.variant, [end], trial.problem)
        is_resolved = resolved(manifest, summary)
        if is_resolved is None:
            return Text.assemble(
                _outcome(end.outcome), text(", hidden checks fail" * summary.hidden_fail, "red")
            )
        parts = [] if end.outcome == "graded" else [_outcome(end.outcome)]
        parts.append(text("resolved", "green") if is_resolved else text("unresolved", "red"))
        if remarks := remarks_on(manifest, summary):
            parts.append(text(one_line(remarks, 300), "yellow"))
        return Text(", ").join(parts)

    def _render(self) -> RenderableType:
        states = list(self._states.items())
        if self._single:
            return Group(*(part for _, state in states for part in _status(state)))
        table = Table("Trial", "Step", "Working", "Gates", "Tokens", "Time", box=None, pad_edge=False)
        for column in table.columns:
            column.no_wrap = True
        for name, state in states[:_ROWS]:
            gates = ""
            if state.gates:
                gates = f"{list(state.gates.values()).count('PASS')}/{len(state.gates)}"
            table.add_row(text(name), text(state.step), state.who, gates, state.tokens, state.elapsed)
        so_far = ", ".join(f"{number} {outcome}" for outcome, number in list(self._outcomes.items()))
        return Group("", table, text(self._progress.line()), text(so_far, "dim"))


def _status(state: _State) -> list[Text]:
    marks = {"PASS": "✓", "FAIL": "✗", "UNCHECKED": "?"}
    gates = Text("").join(
        Text(marks[word], VERDICT_STYLES[word]) for word in list(state.gates.values())[:200]
    )
    rows = [
        Text(),
        Text.assemble(
            text(state.step, "bold"), f"  {state.elapsed}  tokens {state.tokens}  gates ", gates or "none yet"
        ),
        Text.assemble(text(f"{state.who}: ", "cyan"), text(one_line(state.action), "dim")),
    ]
    for row in rows:
        row.no_wrap, row.overflow = True, "ellipsis"
    return rows


def _outcome(outcome: str) -> Text:
    styles = {"complete": "green", "partial": "green", "needs-review": "yellow"}
    return Text(outcome, styles.get(outcome, "red"))
