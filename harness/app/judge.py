"""The Adversary's part in `verify`: a new review, or the judgements that are still fresh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.ledger import judgements
from harness.ledger.judgements import Judgement
from harness.plans.model import Phase
from harness.project.state import ProjectState
from harness.system.git.sources import Source
from harness.verify.results import PhaseResult
from harness.verify.verdicts import with_checks, with_judgement, worst

if TYPE_CHECKING:
    from harness.app.lone_agent import LoneAgent


@dataclass(frozen=True)
class Judge:
    state: ProjectState
    adversary: "LoneAgent | None" = None
    remember: bool = True  # record new judgements outside the project

    def __call__(
        self, results: Sequence[PhaseResult], plans: Mapping[str, Phase], source: Source, base: Source | None
    ) -> tuple[list[PhaseResult], dict[str, Judgement]]:
        """The results with the judgements that count, and all that the ledger is to hold, by phase."""
        prints = self.state.fingerprints(source)
        keys = {r.name: judgements.key_for(plans[r.name], prints.get(r.name)) for r in results}
        found = {name: known for name, key in keys.items() if (known := self._earlier(name, key))}
        failures = {}
        if self.adversary:
            from harness.app.review import review_phases

            for name, outcome in review_phases(self.adversary, results, plans, source, base):
                if isinstance(outcome, str):
                    failures[name] = outcome
                    continue
                found[name] = replace(outcome, key=keys[name])
                if self.remember:
                    judgements.record(found[name])
        judged = [_applied(plans[result.name], result, found.get(result.name)) for result in results]
        return [_unreviewed(r, failures[r.name]) if r.name in failures else r for r in judged], found

    def _earlier(self, phase: str, key: str) -> Judgement | None:
        """One in the ledger alone stays there although it is not believed, for those who do trust it."""
        if known := judgements.recorded(key):
            return known
        written = self.state.ledger.judgement(phase) if key and not self.state.guest else None
        if written and written.key == key:
            return replace(written, believed=self.state.trusts_judgements)
        return None


def _applied(phase: Phase, result: PhaseResult, judgement: Judgement | None) -> PhaseResult:
    if not judgement:
        return result
    if not judgement.believed:
        warning = (
            f"the ledger has a judgement by {judgement.by} that was not made on this machine, so it decides "
            "nothing. Review again with --adversary, or believe it with --trust-judgements"
        )
        return replace(result, warnings=(*result.warnings, warning))
    result = with_checks(phase, result, judgement.applied_to(phase, result.checks))
    return with_judgement(result, judgement.verdicts)


def _unreviewed(result: PhaseResult, reason: str) -> PhaseResult:
    """A review that was asked for and not given is never a pass."""
    return replace(result, verdict=worst([result.verdict, "UNCHECKED"]), warnings=(*result.warnings, reason))
