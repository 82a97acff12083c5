"""All that is asked about a change, in the order in which it is asked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import msgspec

from harness.change import failures, not_run, proof, unfinished, usage, weakened
from harness.change.comparison import Comparison, Runners
from harness.change.findings import Finding, Proof, verdict_of
from harness.change.pairing import Places
from harness.change.rules import Terms
from harness.checks.calls import calls_of
from harness.checks.checkout import Observed, Told
from harness.checks.kept import recall, remember
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.results import CheckResult
from harness.checks.runner import Runner
from harness.checks.test_files import is_prose
from harness.environment.errors import PreparationError
from harness.syntax.reading import has_parser
from harness.system.digests import digest_of
from harness.system.git.sources import Source
from harness.system.secrets import Secrets
from harness.system.text import count, one_line
from harness.system.threads import Stop, cores, side_by_side

_RUNS_AT_ONCE = 3  # a suite may use all cores by itself


class GatesRun(NamedTuple):
    """A phase's checks, and what they gave on the work."""

    checks: Sequence[Check]
    seen: Sequence[Observed]


@dataclass
class Answers:
    findings: list[Finding] = field(default_factory=list)  # the worst first
    checks: list[CheckResult] = field(default_factory=list)  # what those of the terms gave on the work
    proof: Proof | None = None
    proving_tests: int = 0
    left_out: int | None = None  # test files, if a quick run chose among them
    unmeasured: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def examine(
    work: Source,
    terms: Terms,
    runner: Runner,
    stop: Stop | None = None,
    gates: Sequence[GatesRun] = (),
    told: Told = lambda result: None,
) -> Answers:
    def ask(_: None, halt: Stop) -> Answers:
        return _Examination(work, terms, runner, halt, gates, told).answers()

    return side_by_side(ask, [None], 1, stop)[0]  # in a thread, where a signal cannot cut it short


class _Examination:
    def __init__(
        self, work: Source, terms: Terms, runner: Runner, stop: Stop, gates: Sequence[GatesRun], told: Told
    ) -> None:
        self._terms, self._stop, self._secrets = terms, stop, runner.environment.secrets()
        self._change = change = terms.change_to(work)
        self._places = Places(change)
        self._answers, self._found = Answers(), list(terms.loosened)
        self._has_gates = bool(gates)
        base_runner = (
            replace(runner, environment=terms.base_environment) if terms.base_environment else runner
        )
        runners = Runners(runner, base_runner)
        self._gates = [
            Comparison(change, runners, run.checks, stop, gates=run.seen) for run in gates if run.checks
        ]
        self._record_key = digest_of("usage", terms.checkout, [check.command for check in terms.checks])
        self._record: usage.Record = {}
        if terms.quick:
            self._record = recall(self._record_key, usage.Record) or {}
        self._own = self._comparison_of_checks(runners, told)
        self._all = [*self._gates, *self._own]

    def answers(self) -> Answers:
        # A plan can be verified without a base. What is in its files is then nobody's change.
        has_a_change = self._change.base is not None or not self._has_gates
        parts = proof.Parts(self._change, self._change.paths if has_a_change and self._terms.proof else [])
        if not self._run_the_checks(parts):
            return self._ruled()
        self._ask_what_fails()
        if not (has_a_change and self._change.paths):
            return self._ruled()
        self._found += unfinished.stubs(self._change)
        self._found += unfinished.leftovers(self._change)
        self._ask_what_was_weakened()
        if not any(seen.result.verdict == "FAIL" for each in self._gates for seen in each.gates or ()):
            self._ask_what_tests_show(parts)
        return self._ruled()

    def _comparison_of_checks(self, runners: Runners, told: Told) -> list[Comparison]:
        """One, unless there is nothing to run. A command that a gate names has run already."""
        named = {check.command for comparison in self._gates for check in comparison.checks}
        checks = [check for check in self._terms.checks if check.command not in named]
        only = usage.selection(self._record, self._change) if self._terms.quick else self._terms.only
        left_out: set[str] = set()
        if only is not None:
            left_out = {path for path, use in self._record.items() if use.has_tests}.difference(only)
            self._answers.left_out = len(left_out)
        if only == ():
            files = ProjectFiles(self._change.work)
            checks = [check for check in checks if not calls_of(check.command, files).tests]
        if not checks:
            return []
        comparison = partial(Comparison, only=only, left_out=left_out, told=told, reuse=self._terms.reuse)
        return [comparison(self._change, runners, checks, self._stop)]

    def _run_the_checks(self, parts: proof.Parts) -> bool:
        """False if the work cannot be prepared."""
        for comparison in self._own:
            try:
                seen = _work_and_what_follows(comparison, parts)
            except PreparationError as error:
                self._found.append(failures.unprepared(comparison, error))
                return False
            self._answers.checks += map(_as_written, seen)
            self._note_what_tests_used(comparison)
        if not (self._terms.checks or self._has_gates):
            message = "no check was found; name the commands that judge it under `checks:` in harness.yaml"
            self._found.append(Finding("no-checks", message))
        return True

    def _note_what_tests_used(self, comparison: Comparison) -> None:
        if self._terms.checkout and comparison.test_checks:
            reports = [comparison.work[index].report for index in comparison.test_checks]
            remember(
                self._record_key,
                usage.updated(self._record, reports, self._change.work.tree, comparison.only),
            )

    def _ask_what_fails(self) -> None:
        for comparison in self._own:
            for finding in (*failures.failures(comparison, self._places), *failures.idle_checks(comparison)):
                if finding.check in self._terms.replaced:
                    self._found += _of_a_replaced_check(finding)
                else:
                    self._found.append(finding)
            self._answers.unmeasured += _unseen_tests(comparison)

    def _ask_what_was_weakened(self) -> None:
        if self._terms.rules.tests == "off":
            return

        def ask(comparison: Comparison, _: Stop) -> list[Finding]:
            found = weakened.weakened_tests(comparison, self._places)
            settled = {finding.check for finding in found if finding.kind != "flaky"}
            return [*found, *weakened.weakened_checks(comparison, settled)]

        prepared = [comparison for comparison in self._all if comparison.is_prepared]
        for found in side_by_side(ask, prepared, min(cores(), _RUNS_AT_ONCE), self._stop):
            self._found += found
        self._found += not_run.skipped_tests(self._change, prepared)
        self._found += not_run.uncollected_files(self._change, prepared)

    def _ask_what_tests_show(self, parts: proof.Parts) -> None:
        shown = proof.shown(self._all, parts, self._places)
        self._answers.proof, self._answers.proving_tests = shown.proof, shown.tests
        if verdict_of(self._ruled().findings) == "fails":  # notes on failing code would soon be out of date
            return
        self._found += proof.unproven(self._change, parts, shown.proof)
        unmeasured = self._answers.unmeasured
        if shown.doubt:
            unmeasured.append(f"proof, as {shown.doubt}")
        if unparsed := [path for path in parts.code if not has_parser(path)]:
            unmeasured.append(f"stubs and executed lines in {_kinds_of(unparsed)} files")
        if self._terms.rules.level("code-not-run") != "off":
            found, untraced = proof.code_not_run(self._all, parts)
            self._found += found
            if untraced:
                unmeasured.append(f"executed lines in {_kinds_of(untraced)} files")
        if self._terms.deep:
            self._ask_what_goes_unnoticed()

    def _ask_what_goes_unnoticed(self) -> None:
        from harness.change.unnoticed import unnoticed

        for comparison in self._own:
            environment = comparison.work_side.runner.environment
            passing = [index for index in comparison.test_checks if comparison.work[index].has_passed]
            if passing:
                checks = [comparison.checks[index] for index in passing]
                self._found += unnoticed(self._change, environment, checks, self._stop)
            else:
                self._answers.unmeasured.append("what goes unnoticed, which needs a suite that passes")

    def _ruled(self) -> Answers:
        found = (_without_secrets(finding, self._secrets) for finding in self._found)
        self._answers.findings = self._terms.rules.applied(found, self._terms.accepted)
        warnings = (warning for comparison in self._all for warning in comparison.warnings)
        self._answers.warnings = list(dict.fromkeys(warnings))
        return self._answers


def _work_and_what_follows(comparison: Comparison, parts: proof.Parts) -> Sequence[Observed]:
    """Beside the work's run, make those that the questions are sure to need."""
    runs: list[Callable[[], object]] = [lambda: comparison.work]
    if comparison.change.base and not all(map(is_prose, comparison.change.paths)):
        runs.append(lambda: comparison.base)
        for question in (proof.on_old_code, proof.measured):
            runs.append(partial(question, comparison, parts))
        runs.insert(2, partial(weakened.old_forms, comparison))

    def make(run: Callable[[], object], _: Stop) -> None:
        with suppress(PreparationError):  # the work's own is raised below
            run()

    side_by_side(make, runs, min(cores(), _RUNS_AT_ONCE), comparison.stop)
    return comparison.work


def _without_secrets(finding: Finding, secrets: Secrets) -> Finding:
    """A test may be named after a value that it was given."""
    if not finding.test:
        return finding
    redact = secrets.redact
    tests = [
        msgspec.structs.replace(each, test=redact(each.test), message=redact(each.message))
        for each in finding.changed_tests
    ]
    return msgspec.structs.replace(
        finding,
        test=redact(finding.test),
        message=redact(finding.message),
        evidence=tuple(map(redact, finding.evidence)),
        changed_tests=tuple(tests),
    )


def _as_written(seen: Observed) -> CheckResult:
    """The runner was told to go on, so its exit status was not the one that the check would have had."""
    result = seen.result
    if not (seen.report.failed and result.status == 0):
        return result
    return msgspec.structs.replace(
        result, status=None, reason=f"{count(len(seen.report.failed), 'test')} failed"
    )


def _of_a_replaced_check(finding: Finding) -> Iterator[Finding]:
    """Its tests still count. But the command itself may well be out of date, which is for a person to say."""
    if finding.kind == "regression" and finding.test is None:
        message = f"`{one_line(finding.check or '')}` is no longer a check, and would fail"
        yield Finding("changed-check", message, check=finding.check, output=finding.output)
    elif finding.kind in ("regression", "new-failure") and finding.test is not None:
        yield finding


def _unseen_tests(comparison: Comparison) -> Iterator[str]:
    for index in comparison.test_checks:
        report = comparison.work[index].report
        if report.unseen or (report.counts and not report.runners):
            yield f"the tests of `{one_line(comparison.checks[index].command)}` one by one"


def _kinds_of(paths: Sequence[str]) -> str:
    return ", ".join(sorted({PurePath(path).suffix or PurePath(path).name for path in paths})[:6])
