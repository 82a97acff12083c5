"""`check`: it chooses the work, its base and the terms, and asks the questions."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from harness.app.listener import Listener
from harness.change.findings import verdict_of
from harness.change.outcome import CheckedChange
from harness.change.questions import examine
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.project.acceptance import accepted_ids, note_as_shown, unknown_ids
from harness.project.bases import Base, Bases
from harness.project.project import Project
from harness.project.state import sandbox_for, secret_files
from harness.project.terms import existing, side_of_a_commit, side_of_the_files, terms_between
from harness.system.git.plumbing import GitError
from harness.system.git.snapshot import snapshot
from harness.system.git.sources import Repository, Source


@dataclass(frozen=True)
class Request:
    base: str | None = None
    revision: str | None = None
    quick: bool = False
    deep: bool = False
    fresh: bool = False
    accept: Sequence[str] = ()


def check(project: Project, request: Request, listener: Listener) -> CheckedChange:
    repository = repository_of(project)
    work = _work(project, repository, request.revision)
    base = _base(repository, work, request)
    checked = _judge(project, repository, base, work, request, listener)
    note_as_shown(repository, checked.findings)
    warnings = (*checked.warnings, *unknown_ids(request.accept, checked.findings))
    return msgspec.structs.replace(checked, warnings=warnings)


def check_each(project: Project, span: str, request: Request) -> list[Callable[[Listener], CheckedChange]]:
    """For each commit of a range, the oldest first, what judges it against its first parent."""
    repository = repository_of(project)
    return [
        partial(_of_a_range, project, repository, request, commit) for commit in _commits(repository, span)
    ]


def _of_a_range(
    project: Project, repository: Repository, request: Request, commit: str, listener: Listener
) -> CheckedChange:
    try:
        base = Bases(repository, commit, is_head=False).commit_before()
        checked = _judge(
            project, repository, base, repository.source(commit, project.workspace), request, listener
        )
    except HarnessError as error:  # one commit that cannot be checked says nothing of the next
        checked = CheckedChange(None, commit=commit, error=str(error))
    return msgspec.structs.replace(checked, subject=repository.git.show(commit, "%s"))


def repository_of(project: Project) -> Repository:
    repository = Repository.find(project.workspace)
    if not repository:
        raise HarnessError(f"{project.workspace} is not in a git repository, so there is no change to check")
    return repository


def _work(project: Project, repository: Repository, revision: str | None) -> Source:
    if revision is None:
        return snapshot(project.workspace, leave_out=secret_files(project, repository))
    commit = repository.resolve(revision)
    if not commit:
        raise HarnessError(f"--rev {revision}: there is no such commit")
    return repository.source(commit, project.workspace)


def _base(repository: Repository, work: Source, request: Request) -> Base | None:
    tip = work.commit or repository.resolve("HEAD")
    if not tip and request.base not in (None, "HEAD"):
        raise HarnessError(f"--base {request.base}: nothing is committed yet")
    if not tip:
        return None
    bases = Bases(repository, tip, is_head=request.revision is None)
    if request.base is not None:
        return bases.named(request.base)
    base = bases.of_a_branch() or bases.of_the_upstream()
    if base:
        return base
    is_committed = work.revision == tip
    return bases.commit_before() if is_committed else bases.last_commit()


def _judge(
    project: Project,
    repository: Repository,
    base: Base | None,
    work: Source,
    request: Request,
    listener: Listener,
) -> CheckedChange:
    started = time.monotonic()
    if work.temporary:
        side = side_of_the_files(project, work, detect=True)
    else:
        side = side_of_a_commit(project, work, detect=True)
    sandbox = sandbox_for(project, repository)
    environment = Environment(
        side.settings, sandbox, project.workspace, request.fresh, starting=listener.preparing
    )
    old = existing(repository.source(base.commit, project.workspace)) if base else None
    accepted = accepted_ids(repository, request.accept)
    terms = terms_between(project, old, side, environment, detect=True, accepted=accepted)
    terms = replace(terms, quick=request.quick, deep=request.deep)
    name = work.commit[:7] if work.commit else "your files"
    listener.starting(name, len(terms.checks))
    runner = Runner(environment, always_hooks=terms.rules.tests != "off")
    answers = examine(work, terms, runner, told=lambda result: listener.advance(name, result))
    return CheckedChange(
        verdict_of(answers.findings),
        proof=answers.proof,
        partial=bool(answers.left_out),
        base=base.commit if base and old else None,
        base_name=base.name if base and old else None,
        commit=repository.resolve(work.revision),
        files=len(terms.change_to(work).paths),
        checks=tuple(answers.checks),
        findings=tuple(answers.findings),
        proving_tests=answers.proving_tests,
        left_out=answers.left_out or 0,
        unmeasured=tuple(answers.unmeasured),
        warnings=tuple(answers.warnings),
        sandbox=sandbox.name,
        seconds=round(time.monotonic() - started, 3),
    )


def _commits(repository: Repository, span: str) -> list[str]:
    if ".." not in span:
        raise HarnessError(f"--each {span}: name a range of commits, such as main..HEAD or HEAD~20..")
    commits = []
    with suppress(GitError):
        commits = repository.git(
            "rev-list", "--reverse", "--topo-order", "--end-of-options", span, "--"
        ).split()
    if commits:
        return commits
    for end in span.replace("...", "..").split(".."):
        if not repository.resolve(end or "HEAD"):
            advice = " in this shallow clone; run `git fetch --unshallow`" if repository.is_shallow else ""
            raise HarnessError(f"--each {span}: there is no commit {end}{advice}")
    raise HarnessError(f"--each {span}: this range holds no commit")
