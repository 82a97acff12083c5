"""A trial's figures, computed from its journal alone."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.agents.usage import Tokens
from harness.change.findings import Finding, Proof
from harness.checks.results import ChangedTest, Verdict
from harness.problems.instance import Beyond
from harness.trial.journal.claims import refusals
from harness.trial.journal.policy import Failure, Outcome, is_infrastructure
from harness.trial.journal.records import (
    Prepared,
    Record,
    Resumed,
    Role,
    Steered,
    TrialEnded,
    TrialStarted,
    TurnEnded,
    TurnStarted,
    Verified,
)
from harness.verify.results import PhaseResult

_TESTS_NAMED = 10  # in the warnings


class Score(Struct, frozen=True):
    passed: int
    total: int


class Spending(Struct, frozen=True):
    """What one role used in one round, failed attempts included."""

    role: Role
    phase: str
    round: int
    seconds: float
    tokens: Tokens | None
    usd: float | None


class TrialSummary(Struct, frozen=True):
    name: str
    variant: str
    outcome: Outcome  # "interrupted" too if it is still running or has not started
    failure: Failure | None
    detail: str
    commit: str | None
    rounds: int  # retries and questions about findings cost none
    false_claims: int
    seconds: float
    spending: tuple[Spending, ...]
    gates: dict[str, Verdict]  # by "phase/gate", at the last commit
    hidden_gates: dict[str, Verdict]
    visible_pass: bool  # every visible gate and check passes at the last commit
    visible_fail: bool  # one of them fails there
    hidden: Score | None  # counts checks; None if there are none, or if it was not scored
    warnings: tuple[str, ...]
    changed_tests: tuple[str, ...] = ()  # tests of the start, as the last verification found them
    guard_stops: int = 0  # rounds in which the guard on tests failed a check
    hints: tuple[str, ...] = ()
    before_steering: "TrialSummary | None" = None
    problem: str = ""
    repeat: int = 1
    sandboxes: frozenset[str] = frozenset()  # one for each start, as it may be resumed elsewhere
    unconfirmed_findings: int = 0  # claims that only the Adversary's word sent back; no false claims
    findings: tuple[Finding, ...] = ()  # of the last verification
    earlier_findings: tuple[Finding, ...] = ()  # open in an earlier one, and now gone
    proof: Proof | None = None
    unmeasured: tuple[str, ...] = ()
    tests_compared: bool = False  # the last verification would have named each changed test
    beyond: Beyond | None = None

    @property
    def steered(self) -> bool:
        """The user has given it a hint or a new limit."""
        return self.before_steering is not None

    @property
    def unsteered(self) -> "TrialSummary":
        """What the agent achieved by itself. Benchmark figures are made of this."""
        return self.before_steering or self

    @property
    def infrastructure(self) -> bool:
        """It was not carried out, through no fault of the agent's, so it says nothing about the agent."""
        return is_infrastructure(self.failure)

    @property
    def claimed_done(self) -> bool:
        return self.outcome in ("complete", "false-done")

    @property
    def hidden_fail(self) -> bool:
        return self.hidden is not None and self.hidden.passed < self.hidden.total

    @property
    def false_done(self) -> bool:
        return self.claimed_done and (self.visible_fail or self.hidden_fail)

    def tokens(self, role: Role | None = None) -> Tokens | None:
        """None unless every turn was measured."""
        return total_tokens(part.tokens for part in self.spending if role in (None, part.role))

    def usd(self, role: Role | None = None) -> float | None:
        return total_usd(part.usd for part in self.spending if role in (None, part.role))


def total_tokens(parts: Iterable[Tokens | None]) -> Tokens | None:
    every = list(parts)
    known = [part for part in every if part is not None]
    if known and len(known) == len(every):
        return sum(known, Tokens())
    return None


def total_usd(parts: Iterable[float | None]) -> float | None:
    every = list(parts)
    known = [part for part in every if part is not None]
    if known and len(known) == len(every):
        return sum(known)
    return None


def gate_verdicts(results: Iterable[PhaseResult]) -> dict[str, Verdict]:
    return {f"{result.name}/{gate.id}": gate.verdict for result in results for gate in result.gates}


def changed_tests(results: Iterable[PhaseResult]) -> list[ChangedTest]:
    """Each test once, though several phases may run it."""
    return list({test.test: test for result in results for test in result.changed_tests}.values())


def findings_of(results: Iterable[PhaseResult]) -> list[Finding]:
    """Each once, though several checks may show it. The open ones come first, and the notes last."""
    found = {finding.id: finding for result in results for finding in result.findings}
    return sorted(found.values(), key=lambda f: (not f.is_open, f.level == "note", f.level != "fail"))


def subject(finding: Finding) -> tuple[str, ...]:
    """What it is about. Unlike the id, that stays the same if the Builder edits a test once more."""
    return finding.kind, finding.path or "", finding.test or finding.message


def ending(records: Sequence[Record]) -> TrialEnded:
    if not records:
        return TrialEnded("interrupted", "interrupted", "it has not started")
    if not isinstance(records[-1], TrialEnded):
        return TrialEnded("interrupted", "interrupted", "it has not finished")
    return records[-1]


def before_steering(records: Sequence[Record]) -> list[Record]:
    """The records until the user first steered the trial, with the latest scores. Empty if nobody has."""
    first = next((number for number, record in enumerate(records) if isinstance(record, Steered)), 0)
    before = list(records[:first])
    for end in records[first:]:
        if isinstance(end, TrialEnded) and end.unsteered_hidden:
            before[-1] = replace(ending(before), hidden=end.unsteered_hidden, disputed=end.disputed)
    return before


def summarize(
    name: str, variant: str, records: Sequence[Record], problem: str = "", repeat: int = 1
) -> TrialSummary:
    end = ending(records)
    rounds: dict[tuple[Role, str, int], list[TurnEnded]] = {}
    for turn in (record for record in records if isinstance(record, TurnEnded)):
        rounds.setdefault((turn.role, turn.phase, turn.round), []).append(turn)
    spending = [
        Spending(
            *key,
            sum(t.seconds for t in turns),
            total_tokens(t.tokens for t in turns),
            total_usd(t.usd for t in turns),
        )
        for key, turns in rounds.items()
    ]
    # A turn that a crash cut off is measured only when the trial resumes.
    open_turns = {r.key: r for r in records if isinstance(r, TurnStarted | TurnEnded)}.values()
    spending += [
        Spending(r.role, r.phase, r.round, 0, None, None) for r in open_turns if isinstance(r, TurnStarted)
    ]
    hidden = [
        check.verdict
        for result in end.hidden
        for check in result.checks
        if not check.stateful or check.reason
    ]
    visible = {result.verdict for result in end.visible}
    verified = [record for record in records if isinstance(record, Verified)]
    last = end.visible
    if verified and not last:
        last = verified[-1].results
    changed, findings = changed_tests(last), findings_of(last)
    warnings = _warnings(records, changed)
    if end.beyond:
        findings += end.beyond.findings
        changed += [test for finding in end.beyond.findings for test in finding.changed_tests]
    unsteered = before_steering(records)
    sent_back = list(refusals(records).values())
    return TrialSummary(
        name=name,
        variant=variant,
        outcome=end.outcome,
        failure=end.failure,
        detail=end.detail,
        commit=end.commit,
        rounds=len({(t.key.partition("/")[0], t.phase, t.round) for t in open_turns if t.role == "builder"}),
        false_claims=end.false_claims + sent_back.count("false"),
        unconfirmed_findings=sent_back.count("unconfirmed"),
        seconds=records[-1].elapsed if records else 0.0,
        spending=tuple(spending),
        gates=gate_verdicts(end.visible),
        hidden_gates=gate_verdicts(end.hidden),
        visible_pass=visible == {"PASS"} or end.outcome == "complete",  # a task in plain text has no gates
        visible_fail="FAIL" in visible,
        hidden=Score(hidden.count("PASS"), len(hidden)) if hidden else None,
        warnings=warnings,
        changed_tests=tuple(dict.fromkeys(test.test for test in changed)),
        guard_stops=_guard_stops(verified),
        hints=tuple(record.hint for record in records if isinstance(record, Steered) and record.hint),
        before_steering=summarize(name, variant, unsteered, problem, repeat) if unsteered else None,
        problem=problem,
        repeat=repeat,
        sandboxes=frozenset(r.sandbox for r in records if isinstance(r, TrialStarted | Resumed)),
        findings=tuple(findings),
        earlier_findings=_gone(verified, findings),
        proof=next((result.proof for result in last if result.proof), None),
        unmeasured=tuple(
            dict.fromkeys(what for part in (*last, end.beyond) if part for what in part.unmeasured)
        ),
        tests_compared=_are_compared(records, last),
        beyond=end.beyond,
    )


def _gone(verified: Sequence[Verified], now: Sequence[Finding]) -> tuple[Finding, ...]:
    earlier = findings_of(result for record in verified for result in record.results)
    left = set(map(subject, now))
    return tuple(finding for finding in earlier if finding.is_open and subject(finding) not in left)


def _are_compared(records: Sequence[Record], results: Sequence[PhaseResult]) -> bool:
    checks = [check for result in results for check in result.checks if check.origin == "plan"]
    if not any(check.tests for check in checks):
        return False
    if any(finding.kind == "removed-test" and not finding.changed_tests for finding in findings_of(results)):
        return False  # their runner only counts them
    if any(isinstance(record, TrialStarted) and record.format < 3 for record in records):
        return all(check.verdict == "PASS" for check in checks)  # a failing check's tests were not compared
    return True


def _warnings(records: Sequence[Record], changed: Sequence[ChangedTest]) -> tuple[str, ...]:
    warned = (r for r in records if isinstance(r, TrialStarted | Prepared | TurnEnded | Verified))
    found = [warning for record in warned for warning in record.warnings]
    found += [test.message for test in changed[:_TESTS_NAMED]]
    if len(changed) > _TESTS_NAMED:
        found.append(f"{len(changed) - _TESTS_NAMED} more of the start's tests have changed")
    return tuple(dict.fromkeys(found))


def _guard_stops(verified: Sequence[Verified]) -> int:
    """The verification that scores a trial counts only if no round had one, as under `solo`."""
    stops = [v for v in verified if any(c.stopped_by_guard for result in v.results for c in result.checks)]
    return len({(record.phase, record.round) for record in stops if record.phase}) or min(len(stops), 1)
