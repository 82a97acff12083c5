"""What an agent may not change, or see."""

from harness.ledger.files import own_words
from harness.ledger.names import is_review, is_status, status_path
from harness.problems.model import Problem, plan_path
from harness.project import LEDGER_FOLDER
from harness.system.git import SUBMODULE, Tree
from harness.system.trees import below, store, write_tree
from harness.system.variables import Secrets
from harness.trial.clone import Clone, Work
from harness.trial.repo import TrialRepo


def restore(repo: TrialRepo, problem: Problem, clone: Clone, base: str, work: Work, secrets: Secrets) -> Work:
    """The Builder's commit with plans, protected files and reviews put back, and no verdict of its own."""
    guarded = [*problem.protected, *(plan_path(phase.name) for phase in problem.phases)]
    built, before = repo.tree(work.commit), repo.tree(base)
    kept = {path: entry for path, entry in repo.tree(problem.commit).items() if below(path, guarded)}
    kept |= {path: entry for path, entry in before.items() if is_review(path)}
    tree: Tree = {
        path: entry
        for path, entry in built.items()
        if not (below(path, guarded) or is_review(path) or is_status(path) or entry.mode == SUBMODULE)
    }
    # Read from the folder, since a .gitignore may keep the notes out of the Builder's commits.
    notes = {}
    for path in dict.fromkeys(
        [*(status_path(phase.name) for phase in problem.phases), *filter(is_status, built)]
    ):
        if path in before and built.get(path) == before[path]:
            kept[path] = before[path]
        elif text := clone.read(path):
            notes[path] = secrets.redact(own_words(text)) + "\n"
    tree |= kept | store(repo.git, notes)
    undone = sorted(p for p in built.keys() | tree.keys() if built.get(p) != tree.get(p) and not is_status(p))
    remarks = (
        [f"The Builder's changes to these files were undone: {', '.join(undone[:20])}"] if undone else []
    )
    return Work(
        repo.commit(tree, "Put back what is not the Builder's to write", work.commit), work.remarks + remarks
    )


def for_the_adversary(repo: TrialRepo, commit: str) -> str:
    """The commit without REVIEW files, and without a history that holds them."""
    tree = {path: entry for path, entry in repo.tree(commit).items() if not is_review(path)}
    tree |= store(repo.git, {f"{LEDGER_FOLDER}/.keep": ""})
    return repo.git.commit(write_tree(repo.git, tree), f"The work under review, from commit {commit}")
