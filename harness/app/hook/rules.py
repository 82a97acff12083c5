"""The plans and settings that a session is held to."""

from msgspec import Struct

from harness.config import Settings
from harness.plans.model import Phase


class Rules(Struct, frozen=True):
    settings: Settings
    phases: tuple[Phase, ...]  # those in focus
    may_change: tuple[str, ...]  # of all the project's phases
