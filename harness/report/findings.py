"""Findings in the terminal, the worst first, and cut down to a screen."""

import os
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from harness.change.findings import Finding
from harness.report.console import hanging, text
from harness.system.text import count

_LABELS = {"fail": ("FAIL", "bold red"), "review": ("REVIEW", "bold yellow"), "note": ("note", "dim")}
_SIGNS = {"- ": "red", "+ ": "green"}
_INDENT = 10
_MOST_OPEN = 8
_MOST_OF_A_KIND = 3  # of notes
_ROOM = 24  # lines of evidence, which the open findings share
_LONGEST_LINE = 160
_LEAD_IN = 40  # characters before the first that differs


def show_findings(findings: Sequence[Finding], out: Console, *, everything: bool = False) -> None:
    findings = list({finding.id: finding for finding in findings}.values())
    shown = findings if everything else list(_first(findings))
    room = _ROOM // max(2, sum(finding.is_open for finding in shown))
    for finding in shown:
        _show_heading(finding, out)
        if everything:
            _show_lines([*_dedented(finding.evidence), *finding.output.splitlines()], out)
        elif finding.is_open or finding.kind == "unnoticed":
            _show_lines([_shortened(line) for line in _essence(finding, room)], out)
    rest = Counter(finding.kind for finding in findings) - Counter(finding.kind for finding in shown)
    if rest:
        kinds = ", ".join(f"{number:,} {kind}" for kind, number in rest.items())
        hanging(
            out,
            Text("…       "),
            text(f"and {count(rest.total(), 'more finding')} ({kinds}); --all shows them", "dim"),
        )


def _first(findings: Sequence[Finding]) -> Iterator[Finding]:
    seen: Counter[str] = Counter()
    for finding in findings:
        group, most = ("open", _MOST_OPEN) if finding.is_open else (finding.kind, _MOST_OF_A_KIND)
        seen[group] += 1
        if seen[group] <= most:
            yield finding


def _show_heading(finding: Finding, out: Console) -> None:
    word, style = ("ok", "green") if finding.accepted else _LABELS[finding.level]
    body = Text()
    if finding.place:
        body.append(text(f"{finding.place}  ", "bold" if finding.is_open else ""))
    body.append(text(finding.message))
    if finding.accepted:
        body.append(f"  [{finding.kind}, accepted]", "dim")
    elif finding.is_open and finding.can_be_accepted:
        body.append(f"  [{finding.kind} {finding.id}]", "dim")
    hanging(out, Text(f"{word:<8}", style), body)


def _essence(finding: Finding, room: int) -> list[str]:
    """What was changed tells a reviewer most. What was printed fills any room that is left."""
    evidence, output = _from_the_difference(_dedented(finding.evidence)), finding.output.splitlines()
    if evidence and finding.kind != "changed-check":
        output = []
    if len(evidence) > room:
        evidence = _both_sides(evidence, room - 1)
    room -= len(evidence)
    if len(output) > room:
        output = [*output[: room // 2], "…", *output[len(output) - (room - 1) // 2 :]] if room > 2 else []
    return [*evidence, *output]


def _both_sides(lines: list[str], room: int) -> list[str]:
    """The first lines, but with some that came as well as some that went."""
    came = [index for index, line in enumerate(lines) if line.startswith("+ ")][: room // 2]
    others = [index for index in range(len(lines)) if index not in came][: room - len(came)]
    kept = [lines[index] for index in sorted(came + others)]
    return [*kept, f"… {count(len(lines) - len(kept), 'more line')}"]


def _dedented(evidence: Sequence[str]) -> list[str]:
    code = textwrap.dedent("\n".join(line[2:] for line in evidence if line[:2] in _SIGNS)).split("\n")
    lines = iter(code)
    return [line[:2] + next(lines) if line[:2] in _SIGNS else line for line in evidence]


def _from_the_difference(evidence: list[str]) -> list[str]:
    """A long line and the one that took its place lose most of the start that they share."""
    went, came = ([n for n, line in enumerate(evidence) if line.startswith(sign)] for sign in _SIGNS)
    lines = list(evidence)
    for pair in zip(went, came, strict=False):
        same = len(os.path.commonprefix([evidence[number][2:] for number in pair]))  # noqa: RUF071
        if same > 2 * _LEAD_IN:
            for number in pair:
                lines[number] = f"{evidence[number][:2]}…{evidence[number][2 + same - _LEAD_IN :]}"
    return lines


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"


def _show_lines(lines: Sequence[str], out: Console) -> None:
    for line in lines:
        hanging(out, Text(" " * _INDENT), text(line, _SIGNS.get(line[:2], "dim")))
