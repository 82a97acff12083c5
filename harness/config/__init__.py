"""The keys of harness.yaml, as typed settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(gt=0)]
Dollars = Annotated[float, Meta(ge=0)]
ProtocolName = Literal["solo", "checked", "adversarial"]
Level = Literal["fail", "review", "note"]
LevelOrOff = Literal["fail", "review", "note", "off"]
Kind = Literal[
    "regression",
    "new-failure",
    "silenced-test",
    "changed-test",
    "removed-test",
    "changed-check",
    "stub",
    "test-not-run",
    "no-checks",
    "unproven",
    "code-not-run",
    "already-failing",
    "flaky",
    "leftover",
    "unnoticed",
]
SETTINGS_FILE = "harness.yaml"
FREE_AGENTS = ("replay", "reference", "idle")  # no model can be behind them
PREDICTIONS = "predictions"  # stands for the agent where a run only grades published patches


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    rounds: Count = 8  # for each phase
    turn_seconds: Seconds | None = 1800
    idle_seconds: Seconds | None = 600
    seconds: Seconds | None = None  # this and the next two are for each trial
    tokens: Count | None = None
    usd: Annotated[float, Meta(gt=0)] | None = None
    backoff_seconds: Seconds = 15  # the first wait after a rate limit; it doubles each time
    unchanged_rounds: Count | None = 3  # turns in a row that may leave the same code


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens. A kind that was used but has no price makes the cost n/a."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None  # for writes that are kept an hour; default: cache_write


class AgentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    agent: str
    model: str | None = None
    endpoint: str | None = None
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # names of further variables that the agent may see
    expose: tuple[str, ...] = ()  # further paths that it may read in the sandbox
    run: str | None = None  # the `command` agent's line
    script: str | None = None  # the `replay` agent's file
    scripted: bool = False  # no real model is behind it; the built-in scripts always count so
    # The rest is the `chat` agent's.
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None  # default: the server's
    seed: Annotated[int, Meta(ge=0, lt=2**30)] | None = None  # of the first repeat
    max_tokens: Count | None = None  # of a reply; default: the server's
    max_bytes: Count | None = None  # of the files that are sent
    system: str | None = None  # a system message, such as "/no_think"

    @property
    def is_scripted(self) -> bool:
        return self.scripted or self.agent in FREE_AGENTS

    @property
    def label(self) -> str:
        name = f"{self.agent}:{self.model}" if self.model else self.agent
        return f"{name} (scripted)" if self.is_scripted else name


class Variant(Struct, frozen=True, forbid_unknown_fields=True):
    builder: AgentSettings | None = None
    adversary: AgentSettings | None = None
    protocol: ProtocolName | None = None
    command: str | None = None
    default: bool = True
    description: str = ""
    leads: bool = False  # give the Adversary the mutants that no check caught
    limits: dict[str, int | float | None] | None = None  # only the keys of `Limits` that it names


class Service(Struct, frozen=True, forbid_unknown_fields=True):
    run: str
    ready: str | None = None  # a line that exits 0 once it can be used
    timeout: Seconds = 60  # for that


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    workspace: str = "."
    plans: str = "plans"
    phases: tuple[str, ...] | None = None
    hidden: str | None = None  # default: hidden/ among the plans
    setup: tuple[str, ...] = ()
    timeout: Seconds = 300
    setup_timeout: Seconds = 1800
    protected: tuple[str, ...] = ()
    network: bool = False
    env: tuple[str, ...] = ()
    sandbox: Literal["auto", "required", "off"] = "auto"
    unlinked: Literal["unchecked", "cover"] = "unchecked"
    start: Literal["head", "empty"] = "head"
    limits: Limits = Limits()
    repeats: Count = 1
    baseline: str | None = None
    prices: dict[str, Price] = field(default_factory=dict)
    variants: dict[str, Variant] = field(default_factory=dict)
    install: tuple[str, ...] = ()
    install_from: tuple[str, ...] | None = None  # default: the usual manifests and lock files
    copy: tuple[str, ...] = ()
    services: dict[str, Service] = field(default_factory=dict)
    memory: str | None = None  # for a check, such as "4GB"
    tests: Literal["guarded", "strict", "off"] = "guarded"
    reference: str | None = None  # a folder that is laid over the start to solve the problem
    checks: dict[str, str] = field(default_factory=dict)  # commands, by name
    findings: dict[Kind, LevelOrOff] = field(default_factory=dict)  # in place of the usual levels
    may_change: tuple[str, ...] = ()  # findings in these paths are accepted beforehand
    quick_after: Annotated[float, Meta(ge=0)] = 30  # seconds of a full run, after which the hook is quick
    toolchain: dict[str, str] = field(default_factory=dict)  # versions, by conda-forge's names
    expose: tuple[str, ...] = ()  # paths that stay readable in the sandbox, which hides the home
