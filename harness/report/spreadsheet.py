"""results.csv: one row a trial."""

import csv
import io
import re
from collections.abc import Sequence

from harness.bench.run import Run
from harness.report.content.cells import NOT_MEASURED
from harness.report.content.circumstances import public
from harness.report.sample import TOKEN_KINDS, as_counted, hidden_pass, succeeded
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
        row = _row(run, trial) | {"steered": summaries[place].steered}
        if not place:
            writer.writerow(row)
        writer.writerow(map(_field, row.values()))
    return out.getvalue()


def _field(value: Value) -> str | float:
    if value is None:
        return NOT_MEASURED  # a formula would take an empty cell for 0
    if isinstance(value, str):
        return as_text(value)
    return int(value) if isinstance(value, bool) else round(value, 8)


def _row(run: Run, trial: TrialSummary) -> dict[str, Value]:
    approach, hidden, counted = (
        run.manifest.variants[trial.variant],
        trial.hidden,
        not trial.infrastructure,
    )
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
        "claimed_done": trial.claimed_done if counted else None,
        "visible_pass": trial.visible_pass if counted and trial.gates else None,
        "hidden_pass": hidden_pass(trial) if counted and hidden else None,
        "success": succeeded(trial) if counted and hidden else None,
        "false_done": trial.false_done if counted else None,
        "hidden_passed": hidden.passed if hidden else None,
        "hidden_total": hidden.total if hidden else None,
        "rounds": trial.rounds,
        "false_claims": trial.false_claims,
        "seconds": trial.seconds if counted or trial.seconds else None,
    }
    for role in (None, *ROLES):
        prefix, used = f"{role}_" if role else "", trial.tokens(role)
        row |= {f"{prefix}tokens_{kind}": getattr(used, kind, None) for kind in (*TOKEN_KINDS, "total")}
        row[f"{prefix}usd"] = trial.usd(role)
    for column, gates in (("failed_gates", trial.gates), ("failed_hidden_gates", trial.hidden_gates)):
        row[column] = " ".join(gate for gate, word in gates.items() if word == "FAIL") if gates else None
    return row | {
        "commit": trial.commit,
        "detail": public(run, trial.detail),
        # Columns are only ever added at the end, as formulas find them by their place.
        "run": run.name,
        "problem": trial.problem,
        "agent": approach.builder.agent,
        "model": approach.builder.model or "",
        "changed_tests": len(trial.changed_tests),
        "guard_stops": trial.guard_stops,
    }
