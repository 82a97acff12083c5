"""Where a piece of work started."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.system.git.sources import Source


class Base(NamedTuple):
    """Its tests are guarded."""

    source: Source
    may_change: Sequence[str] = ()  # of all the project's phases, as they all judge the same files
    warn_only: bool = False
