"""What has become of the base's tests, and of whatever else judged the base."""

from collections.abc import Iterator, Mapping, Sequence

from harness.change import usage
from harness.change.change import Change
from harness.change.comparison import WHOLE, Comparison, Selection, results_of
from harness.change.fates import Fate, Fates, OldForms
from harness.change.findings import Finding
from harness.change.pairing import Places
from harness.change.put_back import blanks, old_judges, old_tests
from harness.change.wording import Words, evidence_of, first_changed_line, listed
from harness.checks.calls import Calls
from harness.checks.runners.base import Asked, TestResult
from harness.checks.runners.known import RUNNERS
from harness.checks.runners.report import NO_REPORT, TestReport
from harness.checks.test_files import holds_tests, is_test_file
from harness.system.git.edits import Edits
from harness.system.text import one_line


def old_forms(comparison: Comparison) -> OldForms:
    return comparison.once("old forms", lambda: _run_old_forms(comparison))


def weakened_tests(comparison: Comparison, places: Places) -> list[Finding]:
    if not _guarded(comparison) or not comparison.change.paths:
        return []
    olds = old_forms(comparison)
    fates = {index: Fates(comparison, places, olds, index) for index in _guarded(comparison)}
    flaky = _flaky(comparison, olds, fates)
    findings = []
    for index, each in fates.items():
        words = Words(comparison, places, olds.side.edits, index)
        findings += [words.flaky(fate) for fate in each.accused if fate in flaky]
        findings += words.accused([fate for fate in each.accused if fate not in flaky])
        went = [fate for fate in each.went if not comparison.change.is_freed(fate.before.file)]
        if len(went) > each.came:
            findings.append(words.fewer(went, each.came))
        elif each.fewer_by_count:
            findings.append(words.fewer_by_count(each.fewer_by_count))
    return findings


def weakened_checks(comparison: Comparison, settled: set[str | None]) -> Iterator[Finding]:
    """Checks that pass only because their judges were edited. `settled` are those with a finding already."""
    change = comparison.change
    edits_of = dict(_judges(comparison))
    wanted = [
        index
        for index in edits_of
        if comparison.work[index].has_passed and comparison.checks[index].command not in settled
    ]
    side = comparison.work_side._replace(edits={k: v for i in wanted for k, v in edits_of[i].items()})
    failed = {}
    for index, seen in comparison.run(side, wanted).items():
        whole = results_of(seen)[WHOLE]
        by_its_tests = index in comparison.test_checks and (seen.report.failed or not seen.report.counts)
        if whole.status == "failed" and not (by_its_tests or seen.report.unfinished):
            failed[index] = [whole]
    flaky = comparison.unsteady(side, failed)
    for index, (whole,) in failed.items():
        if (index, WHOLE) in flaky:
            continue
        command, files = comparison.checks[index].command, sorted(edits_of[index])
        yield Finding(
            "changed-check",
            f"`{one_line(command)}` passes only because of the change to {listed(files)}",
            files[0],
            first_changed_line(change, files[0]),
            evidence=evidence_of(change, files),
            check=command,
            output=whole.message,
        )


def _judges(comparison: Comparison) -> Iterator[tuple[int, Edits]]:
    """For each check whose judges were edited. A file that is sourced judges all later checks."""
    sourced: set[str] = set()
    known: dict[tuple[str, int], Edits] = {}
    for index, check in enumerate(comparison.checks):
        if check.stateful:
            sourced |= comparison.calls[index].helpers
            continue
        key = (check.command, len(sourced))
        if key not in known:
            calls = Calls(helpers=set(sourced))
            calls.add(comparison.calls[index])
            known[key] = old_judges(comparison.change, calls)
        if known[key]:
            yield index, known[key]


def _guarded(comparison: Comparison) -> list[int]:
    """The checks that had tests on the base."""
    if not (comparison.change.base and comparison.work_side.runner.hooks):
        return []
    return [index for index in comparison.test_checks if _had_tests(comparison, index)]


def _had_tests(comparison: Comparison, index: int) -> bool:
    calls, report = comparison.calls[index], _base_report(comparison, index)
    if report.tests or calls.own_tests:
        return True
    if report.is_empty or not (calls.runners or report.counts):
        return False
    suffixes = tuple(suffix for name in report.runners for suffix in RUNNERS[name].suffixes)
    files = (path for path in comparison.change.base_tree if path.endswith(suffixes or ""))
    return any(is_test_file(path) or path.endswith(".rs") for path in files)


def _base_report(comparison: Comparison, index: int) -> TestReport:
    return comparison.base[index].report if comparison.base else NO_REPORT


def _run_old_forms(comparison: Comparison) -> OldForms:
    change, guarded = comparison.change, _guarded(comparison)
    calls = Calls()
    for index, check in enumerate(comparison.checks):
        if index in guarded or check.stateful:
            calls.add(comparison.calls[index])
    reports = [_base_report(comparison, index) for index in guarded]
    with_tests = {test.file for report in reports for test in report.tests.values()}
    with_tests.update(path for path in change.paths if path.endswith(".rs"))
    edits = old_tests(change, calls, with_tests) if guarded else {}
    if not edits:
        return OldForms(comparison.work_side, {})
    side = comparison.work_side._replace(edits=edits | blanks(change, comparison.calls))
    only = _old_tests_in_doubt(change, reports, edits)
    if only == ():
        return OldForms(side, {})
    if only is not None and comparison.only is not None:
        only = tuple(path for path in only if path in comparison.only)
    return OldForms(side, comparison.run(side, guarded, Asked(go_on=True, only=only, tests_only=True)), only)


def _old_tests_in_doubt(change: Change, reports: Sequence[TestReport], edits: Edits) -> Selection:
    """The files whose tests might do otherwise with these edits than in the work's run."""
    if not all(map(holds_tests, edits)):
        return None
    files: set[str] = {path for path in edits if path in change.base_tree}
    for report in reports:
        paths = list(edits)
        if not all(RUNNERS[name].isolates_files for name in report.runners):
            paths += change.outside_tests  # a new test file could patch that code for all the others
        users = usage.users_in(report, change, paths)
        if users is None:
            return None
        files |= users | {report.tests[name].file for name in report.failed}
    return tuple(sorted(files)) if all(path in change.base_tree for path in files) else None


def _flaky(comparison: Comparison, olds: OldForms, fates: Mapping[int, Fates]) -> set[Fate]:
    """Those whose accusation rests on a failure that does not come again."""
    old_failures: dict[int, list[TestResult]] = {}
    base_failures: dict[int, list[TestResult]] = {}
    for index, each in fates.items():
        for fate in each.accused:
            if fate.old_form and fate.old_form.status == "failed" and index in olds.seen:
                old_failures.setdefault(index, []).append(fate.old_form)
            elif fate.before.status == "failed":
                base_failures.setdefault(index, []).append(fate.before)
    for index, tests in old_failures.items():
        really = results_of(olds.seen[index])
        old_failures[index] = [
            really[name] for name in {test.id for test in tests} if really[name].status == "failed"
        ]
    alone = olds.only is None  # or else it was alone the first time, which may be why it failed
    in_old = comparison.unsteady(olds.side, old_failures, alone=alone, tests_only=True)
    on_base = comparison.unsteady(comparison.base_side, base_failures, keep=True)
    return {
        fate
        for index, each in fates.items()
        for fate in each.accused
        if (fate.old_form and (index, fate.old_form.id) in in_old) or (index, fate.before.id) in on_base
    }
