"""A trial's working time. It stands still while all of the trial's lanes wait for something outside it."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class Clock:
    def __init__(self, elapsed: float = 0.0) -> None:
        self._lock = threading.Lock()
        self._counted, self._since = elapsed, time.monotonic()
        self._working = 1  # lanes

    @property
    def elapsed(self) -> float:
        return self._add_lanes(0)

    def waiting(self) -> AbstractContextManager[None]:
        """The lane that calls this does no work meanwhile."""
        return self._with_lanes(-1)

    def working(self) -> AbstractContextManager[None]:
        """A further lane works meanwhile."""
        return self._with_lanes(1)

    @contextmanager
    def _with_lanes(self, more: int) -> Iterator[None]:
        self._add_lanes(more)
        try:
            yield
        finally:
            self._add_lanes(-more)

    def _add_lanes(self, more: int) -> float:
        with self._lock:
            now = time.monotonic()
            if self._working > 0:
                self._counted += now - self._since
            self._since, self._working = now, self._working + more
            return self._counted
