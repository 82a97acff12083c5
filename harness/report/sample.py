"""One variant's trials as numbers: which of them count, and what each figure measures."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from harness.bench.manifest import Manifest
from harness.stats.intervals import Difference, Estimate, Rate
from harness.stats.methods import ByProblem, ByTrial, Measured, Method, PassK, every_pass_k
from harness.trial.journal.records import Role
from harness.trial.journal.summary import TrialSummary

Measure = Callable[[TrialSummary], float | None]
TOKEN_KINDS = ("input", "cache_read", "cache_write", "output")


class TokenMeans(Struct, frozen=True):
    input: Estimate
    cache_read: Estimate
    cache_write: Estimate
    output: Estimate
    total: Estimate


def hidden_pass(trial: TrialSummary) -> bool:
    return trial.hidden is not None and not trial.hidden_fail


def completed(trial: TrialSummary) -> bool:
    return trial.outcome == "complete" and not trial.visible_fail


def succeeded(trial: TrialSummary) -> bool:
    """Hidden checks stand in for the person whom a trial that needs a review waits for."""
    is_finished = trial.outcome in ("complete", "needs-review", "graded") and not trial.visible_fail
    return is_finished and hidden_pass(trial)


def resolved(manifest: Manifest, trial: TrialSummary) -> bool | None:
    """By SWE-bench's rule, which asks nothing of how the trial ended. None if that gave no verdict."""
    if trial.infrastructure or not (trial.hidden and manifest.problems[trial.problem].instance):
        return None
    return not trial.hidden_fail


def solved(trial: TrialSummary) -> bool:
    """A success or, if its problem has no hidden checks, complete."""
    if trial.hidden:
        return succeeded(trial)
    return completed(trial)


_MEASURES: dict[str, Measure] = {
    "claimed_done": lambda trial: trial.claimed_done,
    "visible_pass": lambda trial: trial.visible_pass,
    "completion": completed,
    "hidden_pass": hidden_pass,
    "success": succeeded,
    "false_done": lambda trial: trial.false_done,
    "stopped_by_guard": lambda trial: trial.guard_stops > 0,
    "rounds": lambda trial: trial.rounds,
    "false_claims": lambda trial: trial.false_claims,
    "unconfirmed_findings": lambda trial: trial.unconfirmed_findings,
    "changed_tests": lambda trial: len(trial.changed_tests),
    "seconds": lambda trial: trial.seconds,
    "tokens": lambda trial: getattr(trial.tokens(), "total", None),
    "usd": lambda trial: trial.usd(),
}
_PER_SUCCESS = "_per_success"
_COMPARED_RATES = ("completion", "hidden_pass", "success", "false_done")
_COMPARED_MEANS = (
    "rounds",
    "false_claims",
    "unconfirmed_findings",
    "seconds",
    "tokens",
    "usd",
    "tokens_per_success",
    "usd_per_success",
)


def as_counted(manifest: Manifest, summaries: Sequence[TrialSummary]) -> list[TrialSummary]:
    """The trials as figures take them: before any steering, and with the same problems for every variant.

    So a problem of a suite that cannot be prepared goes for all, and so does a repeat that a cap cut short.
    """
    trials = [trial.unsteered for trial in summaries]
    suite = len(manifest.problems) > 1
    broken = {t.problem: t.detail for t in trials if suite and t.failure == "environment"}
    cut = {(t.problem, t.repeat) for t in trials if manifest.caps.reached and t.failure == "interrupted"}

    def counted(trial: TrialSummary) -> TrialSummary:
        if trial.problem in broken:
            return replace(trial, failure="environment", detail=broken[trial.problem])
        if (trial.problem, trial.repeat) in cut and not trial.infrastructure:
            return replace(trial, failure="interrupted", detail="the cap stopped the other variants' trials")
        return trial

    return list(map(counted, trials))


def ranked_by(manifest: Manifest) -> str:
    has_hidden_checks = any(problem.hidden for problem in manifest.problems.values())
    if not has_hidden_checks:
        return "completion"
    return "success"


def examined(figure: str, manifest: Manifest, trial: TrialSummary) -> bool:
    """Whether anything looked at this figure of the trial. If nothing did, it is n/a and never 0."""
    problem = manifest.problems[trial.problem]
    if figure == "changed_tests" and trial.beyond and trial.beyond.broken_tests is not None:
        return True
    if manifest.variants[trial.variant].is_published:
        return figure in ("hidden_pass", "success")
    has_gates = bool(trial.gates) or any(phase.gates for phase in problem.phases)
    has_checks = has_gates or trial.visible_fail  # without a gate, nothing is verified
    is_reviewed = manifest.variants[trial.variant].adversary is not None
    is_guarded = has_checks and problem.settings.tests != "off"
    match figure:
        case "visible_pass":
            return has_gates
        case "hidden_pass" | "success":
            return bool(problem.hidden)
        case "false_done":
            return has_checks or bool(problem.hidden)
        case "false_claims":
            return has_checks or is_reviewed or trial.false_claims > 0
        case "unconfirmed_findings":
            return is_reviewed
        case "stopped_by_guard":
            return is_guarded
        case "changed_tests":
            return bool(trial.changed_tests) or (is_guarded and trial.tests_compared)
    return True


def value(figure: str, manifest: Manifest, trial: TrialSummary) -> float | None:
    """What one trial adds to a figure. None if it is in no figure, or was not examined for this one."""
    if trial.infrastructure:
        return None
    return known(figure, manifest, trial)


def known(figure: str, manifest: Manifest, trial: TrialSummary) -> float | None:
    """As `value`, but also for a trial that is in no figure."""
    if not examined(figure, manifest, trial):
        return None
    return _MEASURES[figure](trial)


def samples(manifest: Manifest, summaries: Sequence[TrialSummary]) -> dict[str, "Sample"]:
    """Of the variants that have trials, in the order of the settings."""
    named = {trial.variant for trial in manifest.trials}
    groups: dict[str, list[TrialSummary]] = {name: [] for name in manifest.variants if name in named}
    for trial in as_counted(manifest, summaries):
        groups[trial.variant].append(trial)
    method = ByProblem() if len(manifest.problems) > 1 else ByTrial()
    steered = [trial.variant for trial in summaries if trial.steered]
    return {
        name: Sample(name, group, method, manifest, steered.count(name)) for name, group in groups.items()
    }


class Sample:
    def __init__(
        self, name: str, trials: Sequence[TrialSummary], method: Method, manifest: Manifest, steered: int
    ) -> None:
        self.name, self.steered, self._method, self._manifest = name, steered, method, manifest
        self.left_out = [trial for trial in trials if trial.infrastructure]
        # Sorted, so that the draws do not depend on the order in which trials are given.
        self.trials = sorted((t for t in trials if not t.infrastructure), key=lambda trial: trial.name)
        self._graded: list[TrialSummary] = []
        if any(trial.hidden for trial in self.trials):
            self._graded = [trial for trial in self.trials if examined("success", manifest, trial)]
        self._solved = ranked_by(manifest)

    def values(self, figure: str) -> dict[str, list[float]]:
        """By problem. "solved" stands for the figure that the run is ranked by."""
        if figure == "solved":
            figure = self._solved
        trials = self._graded if figure in ("hidden_pass", "success") else self.trials
        return grouped(trials, partial(value, figure, self._manifest))

    def rate(self, figure: str) -> Rate | None:
        groups = self.values(figure)
        if not groups:
            return None
        return self._method.rate(groups)

    def pass_k(self) -> tuple[PassK, ...]:
        return every_pass_k(self._method, self.values("solved"))

    def estimate(self, figure: str) -> Estimate | None:
        found = self._measured(figure)
        if not found:
            return None
        return self._method.estimate(found)

    def tokens(self, role: Role | None = None) -> TokenMeans | None:
        if not any(trial.tokens(role) for trial in self.trials):
            return None

        def mean(kind: str) -> Estimate:
            def amount(trial: TrialSummary) -> float | None:
                # A role that had no turn in a trial used nothing, and leaving that out would raise its mean.
                idle = role and all(part.role != role for part in trial.spending)
                if idle:
                    return 0
                return getattr(trial.tokens(role), kind, None)

            return self._method.estimate(Measured(self.name, grouped(self.trials, amount)))

        return TokenMeans(*map(mean, (*TOKEN_KINDS, "total")))

    def rate_versus(self, base: "Sample", figure: str) -> Difference | None:
        ours, theirs = self.values(figure), base.values(figure)
        if ours and theirs:
            return self._method.rate_difference(ours, theirs)
        return None

    def versus(self, base: "Sample") -> dict[str, Difference]:
        found = {figure: self.rate_versus(base, figure) for figure in _COMPARED_RATES}
        for figure in _COMPARED_MEANS:
            ours, theirs = self._measured(figure), base._measured(figure)
            if ours and theirs:
                found[figure] = self._method.difference(ours, theirs)
        return {figure: difference for figure, difference in found.items() if difference}

    def _measured(self, figure: str) -> Measured | None:
        if not figure.endswith(_PER_SUCCESS):
            groups = self.values(figure)
            if not groups:
                return None
            return Measured(self.name, groups)
        # It needs every trial's cost: those that go unmeasured tend to be the failures.
        cost = _MEASURES[figure.removesuffix(_PER_SUCCESS)]
        if not any(map(succeeded, self._graded)) or None in map(cost, self._graded):
            return None
        return Measured(self.name, grouped(self._graded, cost), self.values("success"))


def grouped(trials: Sequence[TrialSummary], measure: Measure) -> dict[str, list[float]]:
    groups: dict[str, list[float]] = {}
    for trial in trials:
        found = measure(trial)
        if found is not None:
            groups.setdefault(trial.problem, []).append(found)
    return groups
