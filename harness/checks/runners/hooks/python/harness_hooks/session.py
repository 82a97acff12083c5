"""One run of a test runner, written to the check's report as lines of JSON."""
# pathlib is slow to import, and tests may replace it.
# ruff: noqa: PTH100

from __future__ import annotations

import os
import sys
from json.encoder import JSONEncoder
from os import write  # bound now, as tests may replace it

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WEIGHT = {"skipped": 0, "passed": 1, "failed": 3}


class Session:
    """While it lasts the hooks are out of the environment, so runners that tests start do not count."""

    def __init__(self, runner: str) -> None:
        self.go_on = bool(os.environ.get("HARNESS_GO_ON"))
        self._id, self._encode = os.urandom(6).hex(), JSONEncoder().encode
        self._file = os.open(os.environ["HARNESS_REPORT"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._pending: dict[tuple[str, str], tuple[int, str, str]] = {}
        self._statuses: set[str] = set()
        self.hidden = _hide_hooks()
        self._write(begin=runner)

    @classmethod
    def begin(cls, runner: str) -> Session | None:
        """None inside another runner."""
        return cls(runner) if "HARNESS_REPORT" in os.environ else None

    @property
    def excused(self) -> bool:
        """Whether to exit with 0, so that the rest of the check runs. The report shows what was wrong."""
        return self.go_on and ("failed" in self._statuses or "passed" not in self._statuses)

    def result(self, file: str, name: str, status: str, **more: object) -> None:
        self._statuses.add(status)
        self._write(test={"file": file, "name": name, "status": status, **more})

    def part(self, file: str, name: str, status: str, skipped_by: str = "") -> None:
        """One of a test's steps or subtests. The weightiest becomes its result."""
        found = (2 if skipped_by not in ("", file) else _WEIGHT[status], status, skipped_by)
        self._pending[file, name] = max(self._pending.get((file, name), found), found)

    def settle(self, file: str, name: str) -> None:
        if (file, name) in self._pending:
            _, status, skipped_by = self._pending.pop((file, name))
            self.result(file, name, status, skipped_by=skipped_by)

    def end(self, finished: bool = True) -> None:
        for file, name in list(self._pending):
            self.settle(file, name)
        self._write(finished=finished)
        os.close(self._file)
        os.environ.update(self.hidden)

    def _write(self, **event: object) -> None:
        write(self._file, f"{self._encode({'session': self._id, **event})}\n".encode())


def _hide_hooks() -> dict[str, str]:
    """Returns the variables as they were."""
    hooks, before = os.environ["HARNESS_HOOKS"], {}
    for name in ("HARNESS_REPORT", "HARNESS_GO_ON", "HARNESS_SHIM", "PATH", "PYTHONPATH", "NODE_OPTIONS"):
        if name in os.environ:
            value = before[name] = os.environ.pop(name)
            value = value.replace(f'--require "{hooks}/node/preload.cjs"', "").strip()
            value = ":".join(part for part in value.split(":") if not part.startswith(hooks))
            if value and not name.startswith("HARNESS_"):
                os.environ[name] = value
    return before


def raised_in(error: BaseException | None = None) -> str:
    """The file that asked for a skip: the innermost one that is not part of a runner."""
    error = error or sys.exc_info()[1]
    while error is not None:
        files, step = [], error.__traceback__
        while step:
            package: Any = step.tb_frame.f_globals.get("__name__", "")
            if package.partition(".")[0] not in ("_pytest", "pluggy", "unittest", "contextlib"):
                files.append(step.tb_frame.f_code.co_filename)
            step = step.tb_next
        if files:
            return os.path.abspath(files[-1])
        error = error.__context__
    return ""
