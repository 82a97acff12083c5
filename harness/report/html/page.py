"""Puts the page together."""

from collections.abc import Sequence
from html import escape

from harness.bench.comparison import Comparison
from harness.bench.run import Run
from harness.loop.summary import TrialSummary
from harness.report.content.layout import Report


def page(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison, report: Report) -> bytes:
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in (report.headline, *report.cautions))
    return f'<!doctype html><meta charset="utf-8"><title>{report.title}</title>{paragraphs}'.encode()
