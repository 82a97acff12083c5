"""Each variant's figures. They are part of `bench --json`, so fields are only ever added."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from harness.bench.run import Manifest
from harness.config import ProtocolName
from harness.stats.intervals import (
    CONFIDENCE,
    ENOUGH_TRIALS,
    Bootstrap,
    Difference,
    Estimate,
    Rate,
    Resampled,
    pass_all_k,
    pass_at_k,
    rate_difference,
    resampled_difference,
    wilson,
)
from harness.trial.policy import Failure, Outcome
from harness.trial.records import Role
from harness.trial.summary import TrialSummary
from harness.verify.results import Verdict

LARGEST_K = 10
TOKEN_KINDS = ("input", "cache_read", "cache_write", "output")
ROLES: tuple[Role, ...] = ("builder", "adversary")


class PassK(Struct, frozen=True):
    k: int
    at_least_one: float  # pass@k
    all: float  # pass^k


class TokenMeans(Struct, frozen=True):
    input: Estimate
    cache_read: Estimate
    cache_write: Estimate
    output: Estimate
    total: Estimate


class FalseDones(Struct, frozen=True):
    """What shows a variant's false DONEs to be false. Gates map to the number of trials that fail them."""

    visible: int
    hidden_only: int
    visible_gates: dict[str, int]
    hidden_gates: dict[str, int]


class Excluded(Struct, frozen=True):
    """A trial that was not carried out, and is in no figure."""

    trial: str
    failure: Failure | None
    detail: str


class VariantFigures(Struct, frozen=True):
    """Means are for one trial. None stands for what was not measured."""

    name: str
    protocol: ProtocolName
    scripted: bool
    counted: int
    excluded: tuple[Excluded, ...]
    too_few_trials: bool
    outcomes: dict[Outcome, int]
    claimed_done: Rate | None
    visible_pass: Rate | None
    hidden_pass: Rate | None
    completion: Rate | None
    success: Rate | None  # complete, and the hidden checks pass
    false_done: Rate | None
    false_done_evidence: FalseDones
    pass_k: tuple[PassK, ...]  # of `success`; of `completion` if the problem has no hidden checks
    rounds: Estimate | None
    false_claims: Estimate | None
    seconds: Estimate | None
    tokens: TokenMeans | None
    tokens_by_role: dict[Role, TokenMeans | None]
    usd: Estimate | None
    tokens_per_success: Estimate | None
    usd_per_success: Estimate | None
    versus_baseline: dict[str, Difference]  # by the name of a figure that both have; empty for the baseline


class Comparison(Struct, frozen=True):
    baseline: str
    confidence: float
    hidden_checks: bool  # the problem has some
    variants: tuple[VariantFigures, ...]


def hidden_pass(trial: TrialSummary) -> bool:
    return trial.hidden is not None and not trial.hidden_fail


def completed(trial: TrialSummary) -> bool:
    return trial.outcome == "complete" and not trial.visible_fail


def succeeded(trial: TrialSummary) -> bool:
    return completed(trial) and hidden_pass(trial)


def compare(manifest: Manifest, summaries: Sequence[TrialSummary]) -> Comparison:
    groups: dict[str, list[TrialSummary]] = {name: [] for name in manifest.variants}
    for trial in summaries:
        groups[trial.variant].append(trial)
    named = {trial.variant for trial in manifest.trials}
    base = _Sample(manifest.baseline, groups.get(manifest.baseline, []))
    variants = [
        _figures(manifest, base if name == base.name else _Sample(name, trials), base)
        for name, trials in groups.items()
        if name in named
    ]
    return Comparison(manifest.baseline, CONFIDENCE, bool(manifest.problem.hidden), tuple(variants))


class _Sample:
    """One variant's trials, and those of its figures that are set against the baseline's."""

    def __init__(self, name: str, trials: Sequence[TrialSummary]) -> None:
        self.name = name
        self.excluded = tuple(Excluded(t.name, t.failure, t.detail) for t in trials if t.infrastructure)
        # Sorted, so that the draws do not depend on the order in which trials are given.
        self.trials = sorted((t for t in trials if not t.infrastructure), key=lambda trial: trial.name)
        self._bootstrap = Bootstrap(seed=name)
        scored = any(trial.hidden for trial in self.trials)
        self.rates = {
            "completion": self.rate(completed),
            "hidden_pass": self.rate(hidden_pass) if scored else None,
            "success": self.rate(succeeded) if scored else None,
            "false_done": self.rate(lambda trial: trial.false_done),
        }
        tokens = [used.total if (used := trial.tokens()) else None for trial in self.trials]
        usd = [trial.usd() for trial in self.trials]
        self.means = {
            "rounds": self._mean(trial.rounds for trial in self.trials),
            "false_claims": self._mean(trial.false_claims for trial in self.trials),
            "seconds": self._mean(trial.seconds for trial in self.trials),
            "tokens": self._mean(tokens),
            "usd": self._mean(usd),
            "tokens_per_success": self._per_success(tokens),
            "usd_per_success": self._per_success(usd),
        }

    def rate(self, holds: Callable[[TrialSummary], bool]) -> Rate | None:
        return wilson(sum(map(holds, self.trials)), len(self.trials)) if self.trials else None

    def estimate(self, figure: str) -> Estimate | None:
        return found.estimate if (found := self.means[figure]) else None

    def tokens(self, role: Role | None = None) -> TokenMeans | None:
        # A role that had no turn in a trial used nothing, and leaving that out would raise its mean.
        used = [
            tokens
            for trial in self.trials
            if (tokens := trial.tokens(role)) or (role and all(part.role != role for part in trial.spending))
        ]
        if not any(used):
            return None
        columns = ([getattr(part, kind) if part else 0 for part in used] for kind in (*TOKEN_KINDS, "total"))
        return TokenMeans(*(self._bootstrap.mean(column).estimate for column in columns))

    def versus(self, base: "_Sample") -> dict[str, Difference]:
        differences = {}
        for figure, rate in self.rates.items():
            if rate and (base_rate := base.rates[figure]):
                differences[figure] = rate_difference(rate, base_rate)
        for figure, mean in self.means.items():
            if mean and (base_mean := base.means[figure]):
                differences[figure] = resampled_difference(mean, base_mean)
        return differences

    def _mean(self, values: Iterable[float | None]) -> Resampled | None:
        known = [value for value in values if value is not None]
        return self._bootstrap.mean(known) if known else None

    def _per_success(self, costs: Sequence[float | None]) -> Resampled | None:
        """Needs every trial's cost: those that go unmeasured tend to be the failures."""
        known, wins = [cost for cost in costs if cost is not None], list(map(succeeded, self.trials))
        return self._bootstrap.ratio(known, wins) if any(wins) and len(known) == len(costs) else None


def _figures(manifest: Manifest, sample: _Sample, base: _Sample) -> VariantFigures:
    approach, trials = manifest.variants[sample.name], sample.trials
    tokens = sample.tokens()
    by_role: dict[Role, TokenMeans | None] = (
        {role: sample.tokens(role) for role in ROLES}
        if any(part.role == "adversary" for trial in trials for part in trial.spending)
        else {"builder": tokens, "adversary": None}
    )
    return VariantFigures(
        name=sample.name,
        protocol=approach.protocol,
        scripted=approach.scripted,
        counted=len(trials),
        excluded=sample.excluded,
        too_few_trials=len(trials) < ENOUGH_TRIALS,
        outcomes=dict(Counter(trial.outcome for trial in trials).most_common()),
        claimed_done=sample.rate(lambda trial: trial.claimed_done),
        visible_pass=sample.rate(lambda trial: trial.visible_pass),
        hidden_pass=sample.rates["hidden_pass"],
        completion=sample.rates["completion"],
        success=sample.rates["success"],
        false_done=sample.rates["false_done"],
        false_done_evidence=_evidence([trial for trial in trials if trial.false_done]),
        pass_k=_pass_k(sample.rates["success" if manifest.problem.hidden else "completion"]),
        rounds=sample.estimate("rounds"),
        false_claims=sample.estimate("false_claims"),
        seconds=sample.estimate("seconds"),
        tokens=tokens,
        tokens_by_role=by_role,
        usd=sample.estimate("usd"),
        tokens_per_success=sample.estimate("tokens_per_success"),
        usd_per_success=sample.estimate("usd_per_success"),
        versus_baseline={} if sample is base else sample.versus(base),
    )


def _pass_k(rate: Rate | None) -> tuple[PassK, ...]:
    if rate is None:
        return ()
    return tuple(
        PassK(k, pass_at_k(rate.count, rate.total, k), pass_all_k(rate.count, rate.total, k))
        for k in range(1, min(rate.total, LARGEST_K) + 1)
    )


def _evidence(trials: Sequence[TrialSummary]) -> FalseDones:
    visible = sum(trial.visible_fail for trial in trials)
    return FalseDones(
        visible=visible,
        hidden_only=len(trials) - visible,
        visible_gates=_failed(trial.gates for trial in trials),
        hidden_gates=_failed(trial.hidden_gates for trial in trials),
    )


def _failed(verdicts: Iterable[dict[str, Verdict]]) -> dict[str, int]:
    return dict(Counter(gate for gates in verdicts for gate, word in gates.items() if word == "FAIL"))
