"""What the Adversary may see."""

from harness.ledger.names import in_ledger, is_review
from harness.problems.model import Problem
from harness.system.secrets import Secrets
from harness.system.trees import write_tree
from harness.trial.clone import Clone, Work
from harness.trial.collect import collect
from harness.trial.repo import TrialRepo


def restore(repo: TrialRepo, problem: Problem, clone: Clone, base: str, work: Work, secrets: Secrets) -> Work:
    return collect(clone, problem, base, secrets)


def for_the_adversary(repo: TrialRepo, commit: str) -> str:
    """The commit without REVIEW files, and with the work as one commit on top of the start's history."""
    work, start = repo.start.head, repo.tree(repo.start.head)
    files = repo.content(repo.work(commit)) | {
        path: entry for path, entry in start.items() if in_ledger(path)
    }
    if files != start:
        dated = repo.git.dated(repo.git.show(repo.work(commit), "%ct"))
        work = dated.commit(write_tree(repo.git, files), "The work under review", work)
    seen = {path: entry for path, entry in repo.tree(commit).items() if not is_review(path)}
    return repo.commit(seen, "Add the Builder's notes", work)
