"""A trial's records as lines in the terminal, told as they happen."""

from collections.abc import Iterator

from rich.text import Text

from harness.agents.usage import Tokens
from harness.checks.results import CheckResult
from harness.report.console import text, verdict
from harness.report.content.cells import duration
from harness.report.gates import tally
from harness.system.text import count, one_line
from harness.trial.journal import records
from harness.trial.journal.records import Record
from harness.trial.spec import Approach

Line = tuple[str, Text]  # who speaks, and what of
_FAILURES_TOLD = 3


def token_count(tokens: Tokens | None) -> str:
    if tokens is None:
        return "n/a"
    return f"{tokens.total:,}"


def waiting(wait: records.Waiting) -> str:
    until = ""
    if wait.seconds >= 10:
        until = f", until {wait.until.astimezone():%H:%M:%S},"
    return f"waiting {duration(wait.seconds)}{until} after {one_line(wait.reason)}"


def lines(record: Record, approach: Approach) -> Iterator[Line]:
    yield from _step(record, approach)
    if isinstance(record, records.Asked):
        findings = count(len(record.findings), "finding")
        yield "harness", text(f"asks the Builder about {findings}, which costs no round", "yellow")
    if isinstance(record, records.Prepared) and record.failed_line:
        yield "harness", text(f"the environment fails at: {one_line(record.failed_line)}", "yellow")
    if isinstance(record, records.TrialStarted | records.Prepared | records.Verified | records.TurnEnded):
        yield from ((" ", text(warning, "yellow")) for warning in record.warnings)


def _step(record: Record, approach: Approach) -> Iterator[Line]:
    match record:
        case records.TurnStarted(role="builder"):
            yield "", text(f"{record.phase}, round {record.round}", "bold")
        case records.TurnEnded():
            yield from _turn(record, approach)
        case records.Waiting():
            yield "harness", text(waiting(record), "yellow")
        case records.Verified() if record.results:
            yield "harness", Text.assemble(f"verified {record.commit[:7]} cold: ", tally(record.results))
            failures = [(result.name, check) for result in record.results for check in result.failures]
            for phase, check in failures[:_FAILURES_TOLD]:
                yield " ", _failure(phase, check)
        case records.Reviewed():
            yield from _review(record)
        case records.Leads():
            yield "harness", text(f"{count(len(record.diffs), 'surviving mutant')} for the Adversary")
        case records.Branched():
            taken = "does not hold, so no"
            if record.taken:
                taken = "holds, so on to"
            yield "harness", text(f"{record.condition!r} {taken} {record.step}")
        case records.Merged():
            trouble = ""
            if record.conflicts:
                trouble = f"; conflicts in {', '.join(record.conflicts)}"
            yield "harness", text(f"merged {record.branch}{trouble}")


def _turn(turn: records.TurnEnded, approach: Approach) -> Iterator[Line]:
    agent = approach.adversary if turn.role == "adversary" and approach.adversary else approach.builder
    cost = "scripted" if agent.is_scripted and turn.tokens is None else f"{token_count(turn.tokens)} tokens"
    said = text(one_line(turn.message, 120))
    if turn.failure:
        said = text(f"{turn.failure}: {one_line(turn.message)}", "red")
    yield turn.role, Text.assemble(said or "ended its turn", text(f" ({turn.seconds:.1f} s, {cost})", "dim"))


def _review(review: records.Reviewed) -> Iterator[Line]:
    if review.problem:
        yield "harness", text(f"sent the review back. {one_line(review.problem)}", "yellow")
        return
    failed = [f"{review.phase}/{gate}" for gate, word in review.verdicts.items() if word == "FAIL"]
    if failed or review.veto:
        yield " ", Text.assemble("finding: ", text(", ".join(failed + ["VETO"] * review.veto), "bold red"))
    else:
        yield " ", Text.assemble("no finding: ", f"{len(review.verdicts)} ", verdict("PASS"))
    for check in review.results[:_FAILURES_TOLD]:
        yield " ", text(f"reproducer: {one_line(check.command, 160)}")
        yield " ", _failure(review.phase, check)
    if review.withdrawn:
        yield " ", text(f"withdrew {', '.join(review.withdrawn)}")


def _failure(phase: str, check: CheckResult) -> Text:
    gates = f"{phase}/{','.join(check.gates)}" if check.gates else phase
    last = check.stderr.rpartition("\n")[2]
    if check.held_by:
        detail = one_line(check.reason.partition("\n")[0], 400)
    elif check.stopped_by_guard:
        detail = one_line(check.reason, 400)
    else:
        detail = one_line(f"{check.reason}: {last}" if last else check.reason)
    return Text.assemble(verdict("FAIL"), text(f" {gates}: "), text(detail, "dim"))
