"""The order of a report."""

from collections.abc import Sequence

from harness.bench.run import Run
from harness.report.content.cells import Report, trials_link
from harness.report.content.circumstances import (
    cautions,
    excluded_sections,
    origin_sections,
    warning_sections,
)
from harness.report.content.claims import claim_sections, headline
from harness.report.content.figures import figure_sections
from harness.report.content.ranking import answer, problem_sections, ranking_sections
from harness.report.content.single import trial_headline, trial_sections
from harness.report.sample import as_counted
from harness.report.variants import Comparison
from harness.trial.journal.summary import TrialSummary


def outline(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison) -> Report:
    link = ""
    if run.manifest.kind == "run":
        title, first = "Trial results", trial_headline(run, summaries[0])
        body = list(trial_sections(run, summaries[0]))
    else:
        title, first = "Benchmark results", f"{answer(comparison)} {headline(comparison)}".strip()
        trials = as_counted(run.manifest, summaries)
        if any(trial.false_done and not trial.infrastructure for trial in trials):
            link = trials_link(result="false")
        body = [
            *ranking_sections(comparison, max(trial.repeat for trial in run.manifest.trials)),
            *problem_sections(comparison, trials),
            *claim_sections(comparison),
            *figure_sections(comparison),
            *excluded_sections(run, comparison),
        ]
    body += [*warning_sections(run, summaries), *origin_sections(run, summaries, comparison)]
    return Report(title, first, list(cautions(run, comparison)), body, link)
