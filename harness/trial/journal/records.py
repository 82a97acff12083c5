"""The lines of a trial's journal. Stored journals must keep opening, so fields are only ever added."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, field

from harness.agents.usage import Tokens, Usage
from harness.checks.model import Check
from harness.checks.results import CheckResult, Verdict
from harness.problems.instance import Beyond
from harness.trial.journal.policy import Failure, Outcome
from harness.verify.results import PhaseResult

FORMAT = 3
ATTEMPT_MARK = b"--- harness: attempt ---\n"  # starts each attempt's part of a log
Role = Literal["builder", "adversary"]


class BaseRecord(Struct, frozen=True, kw_only=True, tag_field="type"):
    key: str = ""  # names a step of the loop; on resume, a step with a record is not done again
    at: str = ""  # UTC
    elapsed: float = 0.0  # seconds for which the trial has worked; pauses and waits are left out


class TrialStarted(BaseRecord, frozen=True, tag="trial-started"):
    format: int
    uid: str  # names the folder of its clones and homes
    commit: str
    sandbox: str
    warnings: tuple[str, ...] = ()


class Resumed(BaseRecord, frozen=True, tag="resumed"):
    sandbox: str


class Steered(BaseRecord, frozen=True, tag="steered"):
    """The user carries the trial on, with a hint, with new limits, or by accepting findings."""

    hint: str = ""
    rounds: int | None = None
    usd: float | None = None
    tokens: int | None = None
    seconds: float | None = None
    accept: tuple[str, ...] = ()  # the ids of findings


class Prepared(BaseRecord, frozen=True, tag="prepared"):
    """The environment was tried: before any agent started, and then until it had worked once."""

    commit: str
    failed_line: str | None = None
    message: str = ""  # what went wrong there
    results: tuple[PhaseResult, ...] = ()  # of the starting commit
    warnings: tuple[str, ...] = ()


class Heartbeat(BaseRecord, frozen=True, tag="heartbeat"):
    """Keeps the time of a turn that is killed."""


class TurnStarted(BaseRecord, frozen=True, tag="turn-started"):
    role: Role
    phase: str
    round: int
    prompt: str
    commit: str
    lane: str  # "main", or the branch of a step that runs beside others
    mark: str  # finds its processes after a crash
    usage: Usage  # what the role's transcripts held beforehand

    @property
    def log_path(self) -> str:
        """In the trial's folder: what the agent printed, in all attempts at this turn."""
        return f"logs/{self.key.replace('/', '-')}-{self.role}.log"


class TurnEnded(BaseRecord, frozen=True, tag="turn-ended"):
    role: Role
    phase: str
    round: int
    failure: Failure | None  # None if it ended normally
    message: str  # the agent's last words, or what went wrong
    seconds: float
    tokens: Tokens | None
    usd: float | None
    commit: str  # with the Builder's work in it
    diff: str = ""  # of that work; an excerpt if it is long
    review: str | None = None  # the Adversary's file
    session: str | None = None
    retry_after: float | None = None
    warnings: tuple[str, ...] = ()
    remedy: str = ""  # for a failure that the user has to mend
    held_back: tuple[str, ...] = ()  # files that were left out of the commit, as they hold a secret


class Waiting(BaseRecord, frozen=True, tag="waiting"):
    seconds: float
    reason: str

    @property
    def until(self) -> datetime:
        return datetime.fromisoformat(self.at) + timedelta(seconds=self.seconds)


class Verified(BaseRecord, frozen=True, tag="verified"):
    phase: str
    round: int
    commit: str
    results: tuple[PhaseResult, ...]
    warnings: tuple[str, ...] = ()  # those that are the trial's too
    flaky: tuple[str, ...] = ()  # the phases in which a check has failed and passed on the same code


class Asked(BaseRecord, frozen=True, tag="asked"):
    """The Builder gets a further turn in this round, to mend or to explain findings that need a review."""

    phase: str
    round: int
    findings: tuple[str, ...]  # their ids


class Leads(BaseRecord, frozen=True, tag="leads"):
    """Mutants that no check caught, as diffs for the Adversary."""

    phase: str
    diffs: tuple[str, ...]


class Reviewed(BaseRecord, frozen=True, tag="reviewed"):
    phase: str
    round: int
    text: str
    problem: str = ""  # why it went back to the Adversary; then nothing below counts
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    veto: bool = False
    reproducers: tuple[Check, ...] = ()  # the new ones that fail, with the lines that set up their shell
    results: tuple[CheckResult, ...] = ()  # of those
    withdrawn: tuple[str, ...] = ()  # ids, such as "R1"
    code: str = ""  # the same for reviews of the same files

    @property
    def objects(self) -> bool:
        return self.veto or "FAIL" in self.verdicts.values()


class RoundEnded(BaseRecord, frozen=True, tag="round-ended"):
    phase: str
    round: int
    passed: bool
    refuted: bool  # the Builder's claim to be done was sent back; `claims.py` says whether it was false
    commit: str  # with the ledger in it
    gates: dict[str, Verdict]  # by "phase/gate"


class Branched(BaseRecord, frozen=True, tag="branched"):
    condition: str
    step: str
    taken: bool


class Merged(BaseRecord, frozen=True, tag="merged"):
    branch: str
    commit: str
    conflicts: tuple[str, ...]


class Applied(BaseRecord, frozen=True, tag="applied"):
    """A published patch, in place of a Builder's turns."""

    commit: str | None  # None if there is no patch that applies
    remark: str = ""  # why not, or what it took
    diff: str = ""


class TrialEnded(BaseRecord, frozen=True, tag="trial-ended"):
    outcome: Outcome
    failure: Failure | None = None
    detail: str = ""
    commit: str | None = None
    visible: tuple[PhaseResult, ...] = ()  # at the last commit; empty if it was not scored
    hidden: tuple[PhaseResult, ...] = ()
    false_claims: int = 0  # those that only the scoring refuted, under `solo`
    unsteered_hidden: tuple[PhaseResult, ...] = ()  # from `regrade`: of the commit before the first steering
    # By the keys of rounds that only the Adversary sent back: whether the hidden checks pass there.
    disputed: dict[str, bool] = field(default_factory=dict)
    beyond: Beyond | None = None


Record = (
    TrialStarted
    | Resumed
    | Steered
    | Prepared
    | Heartbeat
    | TurnStarted
    | TurnEnded
    | Waiting
    | Verified
    | Asked
    | Leads
    | Reviewed
    | RoundEnded
    | Branched
    | Merged
    | Applied
    | TrialEnded
)
