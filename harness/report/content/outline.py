"""The order of a report."""

from collections.abc import Sequence

from harness.bench.run import Run
from harness.report.content.circumstances import (
    cautions,
    excluded_sections,
    origin_sections,
    warning_sections,
)
from harness.report.content.claims import claim_sections, headline
from harness.report.content.figures import figure_sections
from harness.report.content.layout import Report
from harness.report.content.single import trial_headline, trial_sections
from harness.report.variants import Comparison
from harness.trial.summary import TrialSummary


def outline(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison) -> Report:
    if run.manifest.kind == "run":
        title, first = "Trial results", trial_headline(run, summaries[0])
        body = list(trial_sections(run, summaries[0]))
    else:
        title, first = "Benchmark results", headline(comparison)
        body = [
            *claim_sections(comparison),
            *figure_sections(comparison),
            *excluded_sections(run, comparison),
        ]
    body += [*warning_sections(run, summaries), *origin_sections(run, comparison)]
    return Report(title, first, list(cautions(run, comparison)), body)
