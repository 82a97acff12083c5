"""A description for the pull request of a run's branch."""

from collections.abc import Iterator, Sequence

from harness.bench.run import Run
from harness.checks.results import CheckResult
from harness.report.content.cells import dollars, duration
from harness.report.content.single import PROOFS
from harness.report.story import token_count
from harness.report.summary import cell
from harness.report.trial import cast
from harness.system.files import write_atomic
from harness.system.text import count, excerpt, fenced, one_line, printable
from harness.trial.journal.summary import TrialSummary, ending
from harness.verify.results import PhaseResult

PULL_REQUEST_FILE = "PULL_REQUEST.md"
_MOST_ROWS = 100  # of one table
_ROOM_FOR_LINES = 10_000  # of findings
_ROOM_FOR_EVIDENCE = 20_000  # GitHub takes 65,536 characters in all


def write_pull_request(run: Run, summaries: Sequence[TrialSummary]) -> None:
    """Only a single trial that started from the project's files, and was scored, has a branch."""
    if run.manifest.kind != "run" or run.manifest.problem.settings.start != "head":
        return
    (trial,) = summaries
    if trial.commit and not trial.infrastructure:
        results = ending(run.records(trial.name)).visible
        blocks = [
            *_opening(trial, results),
            *_findings(trial),
            *_gates(results),
            *_changed_tests(results),
            *_evidence(results),
            *_cost(run, trial),
        ]
        write_atomic(run.folder / PULL_REQUEST_FILE, "\n\n".join(blocks) + "\n")


def _opening(trial: TrialSummary, results: Sequence[PhaseResult]) -> Iterator[str]:
    verdicts = list(trial.gates.values())
    if verdicts:
        phases = cell(", ".join(result.name for result in results))
        passed = f"{verdicts.count('PASS')} of {count(len(verdicts), 'gate')}"
        yield f"An agent's work on {phases}. On a cold checkout of its last commit, {passed} passed."
    else:
        yield "An agent's work on a plan that has no gates, so no visible check was run."
    if trial.outcome == "needs-review":
        yield f"**Needs your review** (needs-review): {cell(trial.detail)}"
    elif trial.outcome != "complete":
        yield f"**Not done** ({trial.outcome})" + (f": {cell(trial.detail)}" if trial.detail else ".")
    if trial.hidden:  # only a count, as more would give the checks away
        hidden = f"{trial.hidden.passed} of {count(trial.hidden.total, 'hidden check')} passed."
        yield f"**{hidden}**" if trial.hidden_fail else hidden
    if trial.proof:
        yield f"Proof: **{trial.proof}** ({PROOFS[trial.proof]})."
    if trial.unmeasured:
        yield f"Not measured: {cell('; '.join(trial.unmeasured))}."


def _findings(trial: TrialSummary) -> Iterator[str]:
    """A row for each, and then the lines of those that are more than notes."""
    if not trial.findings:
        return
    rows = []
    for finding in trial.findings:
        level = "accepted" if finding.accepted else finding.level
        rows.append([level, finding.kind, finding.place, finding.message, finding.id])
    yield "## Findings"
    yield from _table(["Level", "Kind", "Place", "Finding", "Id"], rows)
    room = _ROOM_FOR_LINES
    for finding in trial.findings:
        if finding.level == "note" or not finding.evidence:
            continue
        block = fenced(printable(excerpt("\n".join(finding.evidence), 2000)), "diff")
        block = f"**{cell(finding.place or finding.kind)}**: {cell(finding.message)}\n\n{block}"
        room -= len(block)
        if room < 0:
            yield "The run's report has the lines of the others."
            return
        yield block


def _gates(results: Sequence[PhaseResult]) -> Iterator[str]:
    rows = []
    for result in results:
        groups = result.by_gate()
        for gate in result.gates:
            basis = "judged by the Adversary" if gate.judged else count(len(groups[gate.id]), "check")
            rows.append([f"{result.name}/{gate.id}", gate.title, gate.verdict, basis])
    if rows:
        yield "## Gates"
        rows = sorted(rows, key=lambda row: row[2] == "PASS") if len(rows) > _MOST_ROWS else rows
        yield from _table(["Gate", "Title", "Verdict", "Decided by"], rows)


def _changed_tests(results: Sequence[PhaseResult]) -> Iterator[str]:
    changed = {test.test: test for result in results for test in result.changed_tests}
    if changed:
        yield "## Changed tests"
        yield "These tests no longer run, or no longer pass, in the form that they had at the start."
        rows = [[test.test, test.change, ", ".join(test.files), test.verdict] for test in changed.values()]
        yield from _table(["Test", "Change", "Files", "Verdict"], rows)


def _evidence(results: Sequence[PhaseResult]) -> Iterator[str]:
    checks = [(result.name, check) for result in results for check in result.checks]
    checks = [(name, check) for name, check in checks if not check.stateful or check.reason]
    entries, room = list[str](), _ROOM_FOR_EVIDENCE
    for name, check in sorted(checks, key=lambda pair: pair[1].verdict == "PASS"):
        entry = _entry(name, check)
        if (room := room - len(entry)) < 0:
            entries.append(f"... and {count(len(checks) - len(entries), 'more check')}")
            break
        entries.append(entry)
    if entries:
        yield "## Evidence"
        yield f"<details><summary>{count(len(checks), 'check')}</summary>"
        yield fenced("\n\n".join(entries))
        yield "</details>"


def _entry(phase: str, check: CheckResult) -> str:
    gates = f"{phase}/{', '.join(check.gates)}" if check.gates else phase
    seen = check.reason or f"exit {check.status}"
    if tests := check.tests:
        seen += f"; {count(tests.passed, 'test')} passed, {tests.failed} failed, {tests.skipped} skipped"
    elif check.stdout.strip() and not check.reason:
        seen += f", printed {one_line(check.stdout, 80)}"
    origin = "" if check.origin == "plan" else f" ({check.origin})"
    return (
        f"{check.verdict} {one_line(gates)}{origin}: {one_line(check.command, 300)}\n"
        f"  expected: {one_line(check.expect, 300)}\n  actual: {one_line(seen, 300)}"
    )


def _cost(run: Run, trial: TrialSummary) -> Iterator[str]:
    usd = trial.usd()
    figures = {
        "Rounds": str(trial.rounds),
        "False claims": str(trial.false_claims),
        "Unconfirmed findings": str(trial.unconfirmed_findings),
        "Time": duration(trial.seconds),
        "Tokens": token_count(trial.tokens()),
        "Cost": "n/a" if usd is None else dollars(usd),
    }
    if not trial.unconfirmed_findings:
        del figures["Unconfirmed findings"]
    yield "## Cost"
    yield from _table(list(figures), [list(figures.values())])
    yield f"Run {run.name}, {cell(cast(run.manifest.variants[trial.variant]))}."


def _table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    lines = [headings, ["---"] * len(headings), *(list(map(cell, row)) for row in rows[:_MOST_ROWS])]
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if len(rows) > _MOST_ROWS:
        yield f"The run's report has the other {len(rows) - _MOST_ROWS:,}."
