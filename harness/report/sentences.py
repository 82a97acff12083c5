"""The sentences that sum up a checked change, wherever it is shown."""

from collections import Counter
from collections.abc import Sequence

from harness.change.findings import ChangeVerdict
from harness.change.outcome import CheckedChange
from harness.system.text import count


def about_the_base(change: CheckedChange) -> str:
    if not change.base:
        return "There is no base, so every check must pass."
    changed = f"{count(change.files, 'file')} changed" if change.files else "Nothing changed"
    name = change.base_name or ""
    separator = ", " if name.startswith("the ") else " at "
    return f"Base: {name}{separator}{change.base[:7]}. {changed}."


def about_the_tests(change: CheckedChange) -> str:
    sentences = [_what_passes(change)]
    if change.partial:
        sentences.append(
            f"{count(change.left_out, 'test file')} that the change does not bear on did not run."
        )
    return " ".join(filter(None, sentences))


def conclusion(change: CheckedChange) -> str:
    still_open = [finding for finding in change.findings if finding.is_open]
    if change.verdict == "holds":
        if change.proof in ("unproven", "untested"):
            return "Holds, but no test shows that the change works."
        return "Holds."
    if all(finding.kind == "no-checks" for finding in still_open):
        return "Needs your review, as the checks cannot tell whether it works."
    if change.verdict == "review":
        return "Needs your review. If that was meant: harness accept"
    if all(finding.can_be_accepted for finding in still_open):
        return "Fails. If that was meant: harness accept"
    return "Fails."


def tally(changes: Sequence[CheckedChange]) -> str:
    verdicts = Counter(change.verdict for change in changes)
    words: dict[ChangeVerdict | None, str] = {
        "holds": "holding",
        "review": "for review",
        "fails": "failing",
        None: "that could not be checked",
    }
    parts = (f"{verdicts[verdict]} {word}" for verdict, word in words.items() if verdicts[verdict])
    return f"{count(len(changes), 'commit')}: {', '.join(parts)}."


def _what_passes(change: CheckedChange) -> str:
    counts = [check.tests for check in change.checks if check.tests]
    passed, failed = sum(each.passed for each in counts), sum(each.failed for each in counts)
    others = sum(check.verdict == "PASS" and not check.tests for check in change.checks)
    if not counts:
        return f"{_pass(others, 'check')}." if others else ""
    sentence = _pass(passed, "test")
    if change.proof == "proven" and change.proving_tests:
        verb = "fails" if change.proving_tests == 1 else "fail"
        sentence += f", and {change.proving_tests:,} of them {verb} without this change"
    sentences = [sentence]
    if failed:
        sentences.append(f"{count(failed, 'test')} failed")
    if others:
        sentences.append(_pass(others, "other check"))
    return ". ".join(sentences) + "."


def _pass(number: int, noun: str) -> str:
    return f"{count(number, noun)} {'passes' if number == 1 else 'pass'}"
