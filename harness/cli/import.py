"""`harness import`"""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

from harness.app.describe import Describer
from harness.app.importing import Kept, write_suite
from harness.cli.common import emit_json, json_option
from harness.errors import HarnessError
from harness.problems.importers import git, humaneval, polyglot
from harness.problems.importers.draft import Draft, Rejected
from harness.project.project import Project
from harness.report.console import console
from harness.report.suites import show_import, show_problem
from harness.system.threads import cores


@click.group()
def command() -> None:
    """Write a suite of problems from a local clone or file, keeping those that validate."""


def _importer(name: str) -> Callable[[Callable[..., int]], Any]:
    """A subcommand, with what all of them take."""
    source = click.argument("source", type=click.Path(exists=True, path_type=Path))
    into = click.option(
        "--into", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The suite's folder."
    )
    only = click.option("--only", multiple=True, metavar="PATTERN", help="Only problems with such a name.")
    jobs = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Problems at a time.")
    return lambda function: command.command(name)(source(into(only(jobs(json_option(function))))))


@_importer("polyglot")
@click.option("--language", multiple=True, metavar="NAME,...", help=f"Of {', '.join(polyglot.LANGUAGES)}.")
@click.option("--visible-tests", is_flag=True, help="Give agents the tests, as the plan's gate.")
def _polyglot(source: Path, language: tuple[str, ...], visible_tests: bool, **options: Any) -> int:
    """The exercises of a clone of Aider-AI/polyglot-benchmark."""
    languages = [name.strip().lower() for text in language for name in text.split(",")]
    return _import(polyglot.drafts(source, languages, visible_tests=visible_tests), **options)


@_importer("humaneval")
def _humaneval(source: Path, **options: Any) -> int:
    """The functions of a clone of openai/human-eval, or of its .jsonl or .jsonl.gz file."""
    return _import(humaneval.drafts(source), **options)


@_importer("git")
@click.option(
    "--last", type=click.IntRange(1, 10**6), default=100, metavar="N", help="Commits to try. Default: 100."
)
@click.option("--rev", default="HEAD", metavar="REV", help="The newest of them. Default: HEAD.")
@click.option("--test", metavar="COMMAND", help="What runs the tests, if that is not found.")
@click.option("--describe", metavar="AGENT[:MODEL]", help="Have this agent write the tasks.")
def _git(source: Path, last: int, rev: str, test: str | None, describe: str | None, **options: Any) -> int:
    """The commits of a repository that change both source and tests."""
    history = git.History.at(source, options["into"], test)
    describer = Describer(Project.find(), describe) if describe else None
    return _import(history.drafts(rev, last), describer=describer, in_order=True, **options)


def _import(
    drafts: Iterable[Draft | Rejected],
    into: Path,
    only: tuple[str, ...],
    jobs: int | None,
    as_json: bool,
    describer: Describer | None = None,
    in_order: bool = False,
) -> int:
    def tell(one: Kept | Rejected) -> None:
        show_problem(one.name, one.reason if isinstance(one, Rejected) else None, out)

    out, interrupted = console(stderr=as_json), False
    wanted = [draft for draft in drafts if not only or any(fnmatchcase(draft.name, p) for p in only)]
    if not wanted:
        raise HarnessError("no problem's name fits --only" if only else "the source holds no problem")
    found = write_suite(wanted, into, Project.find(), 1 if in_order else jobs or cores(), tell)
    if describer and (plain := [p.name for p in found if isinstance(p, Kept) and not p.described_by]):
        interrupted = describer.describe([into.resolve() / name for name in plain], jobs or 1)
        found = [Kept.at(into / one.name, new=one.new) if isinstance(one, Kept) else one for one in found]
    kept, rejected = [p for p in found if isinstance(p, Kept)], [p for p in found if isinstance(p, Rejected)]
    if as_json:
        emit_json({"suite": str(into.resolve()), "problems": kept, "rejected": rejected})
    else:
        show_import(into, {problem.name: problem.remarks for problem in kept}, rejected, out)
    return 130 if interrupted else int(not kept)
