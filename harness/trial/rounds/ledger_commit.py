"""The ledger inside a trial's repository."""

import textwrap
from collections.abc import Mapping, Sequence

from harness.ledger.files import own_words
from harness.ledger.freshness import fingerprints
from harness.ledger.headings import section
from harness.ledger.ledger import Ledger, Verdicts
from harness.ledger.names import LEDGER_FOLDER, review_path, status_path
from harness.problems.start import plan_files
from harness.system.files import scratch
from harness.system.text import printable
from harness.trial.context import Context
from harness.trial.rounds.review import ReviewState
from harness.verify.results import PhaseResult


def ledger_commit(
    context: Context,
    commit: str,
    results: Sequence[PhaseResult],
    reviews: Mapping[str, ReviewState],
    *,
    final: bool,
) -> tuple[str, bool]:
    """A commit with the ledger written anew, and whether it says DONE. Only a `final` one can."""
    repo, problem = context.repo, context.problem
    checked = {result.name for result in results}
    names = [phase.name for phase in problem.phases if phase.gates or phase.name in checked]
    if not names:  # plans that are plain text have no verdicts
        return commit, final
    left_out = [LEDGER_FOLDER, *plan_files(problem.phases)]
    prints = fingerprints(repo.tree(commit), left_out, problem.phases, problem.settings)
    with scratch() as place:
        (place / LEDGER_FOLDER).mkdir()
        for name in (result.name for result in results):
            (place / status_path(name)).write_text(
                printable(own_words(repo.read(commit, status_path(name)))) + "\n", "utf-8"
            )
            if name in reviews:
                (place / review_path(name)).write_text(_quoted(reviews[name]), "utf-8")
        ledger = Ledger(place / LEDGER_FOLDER, names, prints if final else {})
        standing = ledger.write(Verdicts(results, commit, prints, context.environment.sandbox.name))
        files = {f"{LEDGER_FOLDER}/{file.name}": file.read_text("utf-8") for file in ledger.folder.iterdir()}
    message = "Record DONE" if standing.done else "Record the verdicts"
    return repo.commit(repo.tree(commit) | repo.store_ledger(files), message, commit), standing.done


def _quoted(state: ReviewState) -> str:
    """The review, indented so that none of its lines can pass for the harness's."""
    if not state.last:
        return ""
    text = f"## The Adversary's last review\n\n{_indented(state.last.text)}\n"
    if not state.veto:
        return text
    return f"{text}\n## VETO\n\n{_indented(section(state.last.text, 'VETO') or '')}\n"


def _indented(text: str) -> str:
    return textwrap.indent(printable(text).strip(), "    ")
