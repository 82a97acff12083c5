"""Two runs side by side: which of their problems and variants can be paired."""

from dataclasses import dataclass

from harness.app.runs import shown
from harness.bench.run import Run
from harness.errors import HarnessError
from harness.report.changes import Changes, changes
from harness.report.sample import as_counted
from harness.trial.journal.summary import TrialSummary


@dataclass(frozen=True)
class Pairing:
    problems: list[str]
    refused: dict[str, str]  # why a problem is not paired
    variants: list[Changes]
    warnings: list[str]


def compare_runs(before: Run, after: Run) -> Pairing:
    names = dict.fromkeys([*before.manifest.problems, *after.manifest.problems])
    refused = {name: reason for name in names if (reason := _refusal(name, before, after))}
    paired = [name for name in names if name not in refused]
    if not paired:
        reasons = [f"{name}: {reason}" for name, reason in refused.items()]
        raise HarnessError("\n  ".join(["these runs have no problem that can be paired", *reasons[:10]]))
    pairs = _variant_pairs(before, after)
    old, new = (_by_variant(run, set(paired)) for run in (before, after))
    variants = [
        changes(
            one if one == other else f"{one} → {other}",
            old[one],
            new[other],
            scripted=before.manifest.variants[one].scripted or after.manifest.variants[other].scripted,
        )
        for one, other in pairs
    ]
    warnings = [
        f"the variant {name} is only in {shown(run.folder)}"
        for side, run in enumerate((before, after))
        for name in run.manifest.variants
        if name not in {pair[side] for pair in pairs}
    ]
    if any(
        before.manifest.problems[p].settings.tests != after.manifest.problems[p].settings.tests
        for p in paired
    ):
        warnings.append("the runs guard the tests differently (`tests`), which can change results by itself")
    return Pairing(paired, refused, variants, warnings)


def _refusal(name: str, before: Run, after: Run) -> str | None:
    for run, other in ((before, after), (after, before)):
        if name not in other.manifest.problems:
            return f"it is only in {shown(run.folder)}"
    old, new = before.manifest.problems[name], after.manifest.problems[name]
    if old.digest == new.digest:
        return None
    texts = [[phase.text for phase in problem.hidden] for problem in (old, new)]
    if (
        texts[0] != texts[1]
        or old.instance != new.instance
        or before.files(name).hidden() != after.files(name).hidden()
    ):
        return "its hidden checks differ; `harness regrade` scores a run with today's"
    return "its content differs: the plans, the starting files or the environment"


def _variant_pairs(before: Run, after: Run) -> list[tuple[str, str]]:
    """By name. Two runs of one variant each are paired whatever its name, as when a model is changed."""
    old, new = list(before.manifest.variants), list(after.manifest.variants)
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    if not (pairs := [(name, name) for name in old if name in new]):
        raise HarnessError(f"these runs have no variant in common: {', '.join(old)} against {', '.join(new)}")
    return pairs


def _by_variant(run: Run, problems: set[str]) -> dict[str, list[TrialSummary]]:
    trials = [trial for trial in as_counted(run.manifest, run.summaries()) if trial.problem in problems]
    return {name: [trial for trial in trials if trial.variant == name] for name in run.manifest.variants}
