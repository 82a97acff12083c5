"""Running the gates in focus, and telling the failures that are the agent's from those that are not."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.app.hook import focus
from harness.app.hook.state import Failure, Plans
from harness.change.change import Change
from harness.change.questions import GatesRun
from harness.change.rules import Terms
from harness.checks.checkout import Observed
from harness.checks.results import CheckResult
from harness.checks.runner import GO_ON, Runner, sounds_like_an_outage
from harness.checks.test_files import is_prose
from harness.errors import HarnessError
from harness.plans.model import Phase
from harness.system.text import count, listing, one_line
from harness.system.threads import Stop, side_by_side
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier


@dataclass
class Gates:
    """Those of a session, on one change."""

    plans: Plans
    runner: Runner
    terms: Terms
    runs: list[GatesRun] = field(default_factory=list)
    results: list[PhaseResult] = field(default_factory=list)
    news: list[str] = field(default_factory=list)  # for the user
    has_met_a_goal: bool = False

    @property
    def phases(self) -> list[Phase]:
        return [phase for phase in focus.phases_of(self.plans) if phase.name in (self.plans.checked or ())]

    @property
    def ran(self) -> bool:
        return all(seen.result.ran for run in self.runs for seen in run.seen)

    def settle_the_focus(self) -> None:
        if self.plans.checked is not None:
            return
        results = self._at_start(focus.phases_of(self.plans))
        left_out = focus.settle(self.plans, [result.name for result in results if result.verdict != "FAIL"])
        self._note_what_fails([result for result in results if result.name not in left_out])
        if left_out:
            self.news.append(
                f"the plan {listing(left_out, 3)} is left out, as {self.plans.goals[0]} comes first; "
                f"`harness hook focus {left_out[0]}` changes that"
            )

    def run_unchanged(self) -> None:
        """Where the work is the base, whose run is kept."""
        assert self.terms.base
        self._take(self._at_start(self.phases))
        self.runs = [GatesRun(phase.checks, self._before(phase)) for phase in self.phases]

    def run(self, change: Change) -> None:
        phases = self.phases
        runs = Verifier(self.runner, keeps_runs=True).run(change.work, [Task(phase) for phase in phases])
        self.runs = [GatesRun(phase.checks, run.seen) for phase, run in zip(phases, runs, strict=True)]
        if self.ran:
            self._take([run.result for run in runs])

    def bear_on(self, change: Change) -> bool:
        """False if only prose has changed that no gate names."""
        commands = [check.command for phase in self.phases for check in phase.checks]
        return any(_is_work_for(path, commands) for path in change.paths)

    def failures(self, change: Change, *, only_tests: bool) -> list[Failure]:
        """Raises where the base meets the same outage or time limit."""
        found = []
        for phase, run, result in zip(self.phases, self.runs, self.results, strict=False):
            for index, seen in enumerate(run.seen):
                if seen.result.verdict != "FAIL":
                    continue
                self._require_a_fair_run(phase, index, seen)
                before = self._before(phase)[index]
                is_owed = phase.name in self.plans.goals and not only_tests
                is_owed &= any(_is_work_for(path, [seen.result.command]) for path in change.paths)
                if is_owed or _is_broken(before, seen, only_tests=only_tests):
                    tests = {name: not seen.report.tests[name].group for name in seen.report.failed}
                    found.append(Failure(phase.name, result.checks[index], _fails(before), tests))
        return found

    def sentence(self, *, is_shown: bool) -> str:
        """Gates that held before the change do not show that it works, so they only hold."""
        verdicts = {
            f"{result.name}/{gate.id}": gate.verdict for result in self.results for gate in result.gates
        }
        unchecked = [name for name, verdict in verdicts.items() if verdict == "UNCHECKED"]
        verb = "holds" if len(verdicts) == 1 else "hold"
        if is_shown:
            verb = "passed"
        names = listing([result.name for result in self.results], 5)
        sentence = f"{len(verdicts) - len(unchecked)} of {count(len(verdicts), 'gate')} {verb} ({names})"
        if unchecked:
            sentence += f", with {listing(unchecked, 5)} UNCHECKED"
        return sentence

    @property
    def _base_runner(self) -> Runner:
        return replace(self.runner, environment=self.terms.base_environment or self.runner.environment)

    def _at_start(self, phases: Sequence[Phase]) -> list[PhaseResult]:
        results = Verifier(self._base_runner, self.terms).at_start(phases)
        for check in (check for result in results for check in result.checks):
            if not check.ran:
                raise HarnessError(check.reason)
        return results

    def _before(self, phase: Phase, *, fresh: bool = False) -> list[Observed]:
        def run(_: None, stop: Stop) -> list[Observed]:
            assert self.terms.base
            if fresh:
                return self._base_runner.run(self.terms.base, phase.checks, stop, GO_ON).seen
            return self._base_runner.kept(self.terms.base, phase.checks, stop)

        return side_by_side(run, [None], 1)[0]  # in a thread, where a signal cannot cut it short

    def _take(self, results: list[PhaseResult]) -> None:
        self.results = results
        self._note_what_fails(results)
        goals = [result.name for result in results if result.name in self.plans.goals]
        self.plans.goals = [r.name for r in results if r.name in goals and r.verdict == "FAIL"]
        self.has_met_a_goal = self.plans.goals != goals

    def _note_what_fails(self, results: Sequence[PhaseResult]) -> None:
        self.plans.failing, self.plans.failing_tests = [], []
        for result in results:
            if result.verdict == "FAIL":
                gates = [f"{result.name}/{gate.id}" for gate in result.gates if gate.verdict == "FAIL"]
                self.plans.failing += gates or [result.name]
                self.plans.failing_tests += [test for check in result.failures for test in check.failed_tests]

    def _require_a_fair_run(self, phase: Phase, index: int, seen: Observed) -> None:
        trouble = _trouble(seen.result)
        if not trouble:
            return
        before = self._before(phase)[index].result
        is_its_own_server = _fails_locally(before) and phase.name in self.plans.goals
        if _trouble(before) != trouble:  # that run may be from before the trouble began
            before = self._before(phase, fresh=True)[index].result
        if _trouble(before) == trouble and not is_its_own_server:
            raise HarnessError(f"`{one_line(before.command, 80)}` {trouble}")


def _is_work_for(path: str, commands: Sequence[str]) -> bool:
    return not is_prose(path) or any(path.rpartition("/")[2] in command for command in commands)


def _fails(seen: Observed) -> bool:
    return seen.result.verdict == "FAIL"


def _is_broken(before: Observed, now: Observed, *, only_tests: bool) -> bool:
    """Whether the change has made a failing check worse than it was."""
    failed = set(now.report.failed)
    if only_tests and failed:
        return any(test.status == "passed" and name in failed for name, test in before.report.tests.items())
    return not _fails(before) or bool(before.report.tests and failed.difference(before.report.failed))


def _trouble(result: CheckResult) -> str:
    if result.verdict != "FAIL":
        return ""
    if result.status is None and result.reason.startswith("timed out"):
        return "runs out of time with or without this change; raise `timeout` in harness.yaml"
    if sounds_like_an_outage(result.stdout + result.stderr):
        return "cannot connect with or without this change; if it needs the network, set `network: true`"
    return ""


def _fails_locally(result: CheckResult) -> bool:
    output = result.command + result.stdout + result.stderr
    return sounds_like_an_outage(output) and ("localhost" in output or "127.0.0.1" in output)
