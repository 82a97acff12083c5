"""From the results of checks to the verdicts of gates and phases."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from harness.change.findings import Finding, gate_verdict
from harness.checks.results import CheckResult, Verdict
from harness.plans.model import Phase
from harness.system.text import count
from harness.verify.results import GateResult, PhaseResult

_NO_OPEN_FINDING = "no open finding"  # what a check expects that only stands for a finding
_FINDINGS_TOLD = 5


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return "FAIL" if "FAIL" in found else "UNCHECKED" if "UNCHECKED" in found else "PASS"


def decide(
    phase: Phase, checks: Sequence[CheckResult], warnings: Iterable[str] = (), seconds: float = 0.0
) -> PhaseResult:
    """Only a plan's own check is evidence. Claims, reproducers and shell changes can only fail a gate."""
    votes: dict[str, list[Verdict]] = {gate.id: [] for gate in phase.gates}
    for check in checks:
        if check.verdict == "FAIL" or (check.origin == "plan" and not check.stateful):
            for name in check.gates:
                votes[name].append(check.verdict)
    gates = [GateResult(g.id, g.title, worst(votes[g.id] or ["UNCHECKED"]), g.via) for g in phase.gates]
    return PhaseResult(
        phase.name,
        _overall(gates, checks),
        tuple(gates),
        tuple(checks),
        tuple(dict.fromkeys(warnings)),
        seconds,
    )


def with_checks(phase: Phase, result: PhaseResult, checks: Sequence[CheckResult]) -> PhaseResult:
    """The same result, decided anew from other checks."""
    decided = decide(phase, checks)
    return replace(result, verdict=decided.verdict, gates=decided.gates, checks=decided.checks)


def with_findings(phase: Phase, result: PhaseResult, findings: Sequence[Finding]) -> PhaseResult:
    """An open finding holds back the check that showed it, or else the phase as a whole.

    These findings take the place of any that the result had.
    """
    by_command: dict[str | None, list[Finding]] = {}
    for finding in findings:
        by_command.setdefault(finding.check, []).append(finding)
    own = [_released(check) for check in result.checks if check.expect != _NO_OPEN_FINDING]
    commands = {check.command for check in own if check.origin == "plan"}
    checks = [_held(check, by_command.get(check.command, [])) for check in own]
    checks += [_as_a_check(f) for f in findings if f.check not in commands and (f.is_open or f.changed_tests)]
    return replace(with_checks(phase, result, checks), findings=tuple(findings))


def _held(check: CheckResult, findings: Sequence[Finding]) -> CheckResult:
    if not findings or check.origin != "plan":
        return check
    check = replace(check, changed_tests=tuple(test for each in findings for test in each.changed_tests))
    verdict = worst(map(gate_verdict, findings))
    if verdict == "PASS" or check.verdict != "PASS":
        return check
    still_open = [finding for finding in findings if finding.is_open]
    lines = [finding.describe() for finding in still_open[:_FINDINGS_TOLD]]
    if len(still_open) > _FINDINGS_TOLD:
        lines.append(f"And {count(len(still_open) - _FINDINGS_TOLD, 'more finding')}.")
    return replace(check, verdict=verdict, reason="\n".join(lines), held_by=tuple(f.id for f in still_open))


def _released(check: CheckResult) -> CheckResult:
    if check.held_by:
        return replace(check, verdict="PASS", reason="", held_by=(), changed_tests=())
    return check


def _as_a_check(finding: Finding) -> CheckResult:
    """So the ledger, the reports and the Builder hear of it as they do of any other trouble."""
    check = CheckResult(
        finding.check or "", (), _NO_OPEN_FINDING, "PASS", "", finding.path or "", finding.line or 0
    )
    return _held(check, [finding])


def with_judgement(result: PhaseResult, judged: Mapping[str, Verdict]) -> PhaseResult:
    """The Adversary decides unchecked gates and can fail any gate, but cannot pass one that failed.

    Nor can it pass one that waits for a finding to be accepted.
    """
    held = {gate for check in result.checks if check.held_by for gate in check.gates}
    gates = []
    for gate in result.gates:
        word = judged.get(gate.id)
        if word == "PASS" and gate.id in held:
            word = None
        if word and (gate.verdict == "UNCHECKED" or (gate.verdict, word) == ("PASS", "FAIL")):
            reason = "the Adversary failed it" if word == "FAIL" else ""
            gate = replace(gate, verdict=word, judged=True, reason=reason)
        gates.append(gate)
    return replace(result, gates=tuple(gates), verdict=_overall(gates, result.checks))


def combine(runs: Sequence[PhaseResult]) -> PhaseResult:
    """Several runs of one phase as one. A gate whose verdict changed fails as flaky."""
    if len(runs) == 1:
        return runs[0]
    gates = []
    for versions in zip(*(run.gates for run in runs), strict=True):
        failed = sum(version.verdict == "FAIL" for version in versions)
        flaky = replace(
            versions[0], verdict="FAIL", reason=f"flaky: it failed in {failed} of {len(runs)} runs"
        )
        gates.append(flaky if 0 < failed < len(runs) else versions[0])
    checks = [_of_tries(tries, len(runs)) for tries in _tries(runs)]
    findings = {finding.id: finding for run in runs for finding in run.findings}
    return replace(
        runs[0],
        verdict=_overall(gates, checks),
        gates=tuple(gates),
        checks=tuple(checks),
        warnings=tuple(dict.fromkeys(warning for run in runs for warning in run.warnings)),
        seconds=sum(run.seconds for run in runs),
        runs=len(runs),
        findings=tuple(findings.values()),
    )


def _tries(runs: Sequence[PhaseResult]) -> list[list[CheckResult]]:
    """The results of each check. One that stands for a finding need not be in every run."""
    tries: dict[object, list[CheckResult]] = {}
    for run in runs:
        for number, check in enumerate(run.checks):
            key = check.held_by if check.expect == _NO_OPEN_FINDING else (number, check.command)
            tries.setdefault(key, []).append(check)
    return list(tries.values())


def _of_tries(tries: Sequence[CheckResult], runs: int) -> CheckResult:
    bad = [attempt for attempt in tries if attempt.verdict == "FAIL"]
    if 0 < len(bad) < len(tries):
        return replace(bad[0], reason=f"flaky, {len(bad)} of {runs} runs: {bad[0].reason}")
    return tries[0]


def _overall(gates: Sequence[GateResult], checks: Sequence[CheckResult]) -> Verdict:
    loose = (c.verdict for c in checks if c.verdict == "FAIL" or (c.origin == "plan" and not c.gates))
    return worst([*(gate.verdict for gate in gates), *loose]) if gates else "UNCHECKED"
