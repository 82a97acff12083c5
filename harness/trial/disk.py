"""Telling a full disk from a failure of the agent's."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

from harness.system.files import cache_root, scratch_root
from harness.trial.policy import TrialOver
from harness.verify.results import CheckResult

NO_SPACE = os.strerror(errno.ENOSPC)
_FULL = 1024**2  # bytes that are free
_NEARLY_FULL = 1024**3  # what filled the disk may have been thrown away with its checkout


def full_disk(said: str, folders: Iterable[Path]) -> str | None:
    """Which of these folders has no room. What a program `said` is never enough, as an agent can say it."""
    complains = NO_SPACE.lower() in said.lower()
    for folder in filter(Path.exists, folders):
        disk = os.statvfs(folder)
        free = disk.f_bavail * disk.f_frsize if disk.f_favail or not disk.f_files else 0
        if free < (_NEARLY_FULL if complains else _FULL):
            return f"the disk that holds {folder} is full ({free // 1024:,} kB are free)"
    return None


def require_room(checks: Iterable[CheckResult]) -> None:
    """End the trial if a full disk may be why one of these checks failed."""
    said = [check.stdout + check.stderr for check in checks if check.verdict == "FAIL"]
    if said and (reason := full_disk("\n".join(said), [scratch_root(), cache_root()])):
        raise TrialOver("disk", reason)
