"""results.csv: one row a trial."""

import csv
import io
import re
from collections.abc import Sequence

from harness.bench.run import Run
from harness.report.content.cells import NOT_MEASURED
from harness.report.content.circumstances import public_detail
from harness.report.sample import TOKEN_KINDS, as_counted, known, resolved, value
from harness.report.variants import ROLES
from harness.system.text import one_line
from harness.trial.journal.summary import TrialSummary

Value = str | float | None
_FORMULA_STARTS = tuple("=+-@#'＝＋－＠")
# The letters that can be part of a number, a date or a time.
_NUMBER_WORDS = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?|(?<=[\d.])[etz]|(?<=\d) ?[ap]m?"
)


def as_text(content: str) -> str:
    """Text that a spreadsheet would run or convert gets an apostrophe in front; quotes do not stop that."""
    line = one_line(content, 1000)
    rest = _NUMBER_WORDS.sub("", line.lower())
    numeric = any(map(str.isdigit, rest)) and not any(map(str.isalpha, rest))
    converted = numeric or line.lower() in ("true", "false") or line.startswith(_FORMULA_STARTS)
    return f"'{line}" if converted else line


def results_csv(run: Run, summaries: Sequence[TrialSummary]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    for place, trial in enumerate(as_counted(run.manifest, summaries)):
        row = _row(run, trial, steered=summaries[place].steered)
        if not place:
            writer.writerow(row)
        writer.writerow(map(_field, row.values()))
    return out.getvalue()


def _field(content: Value) -> str | float:
    if content is None:
        return NOT_MEASURED  # a formula would take an empty cell for 0
    if isinstance(content, str):
        return as_text(content)
    if isinstance(content, bool):
        return int(content)
    return round(content, 8)


def _row(run: Run, trial: TrialSummary, *, steered: bool) -> dict[str, Value]:
    approach = run.manifest.variants[trial.variant]
    hidden, counted = trial.hidden, not trial.infrastructure

    broken = trial.beyond.broken_tests if trial.beyond else None

    def figure(name: str) -> float | None:
        return value(name, run.manifest, trial)

    row: dict[str, Value] = {
        "trial": trial.name,
        "variant": trial.variant,
        "protocol": approach.protocol,
        "builder": approach.builder.label,
        "adversary": approach.adversary.label if approach.adversary else "",
        "scripted": approach.scripted,
        "outcome": trial.outcome,
        "failure": trial.failure or "",
        "counted": counted,
        "claimed_done": figure("claimed_done"),
        "visible_pass": figure("visible_pass"),
        "hidden_pass": figure("hidden_pass") if hidden else None,
        "success": figure("success") if hidden else None,
        "false_done": figure("false_done"),
        "hidden_passed": hidden.passed if hidden else None,
        "hidden_total": hidden.total if hidden else None,
        "rounds": known("rounds", run.manifest, trial),
        "false_claims": figure("false_claims"),
        "seconds": known("seconds", run.manifest, trial) if counted or trial.seconds else None,
    }
    for role in (None, *ROLES):
        prefix, used = f"{role}_" if role else "", trial.tokens(role)
        row |= {f"{prefix}tokens_{kind}": getattr(used, kind, None) for kind in (*TOKEN_KINDS, "total")}
        row[f"{prefix}usd"] = trial.usd(role)
    for column, gates in (("failed_gates", trial.gates), ("failed_hidden_gates", trial.hidden_gates)):
        row[column] = " ".join(gate for gate, word in gates.items() if word == "FAIL") if gates else None
    return row | {
        "commit": trial.commit,
        "detail": public_detail(run, trial),
        # Columns are only ever added at the end, as formulas find them by their place.
        "run": run.name,
        "problem": trial.problem,
        "agent": approach.builder.agent,
        "model": approach.builder.model or "",
        "changed_tests": figure("changed_tests"),
        "guard_stops": None if figure("stopped_by_guard") is None else trial.guard_stops,
        "steered": steered,
        "unconfirmed_findings": figure("unconfirmed_findings"),
        "resolved": resolved(run.manifest, trial),
        "broken_tests": None if broken is None else len(broken),
    }
