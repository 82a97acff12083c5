"""The way back from a trial to the user's repository: a branch that merges."""

from pathlib import Path

from harness.bench.run import Run
from harness.problems.model import plan_path
from harness.system.files import scratch
from harness.system.git import Git, Tree
from harness.system.sources import Repository
from harness.system.trees import below, write_tree
from harness.trial.repo import REPO_FOLDER


def branch_of(run: Run) -> str | None:
    """The run's branch, if the user's repository has it."""
    repository, name = _repository(run), f"harness/{run.name}"
    return name if repository and repository.resolve(f"refs/heads/{name}") else None


def make_branch(run: Run, commit: str) -> None:
    """Put the trial's commits on `harness/<run>`, on top of the commit that the trial started from."""
    repository, start = _repository(run), run.manifest.origin.commit
    if not repository or not start or not repository.resolve(start) or branch_of(run):
        return
    trial, user = Git(run.folder / REPO_FOLDER / ".git"), Git(repository.common)
    root = run.manifest.problem.commit
    first, base = trial.tree(root), user.tree(start)
    with scratch() as place:
        git = Git.create(place, sha256=len(commit) > 40).borrowing(trial.objects, user.objects)
        head, previous = start, base
        for step in trial("rev-list", "--reverse", "--first-parent", commit, f"^{root}").split():
            if (tree := _applied(run, first, trial.tree(step), base)) != previous:
                name, email, message = trial("log", "-1", "--format=%an%x00%ae%x00%B", step).split("\0", 2)
                author = git.using(GIT_AUTHOR_NAME=name or "Builder", GIT_AUTHOR_EMAIL=email)
                head, previous = author.commit(write_tree(git, tree), message + "\n", head), tree
        git.copy_to(user, head, f"^{start}")
    user("update-ref", f"refs/heads/harness/{run.name}", head)


def _repository(run: Run) -> Repository | None:
    project, settings = Path(run.manifest.origin.project), run.manifest.problem.settings
    wanted = run.manifest.kind == "run" and settings.start == "head" and project.is_dir()
    return Repository.find(project / settings.workspace) if wanted else None


def _applied(run: Run, first: Tree, now: Tree, base: Tree) -> Tree:
    """The user's tree `base`, with the trial's changes from `first` to `now` made in its workspace."""
    origin, problem = run.manifest.origin, run.manifest.problem
    fixed = [*origin.left_out, *problem.protected, *(plan_path(phase.name) for phase in problem.phases)]
    changed = [path for path in first | now if first.get(path) != now.get(path) and not below(path, fixed)]
    gone = {origin.prefix + path for path in changed}
    kept = {path: entry for path, entry in base.items() if path not in gone}
    return kept | {origin.prefix + path: now[path] for path in changed if path in now}
