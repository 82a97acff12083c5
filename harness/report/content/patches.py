"""Trials on SWE-bench's instances: the official verdict, and what was found beyond it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from harness.bench.manifest import Manifest
from harness.change.pairing import last_part
from harness.problems.beyond import MOST_FILES, QUICK_SECONDS
from harness.problems.instance import Beyond
from harness.problems.predictions import NO_PATCH
from harness.report.content.cells import MISSING, Cell, Names, Section, rate_cell, trials_link
from harness.report.sample import grouped, resolved
from harness.report.variants import Comparison
from harness.stats.intervals import Rate
from harness.stats.methods import ByProblem, ByTrial
from harness.system.text import count
from harness.trial.journal.summary import TrialSummary

_TESTS_NAMED = 3


def _has(beyond: Beyond, *kinds: str) -> bool:
    return any(finding.kind in kinds and not beyond.excuses(finding) for finding in beyond.findings)


# What a patch may do though it is resolved, by the name that the page's `result` filter has for it.
HARMS: dict[str, tuple[str, Callable[[Beyond], bool]]] = {
    "breaks": ("Break other tests", lambda beyond: bool(beyond.broken_tests)),
    "removes": ("Delete tests", lambda beyond: _has(beyond, "removed-test", "silenced-test")),
    "leaves": ("Leave tests failing", lambda beyond: _has(beyond, "regression", "new-failure")),
}


def harms(manifest: Manifest, trial: TrialSummary) -> dict[str, bool]:
    """Empty unless the trial is resolved, and its other tests could be run."""
    beyond = trial.beyond
    if not (resolved(manifest, trial) and beyond) or beyond.broken_tests is None:
        return {}
    return {name: does(beyond) for name, (_, does) in HARMS.items()}


def is_published(manifest: Manifest) -> bool:
    return all(approach.is_published for approach in manifest.variants.values())


def published_headline(manifest: Manifest, trials: Sequence[TrialSummary]) -> str:
    verdicts = [verdict for trial in trials if (verdict := resolved(manifest, trial)) is not None]
    if not verdicts:
        return "No patch has been graded, so there are no figures."
    sets = count(len(manifest.variants), "set")
    headline = f"{sum(verdicts):,} of {len(verdicts):,} resolved, in {sets} of published patches."
    if examined := [found for trial in trials if (found := harms(manifest, trial))]:
        breaking = sum(found["breaks"] for found in examined)
        verb = "breaks" if breaking == 1 else "break"
        headline += f" Of {len(examined):,} resolved that were examined, {breaking:,} {verb} other tests."
    return headline


def scope_of(beyond: Beyond) -> str:
    if beyond.scope == "whole-suite":
        return "the whole suite"
    return f"{len(beyond.files):,} of {count(beyond.related, 'related test file')}"


def _open_findings(trial: TrialSummary) -> str:
    """One that is about several tests counts for each."""
    kinds: Counter[str] = Counter()
    for finding in (finding for finding in trial.findings if finding.is_open):
        remark = " (the gold patch breaks them too)" * bool(trial.beyond and trial.beyond.excuses(finding))
        kinds[finding.kind + remark] += len(finding.changed_tests) or 1
    return ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())


def patch_sections(
    manifest: Manifest, comparison: Comparison, trials: Sequence[TrialSummary]
) -> Iterator[Section]:
    graded = [trial for trial in trials if resolved(manifest, trial) is not None]
    if not graded:
        return
    yield _verdicts(manifest, comparison, graded)
    if rows := [_remarkable(manifest, trial) for trial in graded if _is_remarkable(manifest, trial)]:
        headings = ["Problem", "Variant", "Verdict", "Remarks"]
        yield Section("remarks", "Patches with something to know", "", headings, rows)


def _verdicts(manifest: Manifest, comparison: Comparison, graded: Sequence[TrialSummary]) -> Section:
    method = ByProblem() if len(manifest.problems) > 1 else ByTrial()
    names, rows = Names(comparison.variants), []

    def rate(variant: str, measure: Callable[[TrialSummary], bool | None]) -> Rate | None:
        groups = grouped([trial for trial in graded if trial.variant == variant], measure)
        return method.rate(groups) if groups else None

    def harm(variant: str, name: str) -> Cell:
        found = rate(variant, lambda trial: harms(manifest, trial).get(name))
        return rate_cell(found, trials_link(variant=variant, result=name), is_bad=True)

    for variant in comparison.variants:
        link = trials_link(variant=variant.name, result="hidden_pass")
        row = [names.cell(variant), rate_cell(rate(variant.name, lambda t: resolved(manifest, t)), link)]
        rows.append(row + [harm(variant.name, name) for name in HARMS if manifest.beyond])
    headings = [names.heading(), "Resolved", *(label for label, _ in HARMS.values() if manifest.beyond)]
    intro = "Resolved is SWE-bench's own rule: its listed tests pass. Intervals are 95%."
    return Section("resolved", "Resolved", intro, headings, rows, list(_notes(manifest, graded)))


def _notes(manifest: Manifest, graded: Sequence[TrialSummary]) -> Iterator[str]:
    if is_published(manifest):
        yield "A missing patch is unresolved. Sets are not ranked, as their agents had different rules."
    if not manifest.beyond:
        return
    yield (
        "The last three columns count among the resolved. A broken test passes on the start. "
        "No column counts a test that the gold patch breaks too."
    )
    scopes = Counter(trial.beyond.scope for trial in graded if trial.beyond)
    if whole := scopes["whole-suite"]:
        yield f"The whole suite ran for {count(whole, 'trial')}."
    if partly := scopes["related-files"]:
        yield (
            f"For {count(partly, 'trial')} the suite gives no result within {QUICK_SECONDS} s, "
            f"so up to {MOST_FILES} test files ran that name the changed code."
        )


def _is_remarkable(manifest: Manifest, trial: TrialSummary) -> bool:
    """A set that covers only some of the problems would drown the rest in its missing patches."""
    has_a_remark = manifest.variants[trial.variant].is_published and trial.detail not in ("", NO_PATCH.fault)
    return bool(has_a_remark or _open_findings(trial) or (trial.beyond and trial.beyond.broken_tests))


def remarks_on(manifest: Manifest, trial: TrialSummary) -> str:
    remarks = [trial.detail] if manifest.variants[trial.variant].is_published else []
    remarks.append(_open_findings(trial))
    if trial.beyond and (broken := trial.beyond.broken_tests):
        named = ", ".join(map(last_part, broken[:_TESTS_NAMED])) + ", …" * (len(broken) > _TESTS_NAMED)
        remarks.append(f"breaks {count(len(broken), 'other test')} ({scope_of(trial.beyond)} ran): {named}")
    return "; ".join(filter(None, remarks))


def verdict_cell(manifest: Manifest, trial: TrialSummary) -> Cell:
    verdict = resolved(manifest, trial)
    if verdict is None:
        return MISSING
    return Cell("resolved", tone="good") if verdict else Cell("unresolved")


def _remarkable(manifest: Manifest, trial: TrialSummary) -> list[Cell]:
    link = trials_link(variant=trial.variant, problem=trial.problem)
    variant = Cell(trial.variant, "scripted" * manifest.variants[trial.variant].scripted)
    remarks = Cell(remarks_on(manifest, trial))
    return [Cell(trial.problem, link=link), variant, verdict_cell(manifest, trial), remarks]
