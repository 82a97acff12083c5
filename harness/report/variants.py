"""Each variant's figures. They are part of `bench --json`, so fields are only ever added."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from harness.bench.manifest import Manifest
from harness.checks.results import Verdict
from harness.config import ProtocolName
from harness.report.sample import Sample, TokenMeans, samples
from harness.stats.by_problem import gap_variance, problems_needed
from harness.stats.intervals import CONFIDENCE, Difference, Estimate, Rate
from harness.stats.methods import PassK
from harness.trial.journal.policy import Failure, Outcome
from harness.trial.journal.records import Role
from harness.trial.journal.summary import TrialSummary

GAPS = (5, 10, 20)  # percentage points, for which the problems that it would take are given
ROLES: tuple[Role, ...] = ("builder", "adversary")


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
    success: Rate | None  # complete or waiting for a review, and the hidden checks pass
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
    problems: int = 1  # that have a counted trial
    rank: int | None = None  # by `success`, or else by `completion`; equals share one
    versus_first: Difference | None = None  # of that rate, against the first in the ranking
    changed_tests: Estimate | None = None
    stopped_by_guard: Rate | None = None  # trials in which the guard on tests refuted a claim
    steered: int = 0  # trials that were carried on afterwards; the figures are from before that
    unconfirmed_findings: Estimate | None = None  # rounds that only the Adversary's word sent back

    @property
    def score(self) -> Rate | None:
        """The rate that it is ranked by."""
        return self.success or self.completion

    @property
    def total_tokens(self) -> Estimate | None:
        if not self.tokens:
            return None
        return self.tokens.total


class Comparison(Struct, frozen=True):
    baseline: str
    confidence: float
    hidden_checks: bool  # a problem has some
    variants: tuple[VariantFigures, ...]
    problems: int = 1
    problems_needed: dict[int, int] | None = None  # for a suite, by the gap in percentage points

    @property
    def ranking(self) -> list[VariantFigures]:
        return sorted((v for v in self.variants if v.rank), key=lambda variant: variant.rank or 0)


def compare(manifest: Manifest, summaries: Sequence[TrialSummary]) -> Comparison:
    every = samples(manifest, summaries)
    base = every.get(manifest.baseline)
    scores = {name: rate.value for name, sample in every.items() if (rate := sample.rate("solved"))}
    first = None
    if scores:
        first = every[max(scores, key=scores.__getitem__)]
    variants = [
        _figures(manifest, sample, base, first, _rank(scores, name)) for name, sample in every.items()
    ]
    hidden = any(problem.hidden for problem in manifest.problems.values())
    needed = None
    if len(manifest.problems) > 1:
        needed = _needed(manifest, every.values(), first)
    return Comparison(manifest.baseline, CONFIDENCE, hidden, tuple(variants), len(manifest.problems), needed)


def problems_for_gaps(repeats: float, variance: float | None = None) -> dict[int, int]:
    return {gap: problems_needed(gap / 100, repeats, variance) for gap in GAPS}


def _needed(manifest: Manifest, every: Iterable[Sample], first: Sample | None) -> dict[int, int]:
    """For the noisiest pair that this run has shown, or else for a usual one."""
    seen = []
    for sample in every:
        if first and sample is not first:
            variance = gap_variance(sample.values("solved"), first.values("solved"))
            if variance is not None:
                seen.append(variance)
    return problems_for_gaps(max(trial.repeat for trial in manifest.trials), max(seen, default=None))


def _rank(scores: dict[str, float], name: str) -> int | None:
    if name in scores:
        return 1 + sum(score > scores[name] + 1e-12 for score in scores.values())
    return None


def _figures(
    manifest: Manifest, sample: Sample, base: Sample | None, first: Sample | None, rank: int | None
) -> VariantFigures:
    approach, trials, tokens = manifest.variants[sample.name], sample.trials, sample.tokens()
    by_role: dict[Role, TokenMeans | None] = {"builder": tokens, "adversary": None}
    if any(part.role == "adversary" for trial in trials for part in trial.spending):
        by_role = {role: sample.tokens(role) for role in ROLES}
    completion = sample.rate("completion")
    telling = completion or sample.rate("success")  # published patches have no completion
    return VariantFigures(
        name=sample.name,
        protocol=approach.protocol,
        scripted=approach.scripted,
        counted=len(trials),
        excluded=tuple(Excluded(trial.name, trial.failure, trial.detail) for trial in sample.left_out),
        too_few_trials=not (telling and telling.is_telling),
        outcomes=dict(Counter(trial.outcome for trial in trials).most_common()),
        claimed_done=sample.rate("claimed_done"),
        visible_pass=sample.rate("visible_pass"),
        hidden_pass=sample.rate("hidden_pass"),
        completion=completion,
        success=sample.rate("success"),
        false_done=sample.rate("false_done"),
        false_done_evidence=_evidence([trial for trial in trials if trial.false_done]),
        pass_k=sample.pass_k(),
        rounds=sample.estimate("rounds"),
        false_claims=sample.estimate("false_claims"),
        seconds=sample.estimate("seconds"),
        tokens=tokens,
        tokens_by_role=by_role,
        usd=sample.estimate("usd"),
        tokens_per_success=sample.estimate("tokens_per_success"),
        usd_per_success=sample.estimate("usd_per_success"),
        versus_baseline=sample.versus(base) if base and sample is not base else {},
        problems=len({trial.problem for trial in trials}),
        rank=rank,
        versus_first=sample.rate_versus(first, "solved") if first and sample is not first else None,
        changed_tests=sample.estimate("changed_tests"),
        stopped_by_guard=sample.rate("stopped_by_guard"),
        steered=sample.steered,
        unconfirmed_findings=sample.estimate("unconfirmed_findings"),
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
