"""The words in the harness's blocks. Text from elsewhere is indented, so it can start no line of ours."""

import re
from collections.abc import Iterator

from harness.checks.results import CheckResult
from harness.ledger.judgements import Judgement
from harness.system.text import count, excerpt, one_line, printable
from harness.verify.results import GateResult, PhaseResult

_JUDGED = "judged by the Adversary"
_LINE = re.compile(
    r"|    .*|.+: (PASS|FAIL|UNCHECKED)|.* Phase verdict: \w+\.|Reviewed by .*; tokens .*"
    r"|Commands, in the order in which they ran:|For the phase as a whole:|The review:"
)


def may_be_in_block(line: str) -> bool:
    return bool(_LINE.fullmatch(line))


def status_block(result: PhaseResult, origin: str, judgement: Judgement | None) -> str:
    """The verdicts, then each command once, with what it must do."""
    lines = [f"{origin} Phase verdict: {result.verdict}.", ""]
    for gate in result.gates:
        lines += [f"{gate.id}: {gate.verdict}", ""]
    lines += _judged_by(result, judgement)
    lines += ["Commands, in the order in which they ran:", ""]
    for check in result.checks:
        counts_for = ", ".join(check.gates) or "the phase"
        lines += [f"    # {_source(check)}, for {counts_for}; expected: {one_line(check.expect, 2000)}"]
        lines += [_indented(check.command), ""]
    return "\n".join(lines)


def review_block(result: PhaseResult, origin: str, judgement: Judgement | None) -> str:
    """Each gate's verdict with its evidence."""
    groups = result.by_gate()
    lines = [f"{origin} Phase verdict: {result.verdict}.", ""]
    for gate in result.gates:
        lines += [f"{result.name}/{gate.id}: {gate.verdict}", "", _indented(_remark(gate, groups[gate.id]))]
        lines += [line for check in groups[gate.id] for line in _evidence(check)]
        lines.append("")
    if groups[None]:
        lines += ["For the phase as a whole:", ""]
        lines += [line for check in groups[None] for line in _evidence(check)]
    if judgement:
        lines += ["", *_judged_by(result, judgement), "The review:", "", _indented(judgement.review)]
    return "\n".join(lines)


def _judged_by(result: PhaseResult, judgement: Judgement | None) -> list[str]:
    if not judgement:
        return []
    decided = ", ".join(gate.id for gate in result.gates if gate.judged)
    sentences = [f"Reviewed by {one_line(judgement.label)}."]
    if not judgement.believed:
        sentences.append("This machine has no record of that review, so it decides nothing.")
    if judgement.believed and decided:
        sentences.append(f"It has judged {decided}.")
    if judgement.believed and judgement.veto:
        sentences.append("It vetoes the phase.")
    return [" ".join(sentences), ""]


def judged_gates(block: str) -> list[str]:
    """The ids of the gates that a REVIEW block shows as judged."""
    return re.findall(rf"^\S.*/(\S+): PASS\s+    .* \({_JUDGED}", block, re.MULTILINE)


def _remark(gate: GateResult, checks: list[CheckResult]) -> str:
    parts = [_JUDGED if gate.judged else count(len(checks), "check")]
    if gate.via:
        parts.append(f"via {gate.via}")
    if gate.reason:
        parts.append(gate.reason)
    return f"{one_line(gate.title)} ({'; '.join(parts)})"


def _evidence(check: CheckResult) -> Iterator[str]:
    yield f"    {check.verdict} {_source(check)}: {one_line(check.command, 100)}"
    if check.verdict == "PASS":
        printed = f", printed {one_line(check.stdout, 80)}" if check.stdout else ""
        yield f"      exit {check.status}{printed}"
        return
    yield f"      expected: {one_line(check.expect, 2000)}"
    yield f"      actual: {one_line(check.reason, 1000)}"
    for name, stream in (("stdout", check.stdout), ("stderr", check.stderr)):
        if stream:
            yield _indented(excerpt(stream, 1500), f"      {name}| ")


def _source(check: CheckResult) -> str:
    if check.origin != "plan":  # a claim's line moves with every rewrite of this block
        return check.origin
    return f"{one_line(check.path)}:{check.line}"


def _indented(text: str, prefix: str = "    ") -> str:
    return "\n".join((prefix + line).rstrip() for line in printable(text).split("\n"))
