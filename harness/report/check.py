"""What `harness check` found, in the terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.change.outcome import CheckedChange
from harness.report.console import hanging, text
from harness.report.findings import show_findings
from harness.report.sentences import about_the_base, about_the_tests, conclusion, tally
from harness.system.text import one_line

_STYLES = {"fails": "bold red", "review": "bold yellow", "holds": "bold green", None: "bold"}


def show_change(change: CheckedChange, out: Console, *, everything: bool = False) -> None:
    out.print(text(about_the_base(change), "dim"))
    _show_body(change, out, everything)
    if sentence := about_the_tests(change):
        out.print(text(sentence))
    out.print(text(conclusion(change), _STYLES[change.verdict]))


def show_commit(change: CheckedChange, out: Console, *, everything: bool = False) -> None:
    """One of a range. What holds is left to the table at the end."""
    if change.verdict == "holds" and not everything:
        return
    out.print(
        Text.assemble(
            text(f"{(change.commit or '')[:7]} ", "dim"), text(one_line(change.subject or ""), "bold")
        )
    )
    if change.error:
        hanging(out, Text("error   ", "bold red"), text(change.error))
    _show_body(change, out, everything)
    out.print()


def show_range(changes: Sequence[CheckedChange], out: Console) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in ("Commit", "Verdict", "Proof"):
        table.add_column(heading, no_wrap=True, min_width=8)
    table.add_column("Findings")
    table.add_column("Subject", no_wrap=True, max_width=max(12, out.width - 62))
    for change in changes:
        kinds = Counter(finding.kind for finding in change.findings)
        found = ", ".join(kind if number == 1 else f"{kind} ({number})" for kind, number in kinds.items())
        verdict = Text(change.verdict or "error", _STYLES[change.verdict])
        table.add_row(
            (change.commit or "")[:7],
            verdict,
            change.proof or "",
            found,
            text(one_line(change.subject or "")),
        )
    out.print(table)
    out.print(text(tally(changes), "bold"))


def _show_body(change: CheckedChange, out: Console, everything: bool) -> None:
    show_findings(change.findings, out, everything=everything)
    for warning in change.warnings:
        hanging(out, Text("warning ", "yellow"), text(warning))
    if change.unmeasured:
        out.print(text(f"Not measured: {'; '.join(change.unmeasured)}.", "dim"))
