"""What `import`, `validate` and `regrade` print."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.problems.importers.draft import Rejected
from harness.report.console import hanging, text
from harness.system.text import count, one_line
from harness.trial.journal.summary import Score


def show_problem(name: str, fault: str | None, out: Console) -> None:
    label = text("invalid  ", "red") if fault else text("valid    ", "green")
    hanging(out, label, Text.assemble(text(name), text(f": {fault}" if fault else "", "dim")))


def show_import(
    suite: Path, kept: Mapping[str, Sequence[str]], rejected: Sequence[Rejected], out: Console
) -> None:
    """`kept` has the remarks on each problem."""
    out.print(text(f"\nKept {count(len(kept), 'problem')}, and dropped {len(rejected)}.", "bold"))
    for reason, number in Counter(one_line(one.reason.split(": ")[0], 90) for one in rejected).most_common():
        hanging(out, text(f"{number:>5}  "), text(reason))
    if vague := {name: remarks for name, remarks in kept.items() if remarks}:
        out.print(
            text("\nThese tasks may say too little. Edit their plans/task.md, or use --describe AGENT:")
        )
        for name, remarks in vague.items():
            hanging(out, text("  "), text(f"{name}: {'; '.join(remarks)}"))
    if kept:
        command = f"harness bench {shlex.quote(str(suite))} --builder reference,idle"
        out.print(text(f"\nTry the suite, at no cost: {command}"), soft_wrap=True)


def regrade_lines(run: Run, changed: Sequence[TrialName]) -> list[str]:
    scores = {t.name: (run.earlier_scores(t.name)[-1], run.summary(t).hidden) for t in changed}
    lines = [
        f"{name}: {_score(old)} before, {_score(new)} now"
        for name, (old, new) in scores.items()
        if old != new
    ]
    return [*lines, f"The hidden checks' score has changed for {count(len(lines), 'trial')}."]


def _score(score: Score | None) -> str:
    return f"{score.passed} of {score.total}" if score else "n/a"
