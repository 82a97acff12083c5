"""`harness check`"""

from pathlib import Path

import click
from msgspec.structs import asdict

from harness.app.check import Request, check, check_each, repository_of
from harness.change.outcome import EXIT_STATUSES, CheckedChange, worst_verdict
from harness.cli.common import FILE, accept_option, all_option, append, emit_json, json_option
from harness.project.project import Project
from harness.report import github
from harness.report.progress import CheckProgress
from harness.system.files import write_atomic


@click.command()
@click.option("--base", metavar="COMMIT", help="Judge the change since the work left this commit.")
@click.option("--rev", "revision", metavar="COMMIT", help="Judge this commit, not your files as they are.")
@click.option("--each", "span", metavar="A..B", help="Judge every commit of this range against its parent.")
@click.option("--quick", is_flag=True, help="Run only the test files that the change bears on.")
@click.option("--deep", is_flag=True, help="Also put faults into the changed lines, and see if tests notice.")
@accept_option
@click.option("--fresh", is_flag=True, help="Run `install`, `setup` and the base again, whatever is kept.")
@click.option("--junit", type=FILE, help="Also write JUnit XML.")
@click.option("--summary", type=FILE, help="Also append Markdown, for a CI job's summary.")
@all_option
@json_option
def command(
    base: str | None,
    revision: str | None,
    span: str | None,
    quick: bool,
    deep: bool,
    accept: tuple[str, ...],
    fresh: bool,
    junit: Path | None,
    summary: Path | None,
    everything: bool,
    as_json: bool,
) -> int:
    """Say whether a change fails (1), needs your review (3) or holds (0).

    It needs no plan and no settings, and writes nothing into the project.
    """
    if span is not None and (base, revision) != (None, None):
        raise click.UsageError("--each names its own commits, so it excludes --base and --rev")
    project, request = Project.find(), Request(base, revision, quick, deep, fresh, accept)
    if span is None:
        changes = [_one(project, request, as_json, everything)]
    else:
        changes = _each(project, span, request, as_json, everything)
    if junit:
        from harness.report.junit import changes_as_junit

        write_atomic(junit, changes_as_junit(changes))
    if summary:
        from harness.report.summary import change_summary

        append(summary, "".join(map(change_summary, changes)))
    return EXIT_STATUSES[worst_verdict(changes)]


def _one(project: Project, request: Request, as_json: bool, everything: bool) -> CheckedChange:
    with CheckProgress(None if as_json else "harness.report.check") as progress:
        change = check(project, request, progress)
    if as_json:
        emit_json(asdict(change))
    else:
        from harness.report.check import show_change
        from harness.report.console import console

        show_change(change, console(), everything=everything)
    if github.is_reading():
        github.annotate(change.findings, repository_of(project).prefix(project.workspace))
    return change


def _each(
    project: Project, span: str, request: Request, as_json: bool, everything: bool
) -> list[CheckedChange]:
    from harness.report.check import show_commit, show_range
    from harness.report.console import console

    changes = []
    for judge in check_each(project, span, request):
        with CheckProgress() as progress:
            changes.append(judge(progress))
        if not as_json:
            show_commit(changes[-1], console(), everything=everything)
    if as_json:
        emit_json({"verdict": worst_verdict(changes), "changes": changes})
    else:
        show_range(changes, console())
    return changes
