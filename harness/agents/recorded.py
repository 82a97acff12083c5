"""What an agent said and did in a finished turn, read back from what a run's folder keeps of it.

The CLIs' event streams are the source, as the log has one for each turn. Two agents print none, so their
transcripts are read. Whatever is missing or torn is left out.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.agents import mini_swe_agent
from harness.agents.chat import job, transcript
from harness.agents.counting.document import members
from harness.agents.events import JsonObject, amount, at, items, text_of, words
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
    arguments: JsonObject
    output: str | None = None  # None if it never ended


@dataclass
class Reply:
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    by_subagent: bool = False


@dataclass
class Conversation:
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

    def has_open_call(self, key: str) -> bool:
        return key in self._calls and self._calls[key].output is None

    def _current(self, by_subagent: bool, *, after_calls: bool) -> Reply:
        last = self.replies[-1] if self.replies else None
        is_open = last and all(after_calls and call.output is None for call in last.calls)
        if not (last and is_open and last.by_subagent == by_subagent):
            self.replies.append(Reply(by_subagent=by_subagent))
        return self.replies[-1]


def conversation(agent: str, recording: Recording) -> Conversation:
    """It has no replies for an agent whose output has no known form."""
    found = Conversation()
    if take := _STREAMS.get(agent):
        for event in _events(recording.log):
            take(found, words(event, "type"), event)
    elif read := _TRANSCRIPTS.get(agent):
        with suppress(OSError, ValueError):
            read(found, recording)
    return found


def _events(lines: Iterable[bytes]) -> Iterator[object]:
    for line in lines:
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _claude(found: Conversation, kind: str, event: object) -> None:
    by_subagent = bool(at(event, "parent_tool_use_id"))
    for block in [] if at(event, "error") else items(event, "message", "content"):
        if at(block, "type") == "tool_result":
            found.answer(words(block, "tool_use_id"), text_of(at(block, "content")))
        elif at(block, "type") == "tool_use":
            found.call(words(block, "id"), words(block, "name"), at(block, "input"), by_subagent=by_subagent)
        elif kind == "assistant":
            found.say(words(block, "text"), words(block, "thinking"), by_subagent=by_subagent)


def _codex(found: Conversation, kind: str, event: object) -> None:
    item = at(event, "item")
    if not isinstance(item, dict) or kind == "item.updated":
        return
    key, name, text = words(item, "id"), words(item, "type"), words(item, "text")
    if name in ("agent_message", "reasoning"):
        found.say(*(("", text) if name == "reasoning" else (text, "")))
    elif name != "error":
        ending = {part: item.pop(part) for part in _CODEX_ENDING if part in item}
        if kind == "item.started" or not found.has_open_call(key):
            given = {part: value for part, value in item.items() if part not in ("id", "type", "tool")}
            found.call(key, words(item, "tool") or name, given)
        if kind == "item.completed":
            is_shell = "aggregated_output" in ending
            found.answer(key, words(ending, "aggregated_output") if is_shell else json.dumps(ending))


def _gemini(found: Conversation, kind: str, event: object) -> None:
    if kind == "message" and at(event, "role") == "assistant":
        found.say(words(event, "content"))
    elif kind == "tool_use":
        found.call(words(event, "tool_id"), words(event, "tool_name"), at(event, "parameters"))
    elif kind == "tool_result":
        found.answer(words(event, "tool_id"), words(event, "output") or words(event, "error", "message"))


def _opencode(found: Conversation, kind: str, event: object) -> None:
    part = at(event, "part")
    if kind == "text":
        found.say(words(part, "text"))
    elif kind == "tool_use":
        found.call(words(part, "callID"), words(part, "tool"), at(part, "state", "input"))
        found.answer(words(part, "callID"), words(part, "state", "output") or words(part, "state", "error"))


def _mini(found: Conversation, recording: Recording) -> None:
    """Its trajectories are only numbered, so the time tells which messages are this turn's."""
    for file in sorted((recording.transcripts / mini_swe_agent.FOLDER).glob("*.json")):
        with suppress(ValueError):
            messages = [value for key, value in members(file) if key == "messages"]
            first = next(filter(None, (amount(message, "extra", "timestamp") for message in messages)), 0)
            # It takes over a second to start, so no reply falls in the second in which its turn began.
            for message in messages if recording.started < int(first) <= recording.ended else ():
                _mini_message(found, message)


def _mini_message(found: Conversation, message: object) -> None:
    text = text_of(at(message, "content"))
    if actions := items(message, "extra", "actions"):
        found.say(text, words(message, "reasoning_content"))
        for action in actions:
            found.call(words(action, "tool_call_id"), "bash", {"command": words(action, "command")})
    elif at(message, "role") == "assistant":
        found.say(text)
    elif at(message, "extra", "raw_output") is not None:
        key = words(message, "tool_call_id") or words(message, "call_id")
        found.answer(key, words(message, "extra", "raw_output"))


def _chat(found: Conversation, recording: Recording) -> None:
    for record in transcript.records(recording.transcripts / job.FOLDER / f"{recording.session}.jsonl"):
        for message in items(record, "body", "messages")[-1:]:
            found.prompt = words(message, "content")
        for choice in items(record, "body", "choices")[:1]:
            found.say(
                text_of(at(choice, "message", "content")), words(choice, "message", "reasoning_content")
            )


_CODEX_ENDING = ("aggregated_output", "exit_code", "status", "result", "error", "agents_states")
_STREAMS: dict[str, Callable[[Conversation, str, object], None]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}
_TRANSCRIPTS = {"mini-swe-agent": _mini, "chat": _chat}
