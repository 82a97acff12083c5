"""The gate report in Markdown, for a CI job's summary page."""

import re

from harness.ledger.verification import Verification
from harness.system.text import one_line


def cell(content: str) -> str:
    """Untrusted text as one literal line of Markdown."""
    return re.sub(r"[\\`*_\[\]<>|&~#!$@]", r"\\\g<0>", one_line(content, 300))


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
    return "\n".join(lines) + "\n\n"
