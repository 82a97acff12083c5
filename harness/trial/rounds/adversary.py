"""The Adversary's part of a round: its turns, until it gives a review that can be used."""

import re
from collections.abc import Callable, Sequence

from harness.checks.results import CheckResult
from harness.config import AgentSettings
from harness.ledger.headings import section
from harness.ledger.names import review_path
from harness.plans.model import Phase
from harness.trial.context import Activity, Context
from harness.trial.journal.policy import POLICY, TrialOver
from harness.trial.journal.records import Leads, Reviewed
from harness.trial.rounds import briefing
from harness.trial.rounds.changes import Changes
from harness.trial.rounds.review import ReviewState, identity, mentions_veto, verdicts
from harness.trial.turn.agent_runner import AgentRunner
from harness.verify.agent_checks import read_agent_checks
from harness.verify.results import PhaseResult
from harness.verify.verdicts import decide

_TRIES = 1 + POLICY["no-review"].retries


class Adversary:
    def __init__(
        self, context: Context, lane: str, settings: AgentSettings, next_key: Callable[[], str]
    ) -> None:
        self._context, self._next_key = context, next_key
        self._runner = AgentRunner(context, lane, "adversary", settings)

    def review(
        self,
        phase: Phase,
        number: int,
        commit: str,
        result: PhaseResult,
        state: ReviewState,
        changes: Changes,
    ) -> PhaseResult:
        """Put a review into the state. Returns the result with the reproducers that now stand."""
        context = self._context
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
            diff=changes.diff,
            changed_tests=changes.tests,
            test_diff=changes.test_diff,
        )
        tries = 0
        while (review := self._try(brief, phase, commit, standing, state)).problem:
            brief.problem, brief.earlier = review.problem, review.text.strip() or brief.earlier
            tries += not context.journal.is_overruled(review)
            if tries == _TRIES:
                detail = f"the Adversary gave no usable review of {phase.name}. {brief.problem}"
                raise TrialOver("no-review", detail)
        old = {key for key, name in state.ids.items() if name not in review.withdrawn}
        state.accept(review, context.repo.code(commit))
        kept = [check for check in result.checks if check.origin != "reproducer" or identity(check) in old]
        return decide(phase, [*kept, *review.results], result.warnings, result.seconds)

    def answer(self, question: str, name: str, phase: Phase | None, number: int, commit: str) -> bool:
        plan = briefing.plan_text(phase)
        brief = briefing.QuestionBrief(
            phase=name, plan=plan, review_file=review_path(name), question=question, problem=""
        )
        tries = 0
        while tries < _TRIES:
            turn = self._runner.turn(self._next_key(), name, number, self._context.prompt(brief), commit)
            pattern = r"^\W*(?:ANSWER\W+(yes|no)\b|(yes|no)\W*$)"
            if said := re.findall(pattern, turn.review or turn.message, re.IGNORECASE | re.MULTILINE):
                return "".join(said[-1]).lower() == "yes"
            brief.problem = "Your last try had no ANSWER line."
            tries += not self._context.journal.is_overruled(turn)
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
        text = (
            self._runner.turn(key, phase.name, brief.round, self._context.prompt(brief), commit).review or ""
        )
        return self._context.journal.once(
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
            self._context.notify(Activity("harness", phase.name, "running the reproducers"))
        source = self._context.repo.source(commit)
        ran = self._context.verifier.run_agent_checks(
            source, phase.name, listed._replace(checks=new), self._context.stop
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
        return Reviewed(phase.name, number, text, "", said, veto, reproducers, failing, tuple(withdrawn))

    def _leads(self, phase: Phase, commit: str) -> tuple[str, ...]:
        context = self._context
        if not context.approach.leads:
            return ()
        from harness.verify.challenge.leads import leads

        def find() -> Leads:
            context.notify(Activity("harness", phase.name, "looking for mutants that no check catches"))
            names = [known.name for known in context.problem.phases]
            phases = [*context.problem.phases[: names.index(phase.name)], phase]
            source = context.repo.source(commit)
            return Leads(phase.name, tuple(leads(source, phases, context.environment, context.stop)))

        return context.journal.once(self._next_key(), Leads, find).diffs


def _by_checks_alone(phase: Phase, result: PhaseResult) -> PhaseResult:
    return decide(phase, [check for check in result.checks if check.origin == "plan"])
