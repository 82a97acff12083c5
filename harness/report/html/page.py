"""Puts the page together."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.bench.run import Run
from harness.report.content.cells import KIND_NAMES
from harness.report.content.layout import CLOSING_SECTIONS, Report, spans
from harness.report.html.charts import cost_chart, token_bars
from harness.report.html.trials import trial_data
from harness.report.variants import Comparison
from harness.system.text import printable
from harness.trial.journal.summary import TrialSummary

# The trials' data is most of the page. It is joined in as bytes, to spare the copies that a template makes.
_DATA_MARK = b"<!-- data -->"


def page(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison, report: Report) -> bytes:
    assets = files("harness.report.html")
    script = (assets / "report.js").read_text(encoding="utf-8")
    templates = Environment(
        loader=PackageLoader("harness.report.html", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = printable
    bench = run.manifest.kind == "bench"
    markup = templates.get_template("report.html.j2").render(
        name=run.name,
        bench=bench,
        report=report,
        figures=[section for section in report.sections if section.key not in CLOSING_SECTIONS],
        closing=[section for section in report.sections if section.key in CLOSING_SECTIONS],
        spans=spans,
        kinds=KIND_NAMES,
        bars=token_bars(comparison),
        scatter=cost_chart(comparison),
        style=(assets / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    before, after = markup.encode(errors="replace").split(_DATA_MARK)
    return b"".join([before, *trial_data(run, summaries), after])
