"""`harness verify`"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from harness.app.verify import Request, verify
from harness.cli.common import (
    FILE,
    LanguageCommand,
    accept_option,
    all_option,
    append,
    emit_json,
    json_option,
    plan_option,
)
from harness.language.model import Step, Workflow
from harness.ledger.verification import Verification
from harness.project.project import Project
from harness.project.state import ProjectState
from harness.report import github
from harness.report.progress import CheckProgress
from harness.system.files import write_atomic
from harness.system.sandbox import bubblewrap_problem
from harness.system.text import printable
from harness.system.threads import meanwhile

if TYPE_CHECKING:
    from harness.app.lone_agent import LoneAgent


@click.command(cls=LanguageCommand)
@click.argument("words", nargs=-1, metavar="[COMMAND]")
@plan_option
@click.option("--rev", "revision", metavar="COMMIT", help="Check this commit, not HEAD.")
@click.option("--base", metavar="COMMIT", help="Judge the change since the work left this commit.")
@accept_option
@click.option("--worktree", is_flag=True, help="Check a copy of the files as they are. Never gives DONE.")
@click.option("--no-write", is_flag=True, help="Leave the ledger as it is.")
@click.option("--fresh", is_flag=True, help="Run `install` and `setup` again, whatever is kept.")
@click.option("--adversary", metavar="AGENT[:MODEL]", help="Have this agent review the commit and judge it.")
@click.option("--trust-judgements", is_flag=True, help="Believe judgements that were made elsewhere.")
@click.option("--junit", type=FILE, help="Also write JUnit XML.")
@click.option("--summary", type=FILE, help="Also append a Markdown table, for a CI job's summary.")
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Phases at a time. Default: one for each core."
)
@all_option
@json_option
def command(
    words: tuple[str, ...],
    plans: tuple[Path, ...],
    revision: str | None,
    base: str | None,
    accept: tuple[str, ...],
    worktree: bool,
    no_write: bool,
    fresh: bool,
    adversary: str | None,
    trust_judgements: bool,
    junit: Path | None,
    summary: Path | None,
    jobs: int | None,
    everything: bool,
    as_json: bool,
) -> int:
    """Run the plans' checks on a cold checkout, write the ledger and report on each gate."""
    project = Project.find()
    probed = meanwhile(lambda: project.settings.sandbox == "off" or bubblewrap_problem())  # it is remembered
    state = ProjectState(project, plans, fresh=fresh, trusts_judgements=trust_judgements)
    probed()

    def templates() -> Collection[str]:
        from harness.trial.turn.library import Library

        return Library.of(state.project.root).steps()

    request = Request(
        _workflow(words, [phase.name.lower() for phase in state.phases]),
        revision=revision,
        base=base,
        worktree=worktree,
        write=not no_write,
        adversary=None if adversary is None else _adversary(state, adversary),
        jobs=jobs,
        accept=accept,
        templates=templates,
    )
    with CheckProgress(None if as_json else "harness.report.gates") as progress:
        verification = verify(state, request, progress)
    _show(verification, as_json, everything)
    if state.repository:
        github.annotate(verification.findings, state.repository.prefix(project.workspace))
    if junit:
        from harness.report.junit import junit as as_junit

        write_atomic(junit, as_junit(verification))
    if summary:
        from harness.report.summary import job_summary

        append(summary, job_summary(verification))
    return verification.exit_status


def _adversary(state: ProjectState, choice: str) -> "LoneAgent":
    from harness.app.lone_agent import LoneAgent
    from harness.report.console import console
    from harness.report.judgements import turn_lines

    return LoneAgent(state, choice, "adversary", turn_lines(console(stderr=True)))


def _workflow(words: tuple[str, ...], phases: list[str]) -> Workflow | None:
    if not words:
        return None
    if all(word.lower() in phases for word in words):
        return Workflow((tuple(Step(name) for name in dict.fromkeys(map(str.lower, words))),))
    from harness.language.parser import parse

    return parse(" ".join(words))


def _show(verification: Verification, as_json: bool, everything: bool) -> None:
    if not as_json:
        from harness.report.console import console
        from harness.report.gates import show_verification

        show_verification(verification, console(), everything=everything)
        return
    for warning in verification.warnings:
        click.echo(f"warning: {printable(warning)}", err=True)
    emit_json(asdict(verification.report))
