"""What people and the Builder are told about changed tests."""

from collections.abc import Sequence

from harness.change.compare import Finding
from harness.checks.results import ChangedTest
from harness.system.text import count, one_line

_NAMED = 5
_NOW = {"removed": "no longer runs", "skipped": "is now skipped", "edited": "passes only in its new form"}
_OLD_FORM = {"passed": "passes", "failed": "fails", "skipped": "is skipped", None: "does not run"}


def describe(finding: Finding, files: Sequence[str]) -> str:
    test = finding.test
    began = "did not load" if test.group else test.status
    text = f"{one_line(test.id)} {began} at the start and {_NOW[finding.change]}"
    if finding.in_source:
        return f"{text}."
    old_form = f"As it was at the start, it {_OLD_FORM[finding.old_form]} on this code"
    if not files:
        return f"{text}. {old_form}, so the cause lies outside the test files."
    return f"{text}, after a change to {_listed(files)}. {old_form}."


def reason(tests: Sequence[ChangedTest]) -> str:
    """Why a check that passed fails all the same."""
    advice = "Let these tests run again, and make the code pass them."
    if files := sorted({file for test in tests for file in test.files}):
        advice = (
            "Put these tests and their settings back as they were, and make the code pass them. If the plan "
            f"really needs the change, its author can list {_listed(files)} under `may_change`."
        )
    return "\n".join(
        ["it passes, but not with the tests that the work started with.", *_lines(tests), advice]
    )


def hidden_reason(findings: Sequence[Finding]) -> str:
    return f"{count(len(findings), 'hidden test')} did not run: {_listed([f.test.id for f in findings])}"


def warnings(tests: Sequence[ChangedTest]) -> list[str]:
    return _lines([test for test in tests if test.verdict == "PASS"])


def _lines(tests: Sequence[ChangedTest]) -> list[str]:
    rest = len(tests) - _NAMED
    more = [f"{count(rest, 'more test')} of the start changed too."] if rest > 0 else []
    return [test.message for test in tests[:_NAMED]] + more


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(one_line, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
