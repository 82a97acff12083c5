"""What the adapter hands to the program, on its standard input."""

from msgspec import Struct

from harness.agents.base import Trouble, TroubleKind

FOLDER = ".chat"  # of the transcripts, in the role's home
MORE_CONTEXT = "Give the model a longer context, or narrow `workspace`."


class Job(Struct, frozen=True):
    endpoint: str
    key_variable: str | None
    fields: dict[str, object]  # of the request, but for its messages
    system: str | None
    prompt: str
    max_bytes: int
    writes_files: bool  # the reply holds files; otherwise it is itself the answer
    answer_file: str | None
    read_only: tuple[str, ...]
    withheld: tuple[str, ...]
    transcripts: str


class Failed(Exception):
    """Ends the turn."""

    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.message)
        self.trouble = trouble

    @classmethod
    def of(cls, kind: TroubleKind, message: str, remedy: str = "") -> "Failed":
        return cls(Trouble(kind, message, remedy=remedy))


class TooLarge(Exception):
    """The workspace is more than may be sent, or than the model can take."""


class BadReply(Exception):
    """The model answered, but nothing can be done with it."""
