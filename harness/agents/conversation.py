"""What an agent said and did in a finished turn. Its adapter reads that back from the run's folder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from harness.system.text import excerpt

_LONGEST_OUTPUT = 100_000


class Recording(NamedTuple):
    log: Iterable[bytes]  # the lines that it printed
    transcripts: Path  # holds the copy of the role's folder of transcripts
    session: str | None
    started: float  # both as POSIX time, cut to whole seconds
    ended: float


@dataclass
class Call:
    name: str
    arguments: dict[str, Any]
    output: str | None = None  # None if it never ended


@dataclass
class Reply:
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    by_subagent: bool = False


class Listener:
    """It keeps nothing, as a running turn may go on for hours."""

    def say(self, text: str, reasoning: str = "", *, by_subagent: bool = False) -> None:
        pass

    def call(self, key: str, name: str, arguments: object, *, by_subagent: bool = False) -> None:
        pass

    def answer(self, key: str, output: str) -> None:
        pass


@dataclass
class Conversation(Listener):
    prompt: str | None = None  # as it was sent, where the agent added to the harness's
    replies: list[Reply] = field(default_factory=list)
    _calls: dict[str, Call] = field(default_factory=dict)

    def say(self, text: str, reasoning: str = "", *, by_subagent: bool = False) -> None:
        """Words that follow a call, or another speaker, begin the next reply."""
        if text or reasoning:
            reply = self._current(by_subagent, after_calls=False)
            reply.text += text
            reply.reasoning += reasoning

    def call(self, key: str, name: str, arguments: object, *, by_subagent: bool = False) -> None:
        given = arguments if isinstance(arguments, dict) else {"input": arguments}
        self._calls[key] = Call(name or "tool", given)
        self._current(by_subagent, after_calls=True).calls.append(self._calls[key])

    def answer(self, key: str, output: str) -> None:
        if key in self._calls:
            self._calls[key].output = excerpt(output, _LONGEST_OUTPUT)

    def _current(self, by_subagent: bool, *, after_calls: bool) -> Reply:
        if self.replies and self.replies[-1].by_subagent == by_subagent:
            last = self.replies[-1]
            is_waiting = all(call.output is None for call in last.calls)
            if not last.calls or (after_calls and is_waiting):
                return last
        self.replies.append(Reply(by_subagent=by_subagent))
        return self.replies[-1]


@runtime_checkable
class Recalls(Protocol):
    """An Agent may have this method too."""

    def conversation(self, recording: Recording) -> Conversation:
        """Whatever is missing or torn is left out."""
