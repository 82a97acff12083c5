"""The gate report in the terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from harness.checks.results import CheckResult
from harness.ledger.standing import Standing
from harness.ledger.verification import Verification
from harness.plans.model import Phase
from harness.report.console import hanging, text, verdict
from harness.report.findings import show_findings
from harness.report.judgements import show_judgements
from harness.system.text import count, one_line
from harness.verify.results import GateResult, PhaseResult

_FAILURES_SHOWN = 20  # for each phase
_LINES_SHOWN = 12  # of each stream


def show_verification(verification: Verification, out: Console, *, everything: bool = False) -> None:
    show_source(verification.commit, verification.sandbox, out, verification.base)
    show_phases(verification.results, out, verification.plans)
    _show_findings(verification, out, everything)
    reached = {result.name for result in verification.results}
    out.print()
    if missed := [name for name in verification.plans if name not in reached]:
        out.print(text(f"Not reached: {', '.join(missed)}", "yellow"))
    show_judgements(verification.judgements, out)
    show_warnings(verification.warnings, out)
    out.print(Text.assemble(tally(verification.results), "  ", conclusion(verification.standing)))
    if verification.standing.done and not verification.written:
        out.print(text("The ledger was not written.", "dim"))
    if any(finding.is_open and finding.can_be_accepted for finding in verification.findings):
        out.print(text("If what was found was meant: harness accept", "yellow"))
    for result in verification.results:
        held = {gate for check in result.checks if check.held_by for gate in check.gates}
        if any(gate.verdict == "UNCHECKED" and gate.id not in held for gate in result.gates):
            _show_ways_forward(shlex.quote(verification.plans[result.name].path), out)
            break


def _show_findings(verification: Verification, out: Console, everything: bool) -> None:
    unmeasured = [what for result in verification.results for what in result.unmeasured]
    if verification.findings or unmeasured:
        out.print()
        show_findings(verification.findings, out, everything=everything)
    if unmeasured:
        out.print(text(f"Not measured: {'; '.join(unmeasured)}.", "dim"))


def _show_ways_forward(plan: str, out: Console) -> None:
    out.print()
    for way, command in (
        ("Write the missing checks", f"harness plan {plan}"),
        ("Have an agent draft them", f"harness draft {plan} --agent claude"),
        ("Have an agent judge them", f"harness verify --plan {plan} --adversary claude"),
    ):
        out.print(Text.assemble((f"{way}:  ", "yellow"), text(command)), soft_wrap=True)


def show_source(commit: str | None, sandbox: str, out: Console, base: str | None = None) -> None:
    what = f"Commit {commit[:10]}, cold" if commit else "A copy of the files"
    if base and base != commit:
        what += f", against {base[:10]}"
    out.print(text(f"{what} (sandbox: {sandbox})", "dim"))


def show_phases(
    results: Sequence[PhaseResult], out: Console, plans: Mapping[str, Phase] | None = None
) -> None:
    """A row for each gate, then each failure in full."""
    for result in results:
        runs = f", {result.runs} runs" if result.runs > 1 else ""
        summary = text(f"{count(len(result.checks), 'check')}{runs}, {result.seconds:.1f} s", "dim")
        out.print()
        out.print(Text.assemble(text(result.name, "bold"), "  ", verdict(result.verdict), "  ", summary))
        out.print(Text("\n").join(_rows(result, out.width)), soft_wrap=True)
        troubled = _troubled(result, are_findings_shown=plans is not None)
        for check in troubled[:_FAILURES_SHOWN]:
            show_failure(result.name, check, out)
        if len(troubled) > _FAILURES_SHOWN:
            out.print(text(f"  … and {len(troubled) - _FAILURES_SHOWN:,} more; --json lists them all", "dim"))
        if plans and result.verdict != "PASS":
            _show_hints(result, plans[result.name], out)
        show_warnings(result.warnings, out, "  ")


def _troubled(result: PhaseResult, *, are_findings_shown: bool) -> list[CheckResult]:
    """A checkout that cannot be prepared fails every check in the same words, which are shown once."""
    troubled, unprepared = [], set()
    for check in result.checks:
        if check.verdict == "PASS" or (check.held_by and are_findings_shown):
            continue
        if check.ran or check.reason not in unprepared:
            troubled.append(check)
        if not check.ran:
            unprepared.add(check.reason)
    return troubled


def show_failure(phase: str, check: CheckResult, out: Console) -> None:
    gates = f"{phase}/{','.join(check.gates)}" if check.gates else f"{phase} as a whole"
    place = f"{check.path}:{check.line}" if check.line else "the command line"
    if check.held_by and not check.line:
        place = check.path
    origin = "" if check.origin == "plan" else f" ({check.origin})"
    out.print()
    out.print(
        Text.assemble(
            "  ", verdict(check.verdict), " ", text(gates, "bold"), "  ", text(place + origin, "dim")
        )
    )
    fields = [("command", check.command), ("expected", check.expect), ("actual", check.reason)]
    for label, content in [*fields, ("stdout", check.stdout), ("stderr", check.stderr)]:
        if content:
            hanging(out, text(f"    {label:<9}", "dim"), text(_shortened(content, label != "command")))


def show_warnings(warnings: Sequence[str], out: Console, indent: str = "") -> None:
    for warning in warnings[:_FAILURES_SHOWN]:
        hanging(out, text(f"{indent}warning: ", "yellow"), text(warning))
    if len(warnings) > _FAILURES_SHOWN:
        out.print(
            text(f"{indent}… and {len(warnings) - _FAILURES_SHOWN:,} more; `harness plan` lists them", "dim")
        )


def tally(results: Sequence[PhaseResult]) -> Text:
    verdicts = [gate.verdict for result in results for gate in result.gates]
    words = (word for word in ("PASS", "FAIL", "UNCHECKED") if word in verdicts)
    return Text(", ").join(Text.assemble(f"{verdicts.count(word):,} ", verdict(word)) for word in words)


def conclusion(standing: Standing) -> Text:
    if standing.done:
        return Text("## DONE", "bold green")
    groups = {
        "VETO in": list(standing.vetoes),
        "failing:": [phase.name for phase in standing.phases if phase.verdict == "FAIL"],
        "unchecked gates in": [phase.name for phase in standing.phases if phase.verdict == "UNCHECKED"],
        "no fresh verdict on": [
            p.name for p in standing.phases if not p.fresh and p.verdict in (None, "PASS")
        ],
    }
    reasons = "; ".join(f"{label} {', '.join(names)}" for label, names in groups.items() if names)
    return Text.assemble(("Not done", "bold"), text(f" ({reasons})"))


def show_standing(standing: Standing, warnings: Sequence[str], out: Console) -> None:
    width = max(cell_len(phase.name) for phase in standing.phases)
    for phase in standing.phases:
        passed = sum(word == "PASS" for word in phase.gates.values())
        label = Text.assemble(text(set_cell_size(phase.name, width), "bold"), "  ")
        state = text("fresh", "green") if phase.fresh else text(f"stale: {phase.remark}", "yellow")
        if phase.verdict:
            commit = f" at {phase.commit[:10]}" if phase.commit else ""
            state = Text.assemble(
                verdict(phase.verdict), f"  {passed}/{len(phase.gates)} gates{commit}  ", state
            )
        hanging(out, label, state if phase.verdict else text(phase.remark, "yellow"))
    out.print()
    if standing.marked and not standing.done:
        warnings = [*warnings, "the ledger's DONE no longer holds; `harness verify` brings it up to date"]
    show_warnings(warnings, out)
    out.print(conclusion(standing))


def _rows(result: PhaseResult, width: int) -> Iterator[Text]:
    groups = result.by_gate()
    notes = [_note(gate, groups[gate.id]) for gate in result.gates]
    titles = [one_line(gate.title) for gate in result.gates]
    id_width = max((len(gate.id) for gate in result.gates), default=0)
    verdict_width = max((len(gate.verdict) for gate in result.gates), default=0)
    room = max(10, width - id_width - verdict_width - max(map(len, notes), default=0) - 8)
    room = min(room, max([30, *map(cell_len, titles)]))
    for gate, title, note in zip(result.gates, titles, notes, strict=True):
        title = set_cell_size(title, room - 1) + "…" if cell_len(title) > room else set_cell_size(title, room)
        padding = " " * (verdict_width - len(gate.verdict))
        yield Text.assemble(
            text(f"  {gate.id:<{id_width}}  "),
            verdict(gate.verdict),
            f"{padding}  {title}  ",
            text(note, "dim"),
        )


def _note(gate: GateResult, checks: Sequence[CheckResult]) -> str:
    if gate.judged:
        return "judged"
    if gate.reason:
        return gate.reason.partition(":")[0]
    if findings := {name for check in checks for name in check.held_by}:
        return count(len(findings), "finding")
    if gate.via:
        return f"via {gate.via}"
    if not checks:
        return "no check"
    passed = sum(check.verdict == "PASS" for check in checks)
    if passed == len(checks):
        return count(passed, "check")
    return f"{passed}/{count(len(checks), 'check')}"


def _show_hints(result: PhaseResult, plan: Phase, out: Console) -> None:
    from harness.report.plan import link_hint

    unchecked = {gate.id for gate in result.gates if gate.verdict == "UNCHECKED"} - plan.checked_gates
    if unchecked:
        out.print()
    for gate in [gate for gate in plan.gates if gate.id in unchecked][:_FAILURES_SHOWN]:
        hanging(out, text(f"  {gate.id} has no check: ", "yellow"), text(link_hint(plan, gate)))


def _shortened(content: str, ending_matters: bool) -> str:
    """Output keeps its end, where the error is. A script keeps its start, as the plan has the rest."""
    lines = [line if len(line) <= 400 else line[:399] + "…" for line in content.split("\n")]
    if len(lines) > _LINES_SHOWN:
        tail = lines[4 - _LINES_SHOWN :] if ending_matters else []
        lines = [*lines[:3], f"… {len(lines) - 3 - len(tail)} more lines", *tail]
    return "\n".join(lines)
