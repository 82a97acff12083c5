"""A limit on the memory of a command, with all that it starts.

It is watched from outside. The kernel's own limits count address space, of which Node, Go and Java reserve
far more than they use, and control groups need rights that most users lack.
"""

import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from harness.errors import HarnessError
from harness.system.processes import child_ids


class MemoryLimit:
    seconds = 0.02  # between two looks

    def __init__(self, setting: str) -> None:
        size = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGT])(?:i?B)?", setting.strip(), re.IGNORECASE)
        if not size or not float(size[1]):
            raise HarnessError(f"`memory: {setting}` is not a size; write it like 512MB or 4GB")
        self.bytes: float = float(size[1]) * 1024 ** ("KMGT".index(size[2].upper()) + 1)
        self.reason = f"ended for using more than `memory: {setting}`"
        self._next_look = 0.0

    def is_passed(self, shell: Callable[[], int], jobs: Collection[int]) -> bool:
        """By what runs below the shell, apart from its background `jobs`."""
        if time.monotonic() < self._next_look:
            return False
        family = [pid for pid in child_ids(shell()) if pid not in jobs]
        for pid in family:
            family += child_ids(pid)
        # Resident sizes count a shared page once for each process. The true share is slow to read.
        passed = _used(family, shared=False) > self.bytes and _used(family, shared=True) > self.bytes
        self._next_look = time.monotonic() + self.seconds
        return passed


def _used(family: list[int], *, shared: bool) -> int:
    import psutil

    total = 0
    for pid in family:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            used = process.memory_info().rss
            if shared:
                with suppress(psutil.AccessDenied):  # macOS tells only root, and Linux not of every program
                    used = getattr(process.memory_full_info(), "pss", used)
            total += used
    return total
