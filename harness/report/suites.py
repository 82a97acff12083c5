"""What `import`, `validate` and `regrade` print."""

import itertools
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.problems.importers.draft import Kept, Rejected
from harness.report.console import hanging, text
from harness.system.text import count, one_line
from harness.trial.journal.summary import Score


def show_problem(name: str, fault: str | None, out: Console, progress: str = "") -> None:
    label = text("invalid  ", "red") if fault else text("valid    ", "green")
    label = Text.assemble(text(progress, "dim"), label)
    hanging(out, label, Text.assemble(text(name), text(f": {fault}" if fault else "", "dim")))


class ImportProgress:
    def __init__(self, total: int, out: Console) -> None:
        self._total, self._out, self._numbers = str(total), out, itertools.count(1)

    def show(self, name: str, fault: str | None) -> None:
        show_problem(name, fault, self._out, f"{next(self._numbers):>{len(self._total)}}/{self._total}  ")


def show_import(suite: Path, kept: Sequence[Kept], rejected: Sequence[Rejected], out: Console) -> None:
    out.print(text(f"\nKept {count(len(kept), 'problem')}, and dropped {len(rejected)}.", "bold"))
    for reason, number in Counter(one_line(one.reason.split(": ")[0], 90) for one in rejected).most_common():
        hanging(out, text(f"{number:>5}  "), text(reason))
    mend = "Edit their plans/task.md, or use --describe AGENT:"
    _show_marked(f"These tasks may say too little. {mend}", {p.name: p.remarks for p in kept}, out)
    _show_marked(f"These tasks give the fix away. {mend}", {p.name: p.gives_away for p in kept}, out)
    unlisted = {p.name: [one_line(name, 60) for name in p.no_tests] for p in kept}
    _show_marked("These names stand for no test, so they were taken out of the lists:", unlisted, out)
    if kept:
        command = f"harness bench {shlex.quote(str(suite))} --builder reference,idle"
        out.print(text(f"\nTry the suite, at no cost: {command}"), soft_wrap=True)


def _show_marked(heading: str, marks: Mapping[str, Sequence[str]], out: Console) -> None:
    if any(marks.values()):
        out.print(text(f"\n{heading}"))
    for name, words in marks.items():
        if words:
            hanging(out, text("  "), text(f"{name}: {'; '.join(words)}"))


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
