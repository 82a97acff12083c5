"""JUnit XML: a suite for each phase, and a case for each gate."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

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
