"""When a step has had enough rounds: at its limit, or when the Builder gets nowhere."""

from collections import Counter
from dataclasses import dataclass, field

from harness.system.text import count
from harness.trial.journal.policy import TrialOver


@dataclass
class RoundLimit:
    """For one pass of a step."""

    last: int  # the last round that it may have
    unchanged: int | None  # how many turns may leave the same code, if it does not pass
    _left: Counter[int] = field(default_factory=Counter)  # by code, the failed turns that left it
    _stuck: int = 0

    def note_failure(self, before: int, after: int) -> None:
        """A turn led from one code to another, and that does not pass. Going in circles counts too."""
        self._left[after] += 1
        repeated = before == after or self._left[after] > 1
        if self.unchanged and repeated and self._left[after] >= self.unchanged:
            self._stuck = self._left[after]

    def require_another(self, name: str, played: int) -> None:
        why = f"{count(self._stuck, 'turn')} of the Builder left the same code" if self._stuck else ""
        if played >= self.last:
            detail = f"{name} did not pass in {count(played, 'round')}"
            raise TrialOver("rounds", f"{detail}; {why}" if why else detail)
        if why:
            raise TrialOver("unchanged", f"{name} does not pass, and {why} (`limits.unchanged_rounds`)")
