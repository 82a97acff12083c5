"""The way back from a trial to the user's repository: a branch that can go into a pull request."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.bench.run import Run
from harness.problems.start import plan_files
from harness.system.files import scratch
from harness.system.git import history
from harness.system.git.plumbing import SUBMODULE, Git, GitError, Tree
from harness.system.git.rewrite import Commit, Person, commits_between, rewrite
from harness.system.git.sources import Repository, as_user
from harness.system.git.trees import covered, differing
from harness.trial.journal.records import TurnEnded
from harness.trial.repo import REPO_FOLDER


def branch_of(run: Run) -> str | None:
    """The run's latest branch, if the user's repository has one."""
    repository = _repository(run)
    if not repository:
        return None
    known = history.listed_refs(repository.git, *(f"refs/heads/harness{c}{run.name}*" for c in "/-"))
    for name in reversed(list(itertools.islice(_names(run), 2 * len(known) + 18))):
        if f"refs/heads/{name}" in known:
            return name
    return None


def make_branch(run: Run, commit: str) -> None:
    """Put the trial's work on `harness/<run>`, on top of the commit that the trial started from."""
    repository, start = _repository(run), run.manifest.origin.commit
    if not repository or not start or not repository.resolve(start):
        return
    trial, user = Git(run.folder / REPO_FOLDER / ".git"), Git(repository.common)
    root = history.work_commit(trial, run.manifest.problem.commit)
    commits = commits_between(trial, root, history.work_commit(trial, commit))
    first, base = trial.tree(root), user.tree(start)
    with scratch() as place:
        git = Git.create(place, sha256=len(commit) > 40).borrow_history(user).borrowing(*trial.object_folders)
        words = _Wording(run, repository, trial, commits)
        head = rewrite(git, commits, root, start, lambda now: _applied(run, first, now, base), words)
        git.copy_to(user, head, f"^{start}")
    # Git cannot have a branch `harness` beside branches below `harness/`.
    branches = history.listed_refs(repository.git, "refs/heads/")
    prefix = "harness-" if "refs/heads/harness" in map(str.lower, branches) else "harness/"
    for name in _names(run):
        if name.startswith(prefix) and _move(repository, f"refs/heads/{name}", head):
            return


def _names(run: Run) -> Iterator[str]:
    for number in itertools.count(1):
        name = run.name if number == 1 else f"{run.name}-{number}"
        yield f"harness/{name}"
        yield f"harness-{name}"


def _move(repository: Repository, ref: str, head: str) -> bool:
    """Whether the branch now has the work. One that the user has changed, or has checked out, stays."""
    git, now = repository.git, repository.resolve(ref)
    if now:
        common = None
        with suppress(GitError):
            common = git("merge-base", now, head)
        if common == head or git.show(now, "%T") == git.show(head, "%T"):
            return True
        if common != now or git("for-each-ref", "--format=%(worktreepath)", ref):
            return False
    git("update-ref", ref, head, now or "")
    return True


def _repository(run: Run) -> Repository | None:
    project, settings = Path(run.manifest.origin.project), run.manifest.problem.settings
    wanted = run.manifest.kind == "run" and settings.start == "head" and project.is_dir()
    if not wanted:
        return None
    return Repository.find(project / settings.workspace)


def _applied(run: Run, first: Tree, now: Tree, base: Tree) -> Tree:
    """The user's tree `base`, with the trial's changes from `first` to `now` made in its workspace."""
    origin, problem = run.manifest.origin, run.manifest.problem
    fixed = [*origin.left_out, *problem.protected, *plan_files(problem.phases)]
    changed = [path for path in differing(first, now) if not covered(path, fixed)]
    gone = {origin.prefix + path for path in changed}
    kept = {path: entry for path, entry in base.items() if path not in gone}
    return kept | {origin.prefix + p: now[p] for p in changed if p in now and now[p].mode != SUBMODULE}


class _Wording:
    """Gives a commit the user as its committer, the agent in a trailer, and a message if it has none."""

    def __init__(self, run: Run, repository: Repository, trial: Git, commits: Sequence[Commit]) -> None:
        (name,) = run.manifest.trials
        builder = run.manifest.approach(name).builder
        self._trailer = f"Co-authored-by: {builder.label} <{builder.agent}@harness.invalid>"
        self._user = _user(repository)
        self._turns: dict[str, TurnEnded] = {}  # that made each commit
        for turn in run.records(name.name):
            if isinstance(turn, TurnEnded) and turn.role == "builder":
                self._turns.setdefault(history.work_commit(trial, turn.commit), turn)
        for commit in reversed(commits):
            if commit.id in self._turns and commit.parents:
                self._turns.setdefault(commit.parents[0], self._turns[commit.id])

    def __call__(self, commit: Commit) -> Commit:
        message = self._subject(commit) if commit.by_harness else commit.message.rstrip()
        if not re.search(r"\n(\n[\w-]+: .*)+\Z", message):  # it has no trailers yet
            message += "\n"
        author = commit.author
        if author.email.endswith("@harness.invalid"):
            author = Person(*self._user, author.date)
        committer = Person(*self._user, commit.committer.date)
        return commit._replace(author=author, committer=committer, message=f"{message}\n{self._trailer}\n")

    def _subject(self, commit: Commit) -> str:
        if len(commit.parents) > 1:
            turn = self._turns.get(commit.parents[1])
            if turn:
                return f"Merge the work on {turn.phase}"
            return "Merge work that was done side by side"
        if not (turn := self._turns.get(commit.id)):
            return "Work on the plan"
        if turn.round == 1:
            return f"Work on {turn.phase}"
        return f"Work on {turn.phase}, round {turn.round}"


def _user(repository: Repository) -> tuple[str, str]:
    """The name and address that `git commit` would give the user."""
    with suppress(GitError):
        line = os.fsdecode(as_user(repository.top, "var", "GIT_COMMITTER_IDENT"))
        if found := re.match(r"(.*) <(.*)> ", line):
            return found[1], found[2]
    return "Harness", "harness@harness.invalid"
