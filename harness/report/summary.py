"""Gates and findings in Markdown, for a CI job's summary page."""

import re
from collections.abc import Sequence

from harness.change.findings import Finding
from harness.change.outcome import CheckedChange
from harness.ledger.verification import Verification
from harness.report.sentences import about_the_base, about_the_tests
from harness.system.text import fenced, one_line, printable

_MOST_WITH_EVIDENCE = 40  # a summary may take 1 MB
_MOST_LINES = 40


def cell(content: str) -> str:
    """Untrusted text as one literal line of Markdown. Inside a word, `_` means nothing there."""
    return re.sub(r"[\\`*\[\]<>|&~#!$@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(content, 300))


def job_summary(verification: Verification) -> str:
    lines = [f"### Gates: {'DONE' if verification.standing.done else 'not done'}", ""]
    lines += ["| Gate | Verdict | Title | Why |", "|---|---|---|---|"]
    for result in verification.results:
        groups = result.by_gate()
        for gate in result.gates:
            why = gate.reason or next((check.reason for check in groups[gate.id] if check.reason), "")
            lines.append(
                f"| {cell(f'{result.name}/{gate.id}')} | {gate.verdict} | {cell(gate.title)} | {cell(why)} |"
            )
        for check in (check for check in groups[None] if check.reason):
            lines.append(
                f"| {cell(result.name)} | {check.verdict} | {cell(check.command)} | {cell(check.reason)} |"
            )
    lines += [f"\nVETO in {cell(path)}" for path in verification.standing.vetoes]
    return "\n".join([*lines, *_findings(verification.findings)]) + "\n\n"


def change_summary(change: CheckedChange) -> str:
    title = f" {change.commit[:7]} {cell(change.subject)}" if change.commit and change.subject else ""
    lines = [f"### Change{title}: {change.verdict or 'not checked'}", ""]
    lines.append(cell(change.error or f"{about_the_base(change)} {about_the_tests(change)}"))
    lines += _findings(change.findings)
    lines += [f"\nWarning: {cell(warning)}" for warning in change.warnings]
    if change.unmeasured:
        lines.append(f"\nNot measured: {cell('; '.join(change.unmeasured))}.")
    return "\n".join(lines) + "\n\n"


def _findings(findings: Sequence[Finding]) -> list[str]:
    """A row for each, and then the evidence of those that are open."""
    if not findings:
        return []
    lines = ["", "| Level | Kind | Place | Finding | Id |", "|---|---|---|---|---|"]
    for finding in findings:
        level = "accepted" if finding.accepted else finding.level
        lines.append(
            f"| {level} | {finding.kind} | {cell(finding.place)} | {cell(finding.message)} | `{finding.id}` |"
        )
    for finding in [finding for finding in findings if finding.is_open][:_MOST_WITH_EVIDENCE]:
        evidence = [*finding.evidence[:_MOST_LINES], *finding.output.splitlines()]
        if evidence:
            block = fenced(printable("\n".join(line[:300] for line in evidence)), "diff")
            lines += ["", f"**{cell(finding.place or finding.kind)}**: {cell(finding.message)}", "", block]
    return lines
