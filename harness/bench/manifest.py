"""`run.json`: what a run was started with. Stored runs must keep opening, so fields are only ever added."""

from typing import Literal

from msgspec import Struct, field

from harness.config import Settings
from harness.problems.model import Problem
from harness.trial.spec import Approach

FORMAT = 3
PROBLEMS_FOLDER = "problems"
SCRIPTS_FOLDER = "scripts"
HISTORY_FOLDER = "history"  # what problems from one repository share


class TrialName(Struct, frozen=True):
    name: str
    variant: str
    problem: str
    repeat: int  # from 1


class RunOrigin(Struct, frozen=True):
    """Where the run came from."""

    project: str
    commit: str | None  # the project's HEAD
    prefix: str = ""  # the workspace's path in that commit
    left_out: tuple[str, ...] = ()  # paths in the workspace that a trial's result must not change
    private: tuple[str, ...] = ()  # suites and their sources, which agents must not see either


class Caps(Struct, frozen=True):
    """What all the trials of a run may spend together."""

    usd: float | None = None
    tokens: int | None = None
    reached: bool = False  # one of them has stopped the run

    @property
    def by_flag(self) -> dict[str, float]:
        """Those that are set."""
        caps: dict[str, float | None] = {"--max-usd": self.usd, "--max-tokens": self.tokens}
        return {flag: cap for flag, cap in caps.items() if cap}


class Manifest(Struct, frozen=True):
    format: int
    kind: Literal["run", "bench"]
    created: str  # UTC
    harness: str  # its version
    machine: str
    invocation: str  # the command that made the run
    origin: RunOrigin
    settings: Settings  # the project's; each problem has its own too
    problems: dict[str, Problem]  # by the names of their folders
    variants: dict[str, Approach]
    prompts: dict[str, str]  # every template, by its path below prompts/
    trials: tuple[TrialName, ...]  # in the order in which they start
    baseline: str
    agent_versions: dict[str, str | None]
    jobs: int = 1
    # By problem and variant, where a problem's phases or limits make it differ from `variants`.
    adapted: dict[str, dict[str, Approach]] = field(default_factory=dict)
    caps: Caps = Caps()
    beyond: bool = False

    @property
    def problem(self) -> Problem:
        """The first. It is the only one of `harness run`, and of a `bench` without paths."""
        return next(iter(self.problems.values()))

    def approach(self, trial: TrialName) -> Approach:
        return self.adapted.get(trial.problem, {}).get(trial.variant) or self.variants[trial.variant]
