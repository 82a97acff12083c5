"""What `harness plan` prints: how each line of a plan was read."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from harness.checks.model import Check
from harness.plans.model import Gate, Note, Phase
from harness.report.console import text
from harness.system.text import count, listing, one_line

_SECTIONS = (
    ("skipped", "Passed over", "dim"),
    ("warning", "Warnings", "yellow"),
    ("error", "Errors", "bold red"),
)
_COMMAND_LINES = 6


def show_plan(phases: Sequence[Phase], out: Console) -> None:
    for index, phase in enumerate(phases):
        if index:
            out.print()
        _show_phase(phase, out)


def link_hint(phase: Phase, gate: Gate) -> str:
    """The edit that would give the gate a check."""
    if gate.for_judge:
        return f"a model marked it for a judge: {one_line(gate.for_judge, 200)}"
    if any(other.parent == gate.id for other in phase.gates):
        return "it passes when each of its sub-criteria does"
    if phase.foreign:
        return "say in its text what a command must do, such as: `make test` passes"
    loose = next(
        (check for check in phase.checks if not (check.gates or check.stateful or check.inline)), None
    )
    if loose and not gate.manual:
        return (
            f"if a command such as the one at {phase.path}:{loose.line} checks it, "
            f"put the line `# {gate.id}` just above that command"
        )
    return f"add `your-command  # {gate.id}` to a bash fence under `## Verify` in {phase.path}"


def _show_phase(phase: Phase, out: Console) -> None:
    evidence: dict[str, list[Check]] = {gate.id: [] for gate in phase.gates}
    for check in phase.checks:
        if not check.stateful:
            for name in check.gates:
                evidence[name].append(check)
    totals = f"{count(len(phase.gates), 'gate')}, {count(len(phase.checks), 'check')}"
    if phase.parallel:
        totals += ", in parallel"
    out.print(Text.assemble(text(phase.name, "bold"), text(f"  {phase.path}: {totals}")))
    if phase.may_change:
        out.print(text(f"These tests may change: {', '.join(phase.may_change)}"))
    _section(out, "Gates", "bold", [(gate.id, _gate(phase, gate, evidence[gate.id])) for gate in phase.gates])
    _section(out, "Optional", "bold", [(gate.id, text(one_line(gate.title))) for gate in phase.optional])
    _section(out, "Checks", "bold", [(_place(check), _check(check)) for check in phase.checks])
    for level, title, style in _SECTIONS:
        _section(out, title, style, [_note(note) for note in phase.notes if note.level == level])
    out.print()
    out.print(_summary(phase, len(phase.gates) - len(phase.passable_gates)))


def _section(out: Console, title: str, style: str, rows: list[tuple[str, Text]]) -> None:
    if not rows:
        return
    out.print()
    out.print(Text(title, style=style))
    width = max(len(label) for label, _ in rows)
    lines = []
    for label, body in rows:
        for line in body.wrap(out, max(20, out.width - width - 4), overflow="fold"):
            line.rstrip()
            lines.append(Text.assemble("  ", text(label.ljust(width), "cyan"), "  ", line))
            label = ""
    out.print(Text("\n").join(lines), soft_wrap=True)


def _place(check: Check) -> str:
    if check.drafted_in:
        return f"draft {check.line}"
    return f"line {check.line}"


def _gate(phase: Phase, gate: Gate, checks: Sequence[Check]) -> Text:
    title = one_line(gate.title)
    if gate.manual and "manual" not in gate.title.lower():
        title += " (manual)"
    body = text(f"{title}\n")
    if not checks:
        return Text.assemble(body, text("no check: ", "yellow"), text(link_hint(phase, gate)))
    where = f"checked on {_lines(checks)}"
    if gate.via:
        where += f", via {gate.via}"
    body.append_text(text(where, "dim"))
    if any(check.expect.unclear for check in checks):
        body.append_text(text("; cannot pass, as an expectation is not understood", "yellow"))
    return body


def _lines(checks: Sequence[Check]) -> str:
    drafted = [check for check in checks if check.drafted_in]
    numbers = list(dict.fromkeys(str(check.line) for check in drafted or checks))
    word = "lines" if len(numbers) > 1 else "line"
    lines = f"{word} {listing(numbers, 9)}"
    if drafted:
        lines += f" of {drafted[0].drafted_in}, drafted by a model"
    return lines


def _check(check: Check) -> Text:
    lines = check.command.split("\n")
    if len(lines) > _COMMAND_LINES:
        lines[_COMMAND_LINES - 1 :] = [f"… {len(lines) - _COMMAND_LINES + 1} more lines"]
    owners = listing(check.gates)
    if check.stateful:
        reading = "prepares the shell; no evidence for a gate"
    else:
        reading = f"for {owners or 'the phase'}: {one_line(check.expect.describe(), 300)}"
    if check.holds_on_empty:
        reading += ", holds on empty"
    if check.timeout:
        reading += f", within {check.timeout:g} s"
    says_more = check.comment not in ("", *check.expect.describe().split(", "))
    if says_more and not check.expect.unclear:
        reading += f' (from "{one_line(check.comment, 80)}")'
    command = "\n".join(line[:400] for line in lines)
    return Text.assemble(text(command + "\n"), text(reading, "yellow" if check.expect.unclear else "dim"))


def _note(note: Note) -> tuple[str, Text]:
    return f"line {note.line}", text(note.message)


def _summary(phase: Phase, unchecked: int) -> Text:
    if errors := sum(note.level == "error" for note in phase.notes):
        return Text(f"`harness verify` would refuse this plan: {count(errors, 'error')}.", style="bold red")
    if not unchecked:
        return Text("Every gate has a check.", style="green")
    summary = f"{unchecked:,} of {count(len(phase.gates), 'gate')} can at best be UNCHECKED."
    if any(not (check.gates or check.stateful) for check in phase.checks):
        summary += " With `unlinked: cover` in harness.yaml, the phase's checks count for gates without one."
    return Text(summary, style="yellow")
