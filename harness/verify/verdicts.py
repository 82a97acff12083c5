"""From the results of checks to the verdicts of gates and phases."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from harness.checks.results import CheckResult, Verdict
from harness.plans.model import Phase
from harness.verify.results import GateResult, PhaseResult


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


def with_judgement(result: PhaseResult, judged: Mapping[str, Verdict]) -> PhaseResult:
    """The Adversary decides unchecked gates and can fail any gate, but cannot pass one that failed."""
    gates = []
    for gate in result.gates:
        word = judged.get(gate.id)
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
    checks = []
    for tries in zip(*(run.checks for run in runs), strict=True):
        bad = [attempt for attempt in tries if attempt.verdict == "FAIL"]
        if 0 < len(bad) < len(runs):
            checks.append(replace(bad[0], reason=f"flaky, {len(bad)} of {len(runs)} runs: {bad[0].reason}"))
        else:
            checks.append(tries[0])
    warnings = tuple(dict.fromkeys(warning for run in runs for warning in run.warnings))
    seconds = sum(run.seconds for run in runs)
    return PhaseResult(
        runs[0].name, _overall(gates, checks), tuple(gates), tuple(checks), warnings, seconds, len(runs)
    )


def _overall(gates: Sequence[GateResult], checks: Sequence[CheckResult]) -> Verdict:
    loose = (c.verdict for c in checks if c.verdict == "FAIL" or (c.origin == "plan" and not c.gates))
    return worst([*(gate.verdict for gate in gates), *loose]) if gates else "UNCHECKED"
