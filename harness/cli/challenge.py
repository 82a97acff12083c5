"""`harness challenge`"""

from pathlib import Path

import click

from harness.app.challenge import challenge_project
from harness.change.mutants.faults import Selection
from harness.cli.common import emit_json, json_option, plan_option
from harness.project.project import Project
from harness.project.state import ProjectState
from harness.report.challenge import ChallengeProgress, show_challenge
from harness.report.console import console
from harness.system.files import write_atomic
from harness.system.text import printable
from harness.verify.challenge.challenger import Options
from harness.verify.challenge.results import Challenge


@click.command()
@click.argument("phases", nargs=-1, metavar="[PHASE]...")
@plan_option
@click.option("--rev", "revision", metavar="COMMIT", help="Challenge this commit, not HEAD.")
@click.option("--worktree", is_flag=True, help="Challenge a copy of the files as they are.")
@click.option("--fresh", is_flag=True, help="Run `install` and `setup` again, whatever is kept.")
@click.option(
    "--min-score",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Exit 1 if a smaller share of the mutants is caught: 90, or 0.9.",
)
@click.option("--full", is_flag=True, help="Run every check on every mutant, for the full table.")
@click.option(
    "--max-mutants",
    type=click.IntRange(0),
    default=Options.max_mutants,
    show_default=True,
    metavar="N",
    help="Take a sample if there are more. 0 looks for vacuous gates only.",
)
@click.option("--seed", type=int, default=Options.seed, show_default=True, help="Chooses the sample.")
@click.option("--only", multiple=True, metavar="GLOB", help="Mutate only these files. May be repeated.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Do not mutate these files. May be repeated.")
@click.option(
    "--diffs",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write each survivor to DIR/ID.diff.",
)
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Mutants at a time. Default: one for each core."
)
@json_option
def command(
    phases: tuple[str, ...],
    plans: tuple[Path, ...],
    revision: str | None,
    worktree: bool,
    fresh: bool,
    min_score: float | None,
    full: bool,
    max_mutants: int,
    seed: int,
    only: tuple[str, ...],
    exclude: tuple[str, ...],
    diffs: Path | None,
    jobs: int | None,
    as_json: bool,
) -> int:
    """Find gates that pass on an empty workspace, and small faults in the code that no check catches."""
    if min_score and min_score <= 1:  # nobody asks for less than one percent
        min_score = round(min_score * 100, 9)
    state = ProjectState(Project.find(), plans, fresh=fresh)
    names = phases or [plan.stem for plan in plans]
    options = Options(Selection(only, exclude), max_mutants, seed, jobs, full)
    with ChallengeProgress() as progress:
        found = challenge_project(state, names, options, progress, revision=revision, worktree=worktree)
    if as_json:
        _emit(found)
    else:
        show_challenge(found, min_score, console())
    if diffs:
        for survivor in found.with_fate("survived"):
            write_atomic(diffs / f"{survivor.id}.diff", survivor.diff)
    return found.exit_status(min_score)


def _emit(found: Challenge) -> None:
    for warning in found.warnings:
        click.echo(f"warning: {printable(warning)}", err=True)
    emit_json(
        {
            "vacuous": found.vacuous,
            "mutants": found.mutants,
            "caught": len(found.with_fate("caught")),
            "score": found.score,
            "survivors": found.with_fate("survived"),
            "idle": found.idle,
            "missed_by_tests": [result.id for result in found.results if result.missed_by_tests],
            **{name: getattr(found, name) for name in found.__struct_fields__},
        }
    )
