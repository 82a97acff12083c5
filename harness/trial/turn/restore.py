"""What the Adversary may see."""

from harness.ledger.names import in_ledger, is_review
from harness.system.git.trees import write_tree
from harness.trial.repo import TrialRepo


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
