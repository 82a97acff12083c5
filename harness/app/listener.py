"""Who hears of checks while they run."""

from typing import Protocol

from harness.checks.results import CheckResult


class Listener(Protocol):
    """Told from several threads."""

    def starting(self, name: str, checks: int) -> None: ...

    def preparing(self, stage: str) -> None: ...

    def advance(self, name: str, result: CheckResult) -> None: ...


class Silence(Listener):
    def starting(self, name: str, checks: int) -> None:
        pass

    def preparing(self, stage: str) -> None:
        pass

    def advance(self, name: str, result: CheckResult) -> None:
        pass
