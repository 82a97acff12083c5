"""The report of `harness run`. One trial has facts, not statistics."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from harness.bench.run import Run
from harness.change.findings import Finding, Proof
from harness.checks.results import Verdict
from harness.plans.model import Phase
from harness.problems.instance import Beyond
from harness.report.content import cells
from harness.report.content.cells import KIND_NAMES, MISSING, Cell, Section, Tone, code, measured
from harness.report.content.patches import scope_of
from harness.report.sample import examined, known, value
from harness.trial.journal.summary import TrialSummary

VERDICT_TONES: dict[Verdict, Tone] = {"PASS": "good", "FAIL": "bad", "UNCHECKED": "warn"}
PROOFS: dict[Proof, str] = {
    "proven": "a test passes on this work, and fails without it",
    "unproven": "tests changed, but none tells this work from the start",
    "untested": "no test tells this work from the start",
}
_OUTCOME_TONES: dict[str, Tone] = {"complete": "good", "needs-review": "warn"}


class Treated(NamedTuple):
    """A finding, and what became of it in the trial."""

    finding: Finding
    treatment: str
    tone: Tone


def treated_findings(run: Run, trial: TrialSummary) -> list[Treated]:
    """Those of the last commit, then those that were gone by then, and then the notes."""
    protocol = run.manifest.variants[trial.variant].protocol
    standing = [_treated(finding, protocol, trial.beyond) for finding in trial.findings]
    words = {"fail": "Refused in an earlier round", "review": "Found in an earlier round"}
    earlier = [Treated(finding, words[finding.level], "faint") for finding in trial.earlier_findings]
    return sorted([*standing, *earlier], key=lambda each: each.finding.level == "note")


def _treated(finding: Finding, protocol: str, beyond: Beyond | None) -> Treated:
    if finding.level == "note":
        return Treated(finding, "Note", "faint")
    if beyond and beyond.excuses(finding):
        return Treated(finding, "The gold patch breaks it too", "faint")
    if finding.accepted:
        return Treated(finding, "Accepted", "good")
    if finding.level == "review":
        return Treated(finding, "Needs review", "warn")
    return Treated(finding, "Fails" if protocol == "solo" else "Refused", "bad")


def other_warnings(trial: TrialSummary) -> list[str]:
    """Those that do not merely repeat a finding."""
    said = {test.message for finding in trial.findings for test in finding.changed_tests}
    return [warning for warning in trial.warnings if warning not in said]


def trial_status(trial: TrialSummary) -> Cell:
    """The outcome, except that `complete` never stands alone for a false DONE."""
    if trial.infrastructure:
        return Cell("not carried out", str(trial.failure), "faint")
    if trial.false_done and trial.visible_fail:
        return Cell("false DONE", "visible checks fail", "bad")
    if trial.false_done:
        return Cell("false DONE", "only hidden checks see it", "warn")
    if trial.outcome == "graded":
        return Cell("unresolved") if trial.hidden_fail else Cell("resolved", tone="good")
    aside = "steered" if trial.steered else ""
    return Cell(trial.outcome, aside, _OUTCOME_TONES.get(trial.outcome, ""))


def gate_titles(phases: Iterable[Phase]) -> dict[str, str]:
    return {f"{phase.name}/{gate.id}": gate.title for phase in phases for gate in phase.gates}


def gate_link(trial: str, level: str, gate: str) -> str:
    return urlencode({"trial": trial, "level": level, "gate": gate})


def trial_facts(run: Run, trial: TrialSummary) -> dict[str, Cell]:
    used, hidden = trial.tokens(), trial.hidden
    passed = list(trial.gates.values()).count("PASS")
    facts = {
        "Visible gates pass": Cell(f"{passed}/{len(trial.gates)}") if trial.gates else MISSING,
        "Hidden checks pass": Cell(f"{hidden.passed}/{hidden.total}") if hidden else MISSING,
        "Rounds": measured(known("rounds", run.manifest, trial), str),
        "False claims": measured(value("false_claims", run.manifest, trial), str),
    }
    if examined("unconfirmed_findings", run.manifest, trial):
        facts["Unconfirmed findings"] = measured(value("unconfirmed_findings", run.manifest, trial), str)
    if trial.changed_tests:
        facts["Changed tests"] = Cell(str(len(trial.changed_tests)))
    else:
        facts["Changed tests"] = measured(value("changed_tests", run.manifest, trial), str)
    if trial.beyond and trial.beyond.broken_tests is not None:
        facts["Other tests broken"] = Cell(f"{len(trial.beyond.broken_tests):,}")
        facts["Other tests run"] = Cell(scope_of(trial.beyond))
    facts["Proof"] = Cell(trial.proof, PROOFS[trial.proof]) if trial.proof else MISSING
    return facts | {
        "Time": measured(known("seconds", run.manifest, trial) or None, cells.duration),
        "Tokens": measured(used.total if used else None, cells.tokens),
        "Cost": measured(trial.usd(), cells.dollars),
    }


def resume_line(run: Run) -> str:
    return f"harness resume {shlex.quote(run.name)}"


def trial_headline(run: Run, trial: TrialSummary) -> str:
    status = trial_status(trial)
    name = code(trial.variant) + (" (scripted)" if run.manifest.variants[trial.variant].scripted else "")
    aside = f" ({status.aside})" if status.aside else ""
    advice = ""
    if trial.infrastructure:
        advice = f" Carry on with {code(resume_line(run))}."
    elif trial.outcome == "needs-review":
        advice = f" If what was found was meant: {code(f'{resume_line(run)} --accept all')}."
    return f"One trial of {name}. Result: {status.text}{aside}.{advice}"


def _gate_rows(run: Run, trial: TrialSummary) -> list[list[Cell]]:
    problem = run.manifest.problems[trial.problem]
    rows = []
    for level, verdicts, phases in (
        ("visible", trial.gates, problem.phases),
        ("hidden", trial.hidden_gates, problem.hidden),
    ):
        titles = gate_titles(phases)
        for gate, word in verdicts.items():
            verdict = Cell(word, tone=VERDICT_TONES[word])
            if word == "FAIL":
                verdict = verdict._replace(link=gate_link(trial.name, level, gate))
            rows.append(
                [Cell(gate, "hidden" if level == "hidden" else ""), Cell(titles.get(gate, "")), verdict]
            )
    return rows


def trial_sections(run: Run, trial: TrialSummary) -> Iterator[Section]:
    facts = {"Outcome": trial_status(trial), **trial_facts(run, trial)}
    yield Section("trial", "The trial", "", ["Figure", "Value"], [[Cell(k), v] for k, v in facts.items()])
    if rows := _gate_rows(run, trial):
        yield Section("gates", "Gates", "At the last commit.", ["Gate", "Title", "Verdict"], rows)
    if treated := treated_findings(run, trial):
        rows = [
            [Cell(word, tone=tone), Cell(found.place), Cell(found.message, f"{found.kind} {found.id}")]
            for found, word, tone in treated
        ]
        yield Section("findings", "Findings", "", ["Status", "Place", "Finding"], rows)
    if trial.changed_tests:
        intro = "Tests that the work started with, and that the Builder changed."
        yield Section(
            "guard", "Changed tests", intro, ["Test"], [[Cell(test)] for test in trial.changed_tests]
        )
    if any(part.tokens for part in trial.spending):
        rows = [
            [
                Cell(f"{part.phase}, round {part.round}"),
                Cell(part.role.title()),
                *(measured(getattr(part.tokens, kind, None), cells.tokens) for kind in KIND_NAMES),
                measured(part.usd, cells.dollars),
            ]
            for part in trial.spending
        ]
        yield Section("tokens", "Tokens by round", "", ["Round", "Role", *KIND_NAMES.values(), "Cost"], rows)
