"""The protocol between the loop and an agent. An adapter describes a process; the loop runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct, field

from harness.agents.usage import Usage

TroubleKind = Literal["auth", "rate-limit", "overload", "no-start", "error"]


class Turn(Struct, frozen=True):
    """One start of an agent."""

    role: Literal["builder", "adversary"]
    phase: str
    round: int
    prompt: str
    clone: Path  # the working directory
    home: Path  # HOME: the role's own, empty at first, kept from turn to turn
    environ: Mapping[str, str]  # the harness's environment, to take keys from; never passed on whole
    session: str | None = None  # the conversation to resume
    number: int = 1  # counts this role's finished turns in this phase, from 1
    repeat: int = 1  # of the trial, from 1
    # The rest is for an agent that cannot look around the clone by itself. Paths are from the clone.
    answer_file: str | None = None  # the one file that the turn is to write, such as a review
    read_only: tuple[str, ...] = ()  # files and folders that are put back after the turn
    withheld: tuple[str, ...] = ()  # files and folders not to send to a model: plans, ledger and `copy`


class Launch(Struct, frozen=True):
    """The process for a turn."""

    argv: list[str]
    stdin: str = ""  # written, and then closed
    env: dict[str, str] = field(default_factory=dict)  # laid over a scrubbed environment
    expose: list[Path] = field(default_factory=list)  # must be readable even where the sandbox hides them


class Session(Struct, frozen=True):
    """The conversation's id became known."""

    id: str


class Action(Struct, frozen=True):
    """What the agent is doing, in a line."""

    text: str


class Finished(Struct, frozen=True):
    """The agent ended its turn normally. A later Action means that it carried on after all."""

    text: str = ""
    usd: float | None = None  # the CLI's own figure, for this turn alone


class Trouble(Struct, frozen=True):
    """A failure that the CLI reported in a structured event, never one read from the agent's words.

    "auth" is a refusal that every further request would meet too: of the key, for a spent balance or
    cap, or of the model's name. It ends the turn at once. The others count only if no Finished follows.
    "no-start" means that this turn could not be put to the model, through no fault of the agent's.
    """

    kind: TroubleKind
    message: str
    retry_after: float | None = None  # seconds
    remedy: str = ""  # for "auth", where the agent's `key_remedy` does not fit


Event = Session | Action | Finished | Trouble


class Stream(Protocol):
    """Reads the output of one turn."""

    def feed(self, line: str) -> list[Event]:
        """The events in a line of stdout. Never raises."""

    def close(self, status: int) -> list[Event]:
        """The last events, once the process has exited by itself. A turn without Finished failed."""


@runtime_checkable
class ReadsStderr(Protocol):
    """A Stream may have this method too."""

    def feed_stderr(self, line: str) -> None:
        """Take note of a line of stderr, for `close`. Never raises."""


class Meter(Protocol):
    """Counts the transcripts at one path."""

    def read(self) -> Usage:
        """All usage so far. It is called every second during a turn, so it reads only what is new."""


class Agent(Protocol):
    """Made by calling its class with the role's `AgentSettings`.

    One that runs none of the project's code may set `needs_environment = False`, which spares it the copy.
    """

    key_remedy: str  # what to do about a missing or refused key

    def version(self) -> str | None:
        """The installed CLI's version; None if it has none or is missing."""

    def problems(self, environ: Mapping[str, str]) -> list[str]:
        """What keeps it from starting here, each with its remedy. Starts no process."""

    def launch(self, turn: Turn) -> Launch:
        """Write any settings into `turn.home`, and say what to start."""

    def stream(self, turn: Turn) -> Stream: ...

    def transcripts(self, home: Path) -> Path | None:
        """The file or folder in `home` where the CLI keeps its transcripts, if it does."""

    def meter(self, path: Path) -> Meter:
        """A path that does not exist yet holds no usage, which is not the same as unknown usage."""
