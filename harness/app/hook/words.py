"""What the agent and the user are told, and what the agent may say for itself."""

import re
from collections.abc import Sequence

from harness.app.hook.protocol import OUR_WORDS
from harness.app.hook.state import Failure, Plans, State
from harness.change.findings import Finding
from harness.ledger import headings
from harness.system.text import count, excerpt, listing, one_line

_MOST_TOLD = 5  # failures and findings
_ROOM = 7000  # characters for all of them; Codex cuts a longer reason
_WAY_OUT = (
    "If you cannot, leave it as it is and say what could not be done: "
    "end your reply with a heading that is just `## BLOCKED`, and the reason below it."
)
_HOW_IT_WORKS = (
    "When you end a turn that changed files, harness runs the project's checks on a clean copy, and sends "
    "you back if your change breaks one or weakens a test. What was already wrong is not held against you. "
    "Only the user can accept a finding. If something cannot be done, say so: end your reply with a heading "
    "that is just `## BLOCKED`, and the reason below it."
)
_MEND = "Mend the code. Skipping, removing or loosening a test, a plan or a setting will not help."
_MEND_OR_EXPLAIN = (
    "If the user did not ask for this, mend it. If they did, leave it and say why in your reply: "
    "they will review it, and only they can accept it."
)
_NO_REASON = re.compile(
    r"\W*((none|nothing|n/?a|no(t| longer)? block\w*)( \w+){0,3}|no|tbd|todo|(the )?reason)\W*($|[.!\n])",
    re.IGNORECASE,
)


def blocked_reason(text: str) -> str:
    """What stands under a heading that is just BLOCKED, if that is a reason."""
    lines = text.split("\n")
    for heading in headings.find(text, "BLOCKED"):
        reason = "\n".join(lines[heading.end : heading.stop]).strip()
        has_words = len(re.findall(r"\w", reason)) > 3
        if has_words and not re.search(r"\w", heading.rest) and not _NO_REASON.match(reason):
            return one_line(reason, 300)
    return ""


def brief(state: State, plans: Plans) -> str:
    """For the agent, before it works."""
    if plans.focus.off:
        return ""
    findings = state.findings_here
    still_open = [f"Still open from earlier work: {_first_of(findings)}"] if findings else []
    return "\n".join(filter(None, [plans.brief, _HOW_IT_WORKS, *still_open]))


def refusal(failures: Sequence[Failure], findings: Sequence[Finding]) -> str:
    """For the agent that is sent back."""
    total = len(failures) + len(findings)
    room = _ROOM // min(total, _MOST_TOLD)
    parts = [_failure(failure, room) for failure in failures[:_MOST_TOLD]]
    parts += [
        excerpt(finding.describe(most_lines=30), room) for finding in findings[: _MOST_TOLD - len(parts)]
    ]
    if total > len(parts):
        parts.append(f"... and {total - len(parts):,} more.")
    is_failing = failures or any(finding.level == "fail" for finding in findings)
    opening = "it is not done" if is_failing else "this needs a second look"
    advice = _MEND if is_failing else _MEND_OR_EXPLAIN
    return "\n\n".join([f"{OUR_WORDS}, and {opening}.", *parts, f"{advice} {_WAY_OUT}"])


def sent_back(failures: Sequence[Failure], findings: Sequence[Finding]) -> str:
    parts = [f"FAIL: {listing(list(dict.fromkeys(map(_gates_of, failures))), 5)}"] if failures else []
    if findings:
        parts.append(_first_of(findings))
    return f"sent the agent back. {'; '.join(parts)}"


def outcome(findings: Sequence[Finding], *, only_tests: bool) -> str:
    """Of a turn that ends with open findings."""
    if only_tests:
        label = "the new tests fail, and no code has changed yet"
    elif any(finding.level == "fail" for finding in findings):
        label = "FAILS"
    else:
        label = "needs your review"
    return f"{label}: {_first_of(findings)}{_how_to_accept(findings)}"


def reminders(state: State, plans: Plans) -> list[str]:
    """For as long as nothing changes."""
    lines = []
    if plans.failing:
        verb = "fails" if len(plans.failing) == 1 else "fail"
        tests = f": {listing(plans.failing_tests, 3)}" if plans.failing_tests else ""
        lines.append(f"{listing(plans.failing, 5)} still {verb}{tests}")
    findings = [each.finding for each in state.open if not each.is_elsewhere]
    if findings:
        lines.append(f"still open: {_first_of(findings)}{_how_to_accept(findings)}")
    return lines


def notes(findings: Sequence[Finding]) -> str:
    headings = [one_line(_heading(finding), 160) for finding in findings[:2]]
    more = f" (and {count(len(findings) - 2, 'more note')})" if len(findings) > 2 else ""
    return f"note: {'; '.join(headings)}{more}"


def unchecked(finding: Finding) -> str:
    """For a finding that says that the checks cannot tell."""
    advice = "; raise `timeout` in harness.yaml" if "timed out" in finding.output else ""
    return f"NOT VERIFIED: {finding.message}{advice}"


def _gates_of(failure: Failure) -> str:
    return one_line(
        ", ".join(f"{failure.phase}/{gate}" for gate in failure.check.gates) or failure.phase, 100
    )


def _heading(finding: Finding) -> str:
    return f"{finding.place}: {finding.message}" if finding.place else finding.message


def _first_of(findings: Sequence[Finding]) -> str:
    worst, *rest = sorted(findings, key=lambda finding: finding.level != "fail")
    places = list(dict.fromkeys(finding.path for finding in rest if finding.path))
    if places == [worst.path]:
        places = []
    more = ""
    if rest:
        more = f" (and {len(rest):,} more{' in ' if places else ''}{listing(places, 3)})"
    return f"{one_line(_heading(worst))}{more}"


def _how_to_accept(findings: Sequence[Finding]) -> str:
    can_be = any(finding.can_be_accepted for finding in findings)
    return ". If that was meant: harness accept" if can_be else ""


def _failure(failure: Failure, room: int) -> str:
    check = failure.check
    earlier = ", which failed before this turn too, and is in focus" if failure.failed_before else ""
    text = (
        f"{_gates_of(failure)} ({one_line(check.path, 100)}:{check.line}){earlier}\n"
        f"command: {excerpt(check.command, room // 6)}\n"
        f"expected: {excerpt(check.expect, room // 6)}\nactual: {excerpt(check.reason, room // 3)}"
    )
    streams = {name: said for name, said in (("stdout", check.stdout), ("stderr", check.stderr)) if said}
    left = max(room - len(text), 200)
    return text + "".join(
        f"\n{name}: {excerpt(said, left // len(streams))}" for name, said in streams.items()
    )
