"""`harness import`"""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

from harness.app.describe import Describer
from harness.app.importing import importing_into, write_suite
from harness.app.runs import warn
from harness.cli.common import emit_json, json_option
from harness.errors import HarnessError
from harness.problems.importers import git, humaneval, polyglot, swebench
from harness.problems.importers.clones import REPOSITORY_NAME, Clones
from harness.problems.importers.draft import Candidate, Kept, Rejected
from harness.project.project import Project
from harness.report.console import console, text
from harness.report.suites import ImportProgress, show_import
from harness.system.threads import cores

_PATH = click.Path(exists=True, path_type=Path)


@click.group()
def command() -> None:
    """Write a suite of problems from a benchmark or a history, keeping those that validate.

    An import that was cut short carries on when you give the same command again.
    """


def _importer(name: str, kind: click.ParamType[Any] = _PATH) -> Callable[[Callable[..., int]], Any]:
    """A subcommand, with what all of them take."""
    source = click.argument("source", type=kind)
    into = click.option(
        "--into", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The suite's folder."
    )
    only = click.option(
        "--only", multiple=True, metavar="PATTERN,...", help="Only problems with such a name."
    )
    jobs = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Problems at a time.")
    return lambda function: command.command(name)(source(into(only(jobs(json_option(function))))))


@_importer("polyglot")
@click.option("--language", multiple=True, metavar="NAME,...", help=f"Of {', '.join(polyglot.LANGUAGES)}.")
@click.option("--visible-tests", is_flag=True, help="Give agents the tests, as the plan's gate.")
def _polyglot(source: Path, language: tuple[str, ...], visible_tests: bool, **options: Any) -> int:
    """The exercises of a clone of Aider-AI/polyglot-benchmark."""
    languages = [name.strip().lower() for given in language for name in given.split(",")]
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
    return _import(history.drafts(rev, last), describer=describer, **options)


@_importer("swebench", click.STRING)
@click.option("--repo", multiple=True, metavar="OWNER/NAME=PATH", help="A local clone; may be repeated.")
def _swebench(source: str, repo: tuple[str, ...], **options: Any) -> int:
    """The instances of SWE-bench. SOURCE is `verified`, or a .parquet, .json or .jsonl file."""
    suite, out = options["into"], console(stderr=True)
    clones = Clones(
        suite, dict(map(_local_clone, repo)), lambda name: out.print(text(f"Cloning {name}", "dim"))
    )
    return _import(swebench.DataSet(source, suite, clones, warn).drafts(), **options)


def _local_clone(given: str) -> tuple[str, Path]:
    name, _, path = given.partition("=")
    if not (REPOSITORY_NAME.fullmatch(name) and path):
        raise HarnessError(f"--repo {given}: write it as OWNER/NAME=PATH")
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise HarnessError(f"--repo {given}: {path} is not a folder")
    return name, folder


def _import(
    candidates: Iterable[Candidate],
    into: Path,
    only: tuple[str, ...],
    jobs: int | None,
    as_json: bool,
    describer: Describer | None = None,
) -> int:
    out, interrupted = console(stderr=as_json), False
    with importing_into(into):
        wanted = _wanted(list(candidates), only)
        progress = ImportProgress(len(wanted), out)

        def tell(one: Kept | Rejected) -> None:
            progress.show(one.name, one.reason if isinstance(one, Rejected) else None)

        found = write_suite(wanted, into, Project.find(), jobs or cores(), tell)
    if describer and (plain := [p.name for p in found if isinstance(p, Kept) and not p.described_by]):
        interrupted = describer.describe([into.resolve() / name for name in plain], jobs or 1)
        found = [Kept.at(into / one.name, new=one.new) if isinstance(one, Kept) else one for one in found]
    kept, rejected = [p for p in found if isinstance(p, Kept)], [p for p in found if isinstance(p, Rejected)]
    if as_json:
        emit_json({"suite": str(into.resolve()), "problems": kept, "rejected": rejected})
    else:
        show_import(into, kept, rejected, out)
    return 130 if interrupted else int(not kept)


def _wanted(candidates: list[Candidate], only: tuple[str, ...]) -> list[Candidate]:
    if not candidates:
        raise HarnessError("the source holds no problem")
    patterns = [word.strip() for given in only for word in given.split(",") if word.strip()]
    if not patterns:
        return candidates
    unused = [pattern for pattern in patterns if not any(fnmatchcase(c.name, pattern) for c in candidates)]
    if unused == patterns:
        raise HarnessError("no problem's name fits --only")
    warn([f"--only {pattern}: no problem has such a name" for pattern in unused])
    return [one for one in candidates if any(fnmatchcase(one.name, pattern) for pattern in patterns)]
