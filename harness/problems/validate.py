"""Whether a problem can tell a solution from no work at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.checks.results import CheckResult
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.environment.errors import PreparationError
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.freeze import freeze
from harness.problems.grade import grade
from harness.problems.model import Problem, ProblemFiles
from harness.problems.stored_history import Storage
from harness.system.files import scratch
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.text import one_line
from harness.system.threads import Stop
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier

_START_TRIES = 2  # a flaky test shows on the reference too


class Fault(NamedTuple):
    reason: str
    failures: Sequence[CheckResult] = ()  # of the reference


def fault_of(folder: ProblemFolder, environment: Environment, stop: Stop, tries: int = 1) -> Fault | None:
    """Why the problem is not valid, if it is not. Results that differ among `tries` are flaky."""
    try:
        with scratch() as place:
            files = ProblemFiles(place)
            problem, _ = freeze(folder, files, Storage(borrowed=True))
            with files.open_reference(problem) as reference:
                if not reference:
                    return Fault("it has no reference; name its folder with `reference:` in harness.yaml")
                return _Frozen(problem, files, environment, stop).fault(reference, tries)
    except PreparationError as error:
        return Fault(_with_evidence(error.reason, _last_words(error.output)))
    except HarnessError as error:
        return Fault(one_line(str(error), 600))


@dataclass(frozen=True)
class _Frozen:
    problem: Problem
    files: ProblemFiles
    environment: Environment
    stop: Stop

    @property
    def start(self) -> Source:
        return Source(Git(self.files.start), self.problem.commit)

    def fault(self, reference: Source, tries: int) -> Fault | None:
        for number in range(tries):
            flaky = f"it is flaky: on try {number + 1}, " if number else ""
            if failures := self._failures(reference):
                self._require_prepared(reference, failures)
                return Fault(f"{flaky}the reference fails {_describe(failures[0])}", failures)
            if number >= _START_TRIES:
                continue
            if not (failures := self._failures(self.start)):
                return Fault(f"{flaky}the untouched start passes every check")
            if self.problem.settings.start == "head":
                self._require_prepared(self.start, failures)
        return None

    def _require_prepared(self, source: Source, failures: Sequence[CheckResult]) -> None:
        """If checks did not get to run, this raises with the cause, unless that is the hidden files."""
        if not all(check.ran for check in failures):
            self.environment.prepare(source, self.stop)

    def _failures(self, source: Source) -> list[CheckResult]:
        """Of the hidden checks or, if those pass, of the visible ones."""
        found = (
            [check for result in results for check in result.failures] for results in self._results(source)
        )
        return next(filter(None, found), [])

    def _results(self, source: Source) -> Iterator[Sequence[PhaseResult]]:
        """As a trial that ended at this commit would be scored."""
        problem = self.problem
        yield grade(problem, self.files, source, self.environment, self.stop)
        if tasks := [Task(phase) for phase in problem.phases if phase.checks]:
            verifier = Verifier(Runner(self.environment), problem.terms(self.start))
            yield verifier.verify(source, tasks, self.stop)


def _describe(check: CheckResult) -> str:
    evidence = ", ".join(check.failed_tests[:3]) or _last_words(f"{check.stdout}\n{check.stderr}")
    return _with_evidence(f"{check.path}:{check.line}: {check.reason}", evidence)


def _last_words(output: str) -> str:
    return " ".join([line for line in output.splitlines() if line.strip()][-3:])


def _with_evidence(reason: str, evidence: str) -> str:
    return one_line(reason, 300) + (f" ({one_line(evidence, 300)})" if evidence else "")
