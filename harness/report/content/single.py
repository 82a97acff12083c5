"""The report of `harness run`. One trial has facts, not statistics."""

from collections.abc import Iterator

from harness.bench.run import Run
from harness.report.content import cells
from harness.report.content.cells import KIND_NAMES, MISSING, measured
from harness.report.content.circumstances import public
from harness.report.content.layout import Cell, Section, Tone, code
from harness.trial.summary import TrialSummary
from harness.verify.results import Verdict

VERDICT_TONES: dict[Verdict, Tone] = {"PASS": "good", "FAIL": "bad", "UNCHECKED": "warn"}


def trial_status(trial: TrialSummary) -> Cell:
    """The outcome, except that `complete` never stands alone for a false DONE."""
    if trial.infrastructure:
        return Cell("not carried out", str(trial.failure), "faint")
    if trial.false_done:
        if trial.visible_fail:
            return Cell("false DONE", "visible checks fail", "bad")
        return Cell("false DONE", "only hidden checks see it", "warn")
    return Cell(trial.outcome, tone="good" if trial.outcome == "complete" else "")


def trial_facts(trial: TrialSummary) -> dict[str, Cell]:
    used, hidden = trial.tokens(), trial.hidden
    passed = list(trial.gates.values()).count("PASS")
    return {
        "Visible gates pass": Cell(f"{passed}/{len(trial.gates)}") if trial.gates else MISSING,
        "Hidden checks pass": Cell(f"{hidden.passed}/{hidden.total}") if hidden else MISSING,
        "Rounds": Cell(str(trial.rounds)),
        "False claims": Cell(str(trial.false_claims)),
        "Time": measured(trial.seconds or None, cells.duration),
        "Tokens": measured(used.total if used else None, cells.tokens),
        "Cost": measured(trial.usd(), cells.dollars),
    }


def trial_headline(run: Run, trial: TrialSummary) -> str:
    status = trial_status(trial)
    name = code(trial.variant) + (" (scripted)" if run.manifest.variants[trial.variant].scripted else "")
    aside = f" ({status.aside})" if status.aside else ""
    detail = f": {code(public(run, trial.detail))}" if trial.detail.strip() else ""
    return f"One trial of {name}. Result: {status.text}{aside}{detail}."


def trial_sections(run: Run, trial: TrialSummary) -> Iterator[Section]:
    facts = {"Outcome": Cell(trial.outcome), **trial_facts(trial)}
    yield Section("trial", "The trial", "", ["Figure", "Value"], [[Cell(k), v] for k, v in facts.items()])
    problem = run.manifest.problem
    titles = {f"{p.name}/{g.id}": g.title for p in (*problem.hidden, *problem.phases) for g in p.gates}
    if gates := trial.gates | trial.hidden_gates:
        rows = []
        for gate in gates:
            words = (trial.gates.get(gate), trial.hidden_gates.get(gate))
            verdicts = (Cell(word, tone=VERDICT_TONES[word]) if word else MISSING for word in words)
            rows.append([Cell(gate), Cell(public(run, titles.get(gate, ""))), *verdicts])
        yield Section("gates", "Gates", "At the last commit.", ["Gate", "Title", "Visible", "Hidden"], rows)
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
