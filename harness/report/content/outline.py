"""The order of a report."""

from collections.abc import Sequence

from harness.bench.run import Run
from harness.report.content.cells import Report, trials_link
from harness.report.content.circumstances import (
    cautions,
    excluded_sections,
    origin_sections,
    public_detail,
    warning_sections,
)
from harness.report.content.claims import claim_sections, headline
from harness.report.content.figures import figure_sections
from harness.report.content.patches import is_published, patch_sections, published_headline
from harness.report.content.ranking import answer, problem_sections, ranking_sections
from harness.report.content.single import trial_headline, trial_sections
from harness.report.sample import as_counted
from harness.report.variants import Comparison
from harness.trial.journal.summary import TrialSummary


def outline(
    run: Run, summaries: Sequence[TrialSummary], comparison: Comparison, *, published: bool = False
) -> Report:
    """A `published` report leaves this machine's folders out of the harness's own messages."""
    heed = list(cautions(run, comparison))
    closing = [*warning_sections(summaries), *origin_sections(run, summaries, comparison)]
    if run.manifest.kind == "run":
        trial = summaries[0]
        quote = public_detail(run, trial) if published else trial.detail
        body = [*trial_sections(run, trial), *closing]
        return Report("Trial results", trial_headline(run, trial), heed, body, quote=quote.strip())
    trials = as_counted(run.manifest, summaries)
    by_problem = [
        *patch_sections(run.manifest, comparison, trials),
        *problem_sections(comparison, trials, {trial.name for trial in summaries if trial.steered}),
    ]
    closing = [*excluded_sections(run, comparison, published=published), *closing]
    if is_published(run.manifest):
        return Report(
            "Published patches", published_headline(run.manifest, trials), heed, by_problem + closing
        )
    body = [
        *ranking_sections(comparison, max(trial.repeat for trial in run.manifest.trials)),
        *by_problem,
        *claim_sections(comparison),
        *figure_sections(comparison),
        *closing,
    ]
    link = ""
    if any(trial.false_done and not trial.infrastructure for trial in trials):
        link = trials_link(result="false_done")
    return Report(
        "Benchmark results", f"{answer(comparison)} {headline(comparison)}".strip(), heed, body, link
    )
