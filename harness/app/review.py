"""`verify --adversary`: one review of a commit, by the code that reviews in a trial."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import asdict

from harness.app.lone_agent import LoneAgent
from harness.errors import HarnessError
from harness.ledger.judgements import Judgement
from harness.plans.model import Phase
from harness.system.git.sources import Source
from harness.system.text import excerpt, printable
from harness.trial.journal.policy import TrialOver, is_infrastructure
from harness.trial.journal.records import Reviewed, TurnEnded
from harness.trial.journal.summary import changed_tests, total_tokens, total_usd
from harness.trial.rounds.adversary import Adversary, WorkShown
from harness.trial.rounds.review import Identity, ReviewState, identity
from harness.verify.results import PhaseResult

_REVIEW_KEPT = 8000  # characters


def review_phases(
    agent: LoneAgent,
    results: Sequence[PhaseResult],
    plans: Mapping[str, Phase],
    source: Source,
    base: Source | None,
) -> Iterator[tuple[str, Judgement | str]]:
    """Each phase's name with its judgement, or with the reason why the Adversary gave none."""
    with agent.visit(source, list(plans.values())) as (place, commit, left_out):
        keys = (f"main/{number}" for number in itertools.count(1))
        adversary = Adversary(place, "main", agent.settings, agent.prompter, lambda: next(keys))
        shown = WorkShown.between(base, source, changed_tests(results), left_out) if base else WorkShown()
        for result in results:
            earlier = _earlier_reproducers(result)
            state = ReviewState(ids=dict(earlier), issued=len(earlier))
            try:
                adversary.review(plans[result.name], 1, commit, result, state, shown)
            except TrialOver as over:
                if is_infrastructure(over.failure):
                    raise HarnessError(over.detail) from None
                yield result.name, f"no review: {over.detail}"
                continue
            turns = [turn for turn in place.journal.all(TurnEnded) if turn.phase == result.name]
            review = place.journal.all(Reviewed)[-1]
            yield result.name, _judgement(agent.settings.label, review, turns, earlier)


def _earlier_reproducers(result: PhaseResult) -> dict[Identity, str]:
    """Those that the ledger kept, with the ids by which the Adversary can withdraw them."""
    ran = [check for check in result.checks if check.origin == "reproducer" and not check.stateful]
    return {key: f"R{number}" for number, key in enumerate(dict.fromkeys(map(identity, ran)), 1)}


def _judgement(
    by: str, review: Reviewed, turns: Sequence[TurnEnded], earlier: Mapping[Identity, str]
) -> Judgement:
    tokens = total_tokens(turn.tokens for turn in turns)
    return Judgement(
        key="",
        by=by,
        verdicts=review.verdicts,
        veto=review.veto,
        review=printable(excerpt(review.text.strip(), _REVIEW_KEPT)),
        reproducers=review.results,
        tokens=asdict(tokens) if tokens else None,
        usd=total_usd(turn.usd for turn in turns),
        checks=review.reproducers,
        withdrawn=tuple(command for (command, _), name in earlier.items() if name in review.withdrawn),
    )
