"""Puts the page together."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.bench.manifest import Manifest
from harness.bench.run import Run
from harness.checks.results import Verdict
from harness.problems.model import Problem
from harness.report.content.cells import CLOSING_SECTIONS, KIND_NAMES, spans
from harness.report.content.circumstances import OTHER_WARNINGS, listed_warnings
from harness.report.content.claims import protocol_tag
from harness.report.content.outline import outline
from harness.report.content.patches import HARMS, harms
from harness.report.content.single import (
    gate_titles,
    other_warnings,
    resume_line,
    treated_findings,
    trial_facts,
    trial_status,
)
from harness.report.html.charts import cost_chart, token_bars
from harness.report.html.timeline import Pool, Timeline, embeddable
from harness.report.sample import as_counted, solved, value
from harness.report.variants import Comparison
from harness.system.text import one_line, printable
from harness.trial.journal.summary import TrialSummary

# The trials' data is most of the page. It is joined in as bytes, to spare the copies that a template makes.
_DATA_MARK = b"<!-- data -->"


def page(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison) -> bytes:
    report = outline(run, summaries, comparison)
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


# Bytes of timelines. The trials share them evenly, so that the last are as well served as the first.
TEXT_BUDGET = 24_000_000
_LEVELS = ("visible", "hidden")
# The figures that lead to their trials, as the page's `result` filter calls those.
_FIGURES = {
    "false_done": "False DONEs",
    "claimed_done": "Claimed done",
    "visible_pass": "Visible gates pass",
    "hidden_pass": "Hidden checks pass",
    "completion": "Completed",
    "success": "Successes",
    "false_claims": "With a false claim",
    "unconfirmed_findings": "With an unconfirmed finding",
    "changed_tests": "With changed tests",
    "stopped_by_guard": "Stopped by the guard",
}
_RESULTS = _FIGURES | {
    "visible": "False DONEs that visible checks show",
    "hidden": "False DONEs that only hidden checks show",
    "unsolved": "Not solved",
    **{name: f"Resolved, but {label.lower()}" for name, (label, _) in HARMS.items()},
    "steered": "Steered",
    "counted": "In the figures",
    "left-out": "Not carried out",
}


def trial_data(run: Run, summaries: Sequence[TrialSummary]) -> Iterator[bytes]:
    """Two script elements. The browser parses the second, which is large, only when a trial is opened."""
    manifest, pool = run.manifest, Pool()
    order = {name: place for place, name in enumerate(manifest.variants)}
    gates: dict[str, dict[tuple[str, str], None]] = {name: {} for name in manifest.problems}
    for level in _LEVELS:
        for trial in summaries:
            gates[trial.problem] |= {(level, gate): None for gate in _verdicts(trial, level)}
    pairs = sorted(
        zip(summaries, as_counted(manifest, summaries), strict=True), key=lambda p: order[p[0].variant]
    )
    warnings = listed_warnings(summaries)
    rows = []
    for number, (trial, counted) in enumerate(pairs, 1):
        pool.shorten = pool.size > TEXT_BUDGET * number / len(summaries)
        cuts = pool.shortened
        timeline = Timeline(pool).add(run.records(trial.name))
        approach = manifest.variants[trial.variant]
        facts = (part for name, fact in trial_facts(run, trial).items() for part in (name, fact.text))
        rows.append(
            {
                "name": printable(trial.name),
                "variant": [trial.variant, protocol_tag(approach.protocol, scripted=approach.scripted)],
                "problem": [trial.problem],
                "result": _results(manifest, counted) + ["steered"] * trial.steered,
                "warning": sorted({warnings.get(warning, OTHER_WARNINGS) for warning in trial.warnings}),
                "notices": _notices(trial, pool),
                "findings": _findings(run, trial, pool),
                "scripted": approach.scripted,
                "status": trial_status(trial)[:3],
                "marks": "".join(
                    _verdicts(trial, level).get(gate, "-")[0] for level, gate in gates[trial.problem]
                ),
                "facts": pool.add(*facts),
                "timeline": timeline,
                "shortened": pool.shortened > cuts,
                "unfinished": trial.infrastructure,
            }
        )
    problems = {name: _described(manifest.problems[name], listed) for name, listed in gates.items()}
    named = {number: f"Warning: {one_line(warning, 60)}" for warning, number in warnings.items()}
    labels = {"result": _RESULTS, "warning": named | {OTHER_WARNINGS: "With other warnings"}}
    index = {"problems": problems, "trials": rows, "labels": labels, "resume": printable(resume_line(run))}
    yield b'<script type="application/json" id="index-data">'
    yield embeddable(msgspec.json.encode(index))
    yield b'</script>\n<script type="application/json" id="pool-data">'
    yield from pool.json()
    yield b"</script>"


def _verdicts(trial: TrialSummary, level: str) -> dict[str, Verdict]:
    if level == "hidden":
        return trial.hidden_gates
    return trial.gates


def _described(problem: Problem, gates: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    titles = {"visible": gate_titles(problem.phases), "hidden": gate_titles(problem.hidden)}
    return [
        {"level": level, "id": printable(gate), "title": printable(titles[level].get(gate, ""))}
        for level, gate in gates
    ]


def _notices(trial: TrialSummary, pool: Pool) -> list[int]:
    """What stands unfolded above a trial's timeline: each a label, a tone and a text."""
    notices = [("Warning", "warn", warning) for warning in other_warnings(trial)]
    if trial.beyond and trial.beyond.broken_tests:
        notices.append(("Other tests that it breaks", "bad", "\n".join(trial.beyond.broken_tests)))
    if trial.unmeasured:
        notices.append(("Not measured", "faint", "; ".join(trial.unmeasured)))
    if trial.detail.strip():
        notices.insert(0, ("Why it ended", "", trial.detail))
    return [pool.add(*notice) for notice in notices]


def _findings(run: Run, trial: TrialSummary, pool: Pool) -> list[int]:
    """Each has its treatment and tone, its heading, what happened to each of its tests, and its lines."""
    places = []
    for finding, treatment, tone in treated_findings(run, trial):
        tests = [pool.add(test.message) for test in finding.changed_tests]
        lines = "\n".join(finding.evidence).replace("\r", "␍")
        name = f"{finding.kind} {finding.id}"
        places.append(
            pool.add(treatment, tone, name, finding.place, finding.message, tests, lines, finding.output)
        )
    return places


def _results(manifest: Manifest, trial: TrialSummary) -> list[str]:
    """The choices of the page's `result` filter that it answers to."""
    if trial.infrastructure:
        return ["left-out", f"left-out: {trial.failure}"]
    results = ["counted", trial.outcome]
    results += [figure for figure in _FIGURES if value(figure, manifest, trial)]
    results += [name for name, does in harms(manifest, trial).items() if does]
    if not solved(trial):
        results.append("unsolved")
    if trial.false_done:
        results.append("visible" if trial.visible_fail else "hidden")
    return results
