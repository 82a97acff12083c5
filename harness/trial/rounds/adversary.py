"""The Adversary's part of a round: its turns, until it gives a review that can be used."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from harness.change.findings import Finding
from harness.checks.results import ChangedTest, CheckResult
from harness.checks.runner import Runner
from harness.config import AgentSettings
from harness.ledger.headings import section
from harness.ledger.names import review_path
from harness.plans.model import Phase
from harness.problems.start import is_ledger_file
from harness.system.git import diffs
from harness.system.git.sources import Source
from harness.system.git.trees import below
from harness.trial.context import Activity, Workplace
from harness.trial.journal.policy import POLICY, TrialOver
from harness.trial.journal.records import Leads, Reviewed
from harness.trial.rounds import briefing
from harness.trial.rounds.review import ReviewState, identity, mentions_veto, verdicts
from harness.trial.turn.agent_runner import AgentRunner
from harness.verify.agent_checks import read_agent_checks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import decide, with_checks, with_findings
from harness.verify.verifier import Verifier

_TRIES = 1 + POLICY["no-review"].retries


class WorkShown(NamedTuple):
    """What the Adversary is shown of the work."""

    diff: str = ""
    tests: Sequence[str] = ()  # what has become of each changed test of the start
    test_diff: str = ""  # by itself, as a long diff of all the work may leave these lines out
    findings: Sequence[Finding] = ()  # that it is to decide

    @classmethod
    def between(
        cls, start: Source, now: Source, tests: Sequence[ChangedTest], left_out: Sequence[str] = ()
    ) -> "WorkShown":
        paths = {path for path in diffs.changed(start, now) if not is_ledger_file(path)}
        paths = {path for path in paths if not below(path, left_out)}
        test_files = paths & {file for test in tests for file in test.files}
        return cls(
            diffs.diff(start, now, paths),
            [test.message for test in tests],
            diffs.diff(start, now, test_files, limit=20_000),
        )


class Adversary:
    def __init__(
        self,
        place: Workplace,
        lane: str,
        settings: AgentSettings,
        prompter: briefing.Prompter,
        next_key: Callable[[], str],
        *,
        with_leads: bool = False,
    ) -> None:
        self._place, self._next_key, self._with_leads = place, next_key, with_leads
        self._prompt = partial(prompter.prompt, agent=settings.agent)
        self._runner = AgentRunner(place, lane, "adversary", settings)

    def review(
        self,
        phase: Phase,
        number: int,
        commit: str,
        result: PhaseResult,
        state: ReviewState,
        shown: WorkShown,
    ) -> PhaseResult:
        """Put a review into the state. Returns the result with the reproducers that now stand."""
        place = self._place
        standing = [check for check in result.checks if check.origin == "reproducer" and not check.stateful]
        brief = briefing.AdversaryBrief(
            phase=phase.name,
            round=number,
            plan=briefing.plan_text(phase),
            extra_gates=briefing.extra_gates(phase),
            review_file=review_path(phase.name),
            gates=[f"{phase.name}/{gate.id}" for gate in phase.gates],
            unchecked=[
                gate.id for gate in _by_checks_alone(phase, result).gates if gate.verdict == "UNCHECKED"
            ],
            earlier=state.last.text.strip() if state.last else "",
            reproducers=[f"{state.ids[identity(c)]} for {briefing.finding(phase.name, c)}" for c in standing],
            leads=self._leads(phase, commit),
            problem="",
            failing=[briefing.finding(phase.name, c) for c in result.failures if c.origin == "plan"][:12],
            diff=shown.diff,
            changed_tests=shown.tests,
            test_diff=shown.test_diff,
            findings=list(map(briefing.decision, shown.findings)),
        )
        tries = 0
        while (review := self._try(brief, phase, commit, standing, state)).problem:
            brief.problem, brief.earlier = review.problem, review.text.strip() or brief.earlier
            if not place.journal.is_overruled(review):
                tries += 1
            if tries == _TRIES:
                detail = f"the Adversary gave no usable review of {phase.name}. {brief.problem}"
                raise TrialOver("no-review", detail)
        old = {key for key, name in state.ids.items() if name not in review.withdrawn}
        state.accept(review, place.repo.code(commit))
        kept = [check for check in result.checks if check.origin != "reproducer" or identity(check) in old]
        return with_checks(phase, result, [*kept, *review.results])

    def answer(self, question: str, name: str, phase: Phase | None, number: int, commit: str) -> bool:
        plan = briefing.plan_text(phase)
        brief = briefing.QuestionBrief(
            phase=name, plan=plan, review_file=review_path(name), question=question, problem=""
        )
        tries = 0
        while tries < _TRIES:
            turn = self._runner.turn(self._next_key(), name, number, self._prompt(brief), commit)
            pattern = r"^\W*(?:ANSWER\W+(yes|no)\b|(yes|no)\W*$)"
            if said := re.findall(pattern, turn.review or turn.message, re.IGNORECASE | re.MULTILINE):
                return "".join(said[-1]).lower() == "yes"
            brief.problem = "Your last try had no ANSWER line."
            if not self._place.journal.is_overruled(turn):
                tries += 1
        raise TrialOver("no-review", f"the Adversary did not answer {question!r}")

    def _try(
        self,
        brief: briefing.AdversaryBrief,
        phase: Phase,
        commit: str,
        standing: list[CheckResult],
        state: ReviewState,
    ) -> Reviewed:
        key = self._next_key()
        text = self._runner.turn(key, phase.name, brief.round, self._prompt(brief), commit).review or ""
        return self._place.journal.once(
            key, Reviewed, lambda: self._weigh(text, phase, brief.round, commit, standing, state)
        )

    def _weigh(
        self,
        text: str,
        phase: Phase,
        number: int,
        commit: str,
        standing: Sequence[CheckResult],
        state: ReviewState,
    ) -> Reviewed:
        def sent_back(problem: str) -> Reviewed:
            return Reviewed(phase.name, number, text, problem)

        said, withdrawn = verdicts(text, phase), state.withdrawn_in(text)
        veto = section(text, "VETO") is not None
        if not text.strip():
            return sent_back(f"{review_path(phase.name)} was missing, empty or not text.")
        if not veto and mentions_veto(text):
            return sent_back("A line starts with VETO. Make it a `## VETO` heading, or leave it out.")
        # An objection needs no verdict on the other gates. A pass needs one on each, but for those
        # that are only a command from the command line, in which there is nothing to judge.
        commands = {gate for check in phase.checks if not check.line for gate in check.gates}
        missing = [f"{phase.name}/{g.id}" for g in phase.gates if g.id not in said and g.id not in commands]
        if missing and not veto and "FAIL" not in said.values():
            return sent_back(f"It gave no verdict on {', '.join(missing)}.")
        listed = read_agent_checks("reproducer", review_path(phase.name), text, phase)
        if errors := [f"line {note.line}: {note.message}" for note in listed.notes if note.level == "error"]:
            return sent_back(f"Its reproducers cannot be run: {'; '.join(errors)}")
        new = [check for check in listed.checks if check.stateful or identity(check) not in state.ids]
        if new:
            self._place.notify(Activity("harness", phase.name, "running the reproducers"))
        source = self._place.repo.source(commit)
        ran = Verifier(Runner(self._place.environment)).run_agent_checks(
            source, phase.name, listed._replace(checks=new), self._place.stop
        )
        if broken := [check for check in ran if check.stateful and check.verdict == "FAIL"]:
            return sent_back(
                f"A line that prepares the shell failed:\n{briefing.finding(phase.name, broken[0])}"
            )
        again = {identity(check) for check in listed.checks}
        relisted = [c for c in standing if identity(c) in again and state.ids[identity(c)] not in withdrawn]
        for check in (*ran, *relisted):
            accuses = any(said.get(gate) == "FAIL" for gate in check.gates or said)
            mended = check in relisted and any(c.verdict == "FAIL" for c in (*ran, *relisted))
            if check.verdict != "FAIL" and not check.stateful and accuses and not mended:
                return sent_back(
                    "This reproducer does not fail, so it shows no fault. Make it state the right behaviour, "
                    f"or pass the gate.\n{briefing.finding(phase.name, check)}"
                )
        failing = tuple(check for check in ran if check.verdict == "FAIL")
        keep = {identity(check) for check in failing}
        reproducers = tuple(check for check in new if check.stateful or identity(check) in keep)
        code = self._place.repo.code(commit)
        return Reviewed(
            phase.name, number, text, "", said, veto, reproducers, failing, tuple(withdrawn), code
        )

    def _leads(self, phase: Phase, commit: str) -> tuple[str, ...]:
        place = self._place
        if not self._with_leads:
            return ()
        from harness.verify.challenge.leads import leads

        def find() -> Leads:
            place.notify(Activity("harness", phase.name, "looking for mutants that no check catches"))
            names = [known.name for known in place.phases]
            phases = [*place.phases[: names.index(phase.name)], phase]
            source = place.repo.source(commit)
            return Leads(phase.name, tuple(leads(source, phases, place.environment, place.stop)))

        return place.journal.once(self._next_key(), Leads, find).diffs


def _by_checks_alone(phase: Phase, result: PhaseResult) -> PhaseResult:
    checks = with_findings(phase, result, ()).checks
    return decide(phase, [check for check in checks if check.origin == "plan"])
