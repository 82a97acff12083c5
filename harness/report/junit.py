"""JUnit XML: a case for each gate or check, and for each finding."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.change.findings import Finding, gate_verdict
from harness.change.outcome import CheckedChange
from harness.checks.results import CheckResult, Verdict
from harness.ledger.verification import Verification
from harness.system.text import one_line, printable
from harness.verify.verdicts import worst


def junit(verification: Verification) -> bytes:
    root = Element("testsuites", name="harness")
    for result in verification.results:
        suite = SubElement(root, "testsuite", name=printable(result.name), time=f"{result.seconds:.3f}")
        groups = result.by_gate()
        for gate in result.gates:
            _case(suite, f"{gate.id}: {gate.title}", gate.verdict, groups[gate.id], gate.reason)
        # Shown only when it matters, so that the cases are otherwise exactly the gates.
        if (verdict := worst(check.verdict for check in groups[None])) != "PASS":
            _case(suite, "the phase as a whole", verdict, groups[None])
    if verification.standing.vetoes:
        suite = SubElement(root, "testsuite", name="ledger")
        for path in verification.standing.vetoes:
            _case(suite, path, "FAIL", [], "it holds a VETO")
    if verification.findings:
        _findings(SubElement(root, "testsuite", name="findings"), verification.findings)
    return _counted(root)


def changes_as_junit(changes: Sequence[CheckedChange]) -> bytes:
    root = Element("testsuites", name="harness")
    for change in changes:
        name = f"check {change.commit[:10]}" if change.commit else "check"
        suite = SubElement(root, "testsuite", name=name, time=f"{change.seconds:.3f}")
        if change.error:
            _case(suite, "the change as a whole", "FAIL", [], change.error)
        for check in change.checks:
            if check.verdict == "PASS":  # the findings say what a failure means
                _case(suite, check.command, "PASS", [check])
        _findings(suite, change.findings)
    return _counted(root)


def _findings(suite: Element, findings: Sequence[Finding]) -> None:
    """One that waits for a review counts as skipped. A note, or an accepted one, passes and has its text."""
    for finding in findings:
        name = one_line(f"{finding.kind} {finding.id}: {finding.place} {finding.message}", 400)
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name, time="0.000")
        verdict = gate_verdict(finding)
        if verdict == "PASS":
            detail = SubElement(case, "system-out")
        else:
            tag = "failure" if verdict == "FAIL" else "skipped"
            detail = SubElement(case, tag, message=one_line(finding.message, 1000))
        detail.text = printable(finding.describe(100))


def _counted(root: Element) -> bytes:
    for element in (root, *root):
        for name, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            if element is not root or name != "skipped":  # which the schema allows only on a suite
                element.set(name, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _case(
    suite: Element, name: str, verdict: Verdict, checks: Sequence[CheckResult], reason: str = ""
) -> None:
    seconds = f"{sum(check.seconds for check in checks):.3f}"
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=one_line(name), time=seconds)
    if verdict == "PASS":
        return
    troubled = [check for check in checks if check.verdict != "PASS"]
    message = reason or (troubled[0].reason if troubled else "no check counts for this gate")
    detail = SubElement(case, "failure" if verdict == "FAIL" else "skipped", message=one_line(message, 1000))
    detail.text = printable(
        "\n\n".join(
            f"{check.path}:{check.line}\n$ {check.command}\nexpected: {check.expect}\n"
            f"actual: {check.reason}\n{check.stdout}\n{check.stderr}".strip()
            for check in troubled
        )
    )
