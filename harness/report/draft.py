"""The result of `harness draft` in the terminal."""

from rich.console import Console
from rich.text import Text

from harness.report.console import hanging, text
from harness.report.content.cells import dollars
from harness.report.gates import show_warnings
from harness.report.story import token_count
from harness.system.text import one_line
from harness.trial.drafting import Drafting

_STYLES = {"fails now": "cyan", "holds already": "green", "for a judge": "yellow", "not drafted": "red"}


def show_drafting(drafting: Drafting, out: Console) -> None:
    if not drafting.gates:
        out.print(text(f"Each gate of {drafting.phase} has a check or is for a judge. Nothing was drafted."))
        return
    width = max(len(gate.id) for gate in drafting.gates)
    for gate in drafting.gates:
        label = Text.assemble(
            text(f"{gate.id:<{width}}  ", "bold"), (f"{gate.state:<15}", _STYLES[gate.state])
        )
        lines = [text(one_line(gate.title)), *([text(gate.reason, "dim")] if gate.reason else [])]
        for check in gate.checks:
            lines += [text(f"$ {check.command}"), text(f"expected: {check.expect}", "dim")]
            if check.reason:  # its last words tell work that is not done from a check that is broken
                last = one_line(check.stderr.rpartition("\n")[2])
                lines.append(text("; ".join(filter(None, (f"actual: {check.reason}", last))), "dim"))
        hanging(out, label, Text("\n").join(lines))
    out.print()
    show_warnings(drafting.warnings, out)
    cost = "n/a" if drafting.usd is None else dollars(drafting.usd)
    out.print(text(f"Drafted by {drafting.agent}; tokens {token_count(drafting.tokens)}, cost {cost}", "dim"))
    ending = f"Read {drafting.file} before you commit it: a model wrote these checks."
    out.print(text(ending if drafting.file else "Nothing was written."))
