"""Asking `check` about a turn's change, about guarded tests, and about the findings that are still open."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import msgspec

from harness.app.hook import focus
from harness.app.hook.gates import Gates
from harness.app.hook.settings import project_with
from harness.app.hook.state import Checkout, Guard, Judgement, Mark, Open, Plans, State
from harness.app.hook.trees import Trees
from harness.change.change import Change
from harness.change.findings import Finding, verdict_of
from harness.change.outcome import CheckedChange
from harness.change.questions import Answers, examine
from harness.change.rules import Terms
from harness.checks.runner import Runner
from harness.checks.test_files import holds_tests, is_prose
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.project.state import sandbox_for
from harness.project.terms import Side, side_of_the_files, terms_between
from harness.report.sentences import about_the_tests
from harness.syntax import reading
from harness.system.digests import digest_of
from harness.system.text import count


class Judge:
    """Of the files as they are `now`. All settings but their own checks and lines are those of `base`."""

    def __init__(
        self, checkout: Checkout, trees: Trees, state: State, plans: Plans, base: Mark, now: Mark
    ) -> None:
        self._checkout, self._trees, self._state, self._plans = checkout, trees, state, plans
        self._base, self._now = base, now
        self._project = project_with(checkout, base.settings)
        self._phases, self._work = focus.phases_of(plans), trees.source(now)
        self._is_quick = state.full_seconds > self._project.settings.quick_after
        self._side = self._side_of_the_work()
        sandbox = sandbox_for(self._project, trees.repository)
        self._environment = Environment(self._side.settings, sandbox, self._project.workspace)
        terms = self._terms(base)
        self._runner = Runner(self._environment, always_hooks=terms.rules.tests != "off")
        self.gates = Gates(plans, self._runner, terms)

    def prepare(self) -> float:
        """Make the runs that the first turn will need of its base. Gives the seconds that the checks take."""
        self.gates.settle_the_focus()
        self.gates.run_unchanged()
        return self._seconds(self._examine(replace(self.gates.terms, quick=False)))

    def no_change(self) -> None:
        """Find out how the gates stand."""
        self.gates.settle_the_focus()
        self.gates.run_unchanged()
        self._plans.seen = self._now.key

    def change(self, guards: Sequence[Guard]) -> Judgement:
        change, gates = self._change, self.gates
        gates.settle_the_focus()
        if gates.bear_on(change) or not self._is_quick:
            gates.run(change)
        if not gates.ran:
            return Judgement([self._opened(finding, self._base) for finding in self._unprepared()])
        self._plans.seen = self._now.key
        only_tests = change.paths != change.outside_tests and all(map(is_prose, change.outside_tests))
        failures = gates.failures(change, only_tests=only_tests)
        answers = self._examine(gates.terms)
        judgement = Judgement(failures=failures, summary=self._summary(answers))
        known = {each.finding.id for each in self._state.open}
        for finding in answers.findings:
            if finding.level == "note" or finding.kind == "no-checks":
                judgement.notes.append(finding)
            elif finding.is_open and finding.id not in known:
                judgement.found.append(self._opened(finding, self._base))
        failing = [each.finding for each in judgement.found if each.finding.level == "fail"]
        judgement.only_tests = only_tests and bool(failing) and all(map(self._is_a_new_test, failing))
        self._guard(judgement, guards, answers)
        if answers.left_out is None and (gates.runs or not gates.phases):
            judgement.full_seconds = self._seconds(answers)
        return judgement

    def still_open(self, earlier: Sequence[Open]) -> list[Open]:
        """Each is held against its own base, so that nothing else which has happened since can count."""
        kept = [each for each in earlier if not self._may_be_mended(each)]
        due = [each for each in earlier if each not in kept]
        for base in dict.fromkeys(each.base for each in due):
            found = {_subject(finding): finding for finding in self._again(base) if finding.is_open}
            has_run = all(finding.test or finding.can_be_accepted for finding in found.values())
            for each in (each for each in due if each.base == base):
                if _subject(each.finding) in found:
                    kept.append(self._opened(found[_subject(each.finding)], base))
                elif not has_run:  # a whole check fails, or the preparation
                    kept.append(each)
                elif each.branch != self._branch:
                    kept.append(msgspec.structs.replace(each, is_elsewhere=True))
        return [msgspec.structs.replace(each, seen=self._now.key) for each in kept]

    @cached_property
    def _change(self) -> Change:
        return self.gates.terms.change_to(self._work)

    @property
    def _branch(self) -> str:
        return self._now.head.branch if self._now.head else ""

    def _side_of_the_work(self) -> Side:
        """Where its settings or its manifest cannot be read, the base's say how it is to be run."""
        with suppress(HarnessError):
            written = replace(
                self._project, document=project_with(self._checkout, self._now.settings).document
            )
            return side_of_the_files(written, self._work, detect=True, phases=self._phases)
        return self._side_of(self._base)

    def _side_of(self, base: Mark) -> Side:
        project, source = project_with(self._checkout, base.settings), self._trees.source(base)
        with suppress(HarnessError):
            return side_of_the_files(project, source, detect=True, phases=self._phases)
        return side_of_the_files(project, source, detect=False, phases=self._phases)

    def _terms(self, base: Mark) -> Terms:
        terms = terms_between(
            self._project,
            self._trees.source(base),
            self._side,
            self._environment,
            detect=True,
            accepted=self._state.accepted,
            old=self._side_of(base),
        )
        return replace(terms, quick=self._is_quick, reuse=True)

    def _examine(self, terms: Terms) -> Answers:
        of_gates = {check.command for phase in self.gates.phases for check in phase.checks}
        checks = [check for check in terms.checks if check.command not in of_gates]
        answers = examine(self._work, replace(terms, checks=checks), self._runner, gates=self.gates.runs)
        answers.findings = list({finding.id: finding for finding in answers.findings}.values())
        if of_gates and not checks:  # the gates may have been left out of a quick run
            answers.findings = [finding for finding in answers.findings if finding.kind != "no-checks"]
        return answers

    def _again(self, base: Mark) -> list[Finding]:
        """The findings against another base."""
        if not self._trees.has(base):
            base = self._trees.last_commit(msgspec.structs.replace(self._now, settings=base.settings))
        if self.gates.phases and not self.gates.runs:
            self.gates.run(self._change)
        return self._examine(replace(self._terms(base), proof=False)).findings

    def _unprepared(self) -> list[Finding]:
        """As plain checks, the gates say whether the change broke the preparation. If not, this raises."""
        terms = replace(self.gates.terms, checks=self.gates.phases[0].checks, quick=False)
        found = [finding for finding in examine(self._work, terms, self._runner).findings if finding.is_open]
        if not found:
            raise HarnessError("the checks could not be prepared at the first try")
        return found

    def _guard(self, judgement: Judgement, guards: Sequence[Guard], answers: Answers) -> None:
        """To the base, a test that came and went within the turn never was. So it has a base of its own."""
        judged = {test.test for finding in answers.findings for test in finding.changed_tests}
        for guard in guards:
            found = [f for f in self._again(guard.base) if _evades(f, guard, judged)]
            if found:
                judgement.guards.append(guard)
                judgement.found += [self._opened(_at_most_review(finding), guard.base) for finding in found]
        failing = {f.test: bool(f.line) for f in answers.findings if f.test and f.kind == "new-failure"}
        for failure in judgement.failures:
            failing |= failure.tests
        if failing:
            base = msgspec.structs.replace(self._now, settings=self._base.settings)
            judgement.guards.append(Guard(base, failing))

    def _is_a_new_test(self, finding: Finding) -> bool:
        """A file that gains a test of what is not written yet may no longer load."""
        if finding.kind == "new-failure":
            return True
        change, path = self._change, finding.path
        if finding.kind != "regression" or not (path and reading.has_parser(path)):
            return False
        old, new = (reading.test_definitions(path, side(path)) for side in (change.old, change.new))
        edited = {line for hunk in change.hunks(path) for line in hunk.old}
        is_intact = all(edited.isdisjoint(test.lines) for test in old)
        return is_intact and len(new) > len(old)

    def _opened(self, finding: Finding, base: Mark) -> Open:
        return Open(finding, base, self._branch, self._now.key, self._bearing(finding))

    def _may_be_mended(self, each: Open) -> bool:
        if each.is_elsewhere:
            return each.branch == self._branch
        return each.bearing != self._bearing(each.finding)

    def _bearing(self, finding: Finding) -> str:
        tree = self._work.tree
        if not (finding.kind == "stub" or (finding.changed_tests and holds_tests(finding.path or ""))):
            return self._all_but_prose
        paths = {finding.path or "", *(path for test in finding.changed_tests for path in test.files)}
        if finding.kind != "stub":  # another file may take the test's place
            paths.update(path for path in tree if holds_tests(path) and finding.path not in tree)
        return digest_of([(path, tree.get(path)) for path in sorted(paths)], self._now.settings)

    @cached_property
    def _all_but_prose(self) -> str:
        return digest_of(
            [item for item in self._work.tree.items() if not is_prose(item[0])], self._now.settings
        )

    def _seconds(self, answers: Answers) -> float:
        of_gates = [seen.result for run in self.gates.runs for seen in run.seen]
        return sum(result.seconds for result in (*answers.checks, *of_gates))

    def _summary(self, answers: Answers) -> str:
        """What the user hears if nothing is open. A change that no test could show needs no word."""
        is_shown = answers.proof == "proven" or self.gates.has_met_a_goal
        if any(finding.kind == "no-checks" for finding in answers.findings):
            return ""
        holds = "nothing broke"
        if self.gates.results:
            holds = self.gates.sentence(is_shown=is_shown)
        elif is_shown:
            return about_the_tests(_checked(answers)).removesuffix(".")
        if answers.proof is None or is_shown:
            return holds if self.gates.results else ""
        left_out = f" ({count(answers.left_out, 'test file')} did not run)" if answers.left_out else ""
        return f"{holds}{left_out}, but no test shows that this change works"


def _checked(answers: Answers) -> CheckedChange:
    return CheckedChange(
        verdict_of(answers.findings),
        answers.proof,
        partial=bool(answers.left_out),
        checks=tuple(answers.checks),
        proving_tests=answers.proving_tests,
        left_out=answers.left_out or 0,
    )


def _subject(finding: Finding) -> tuple[object, ...]:
    """What stays the same in a finding while its words and lines change."""
    if not finding.can_be_accepted:
        return (finding.test or finding.check,)
    if finding.test:
        return finding.test, True
    return finding.kind, finding.path, finding.message


def _evades(finding: Finding, guard: Guard, judged: Collection[str]) -> bool:
    """A file that did not load can only be mended by an edit."""
    tests = (test for test in finding.changed_tests if test.test in guard.tests and test.test not in judged)
    return finding.is_open and any(test.change != "edited" or guard.tests[test.test] for test in tests)


def _at_most_review(finding: Finding) -> Finding:
    """The agent's own new test may well have been wrong."""
    if all(test.change == "edited" for test in finding.changed_tests):
        return msgspec.structs.replace(finding, level="review")
    return finding
