"""What `harness check` found. Its fields are those of the JSON."""

from msgspec import Struct

from harness.change.findings import ChangeVerdict, Finding, Proof
from harness.checks.results import CheckResult

EXIT_STATUSES: dict[ChangeVerdict | None, int] = {
    "fails": 1,
    None: 2,
    "review": 3,
    "holds": 0,
}  # the worst first


class CheckedChange(Struct, frozen=True):
    verdict: ChangeVerdict | None  # None for a commit of a range that could not be checked
    proof: Proof | None = None
    partial: bool = False
    base: str | None = None
    base_name: str | None = None
    commit: str | None = None  # None for files that are not committed
    subject: str | None = None  # of a commit of a range
    files: int = 0  # that changed
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    proving_tests: int = 0  # that fail without the change
    left_out: int = 0  # test files that a quick run did not need
    unmeasured: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str | None = None
    sandbox: str | None = None
    seconds: float = 0.0


def worst_verdict(changes: list[CheckedChange]) -> ChangeVerdict | None:
    verdicts = {change.verdict for change in changes}
    return next(verdict for verdict in EXIT_STATUSES if verdict in verdicts)
