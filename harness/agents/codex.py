"""OpenAI's Codex CLI."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.agents.adapter import CliAgent, resumable
from harness.agents.base import Event, Finished, Launch, Meter, Stream, TroubleKind, Turn
from harness.agents.conversation import Conversation, Recording
from harness.agents.counting.lines import LineReader
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.counting.reader import Count, UnknownShape, split_cache
from harness.agents.events import (
    JsonObject,
    JsonStream,
    at,
    items,
    said,
    used,
    words,
)
from harness.agents.refusals import api_trouble

_SETTINGS = {
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
    "feedback.enabled": False,
    "features.plugins": False,  # they are fetched at every start
    "features.shell_snapshot": False,  # it writes the environment, with the key, to disk
    "allow_login_shell": False,  # /etc/profile would replace PATH
}
# The CLI's error events carry no code, only these messages of its own.
_STATUS = re.compile(r"\bstatus:? (\d{3})\b")
_PHRASES: dict[str, TroubleKind] = {
    "usage limit": "rate-limit",
    "rate limit": "rate-limit",
    "access token": "auth",
    "high demand": "overload",
    "at capacity": "overload",
    "overloaded": "overload",
    "stream disconnected": "overload",
    "connection failed": "overload",
}
_NO_CALLS = ("agent_message", "reasoning", "error")  # every other type of item is the call of a tool
_ENDING = ("aggregated_output", "exit_code", "status", "result", "error", "agents_states")  # a call's output


class Codex(CliAgent):
    program = "codex"
    package = "@openai/codex"
    keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    logins = ("CODEX_ACCESS_TOKEN",)
    endpoint_variable = "OPENAI_BASE_URL"
    obeys = (".agents", ".codex")
    home_folders = (".codex", ".agents")
    key_remedy = "Export OPENAI_API_KEY or CODEX_API_KEY, or a ChatGPT access token as CODEX_ACCESS_TOKEN."

    def launch(self, turn: Turn) -> Launch:
        self.clear_home(turn, self.transcripts(turn.home))
        settings: dict[str, object] = dict(_SETTINGS)
        if turn.role == "adversary":
            settings["project_doc_max_bytes"] = 0  # AGENTS.md in the clone is the Builder's work
        if endpoint := self.endpoint(turn.environ):
            provider = {"name": "harness", "base_url": endpoint, "env_key": "CODEX_API_KEY"}
            settings |= {f"model_providers.harness.{key}": value for key, value in provider.items()}
            settings["model_provider"] = "harness"
        # Its own sandbox keeps .git read-only, so nothing could be committed.
        arguments = ["exec", "--json", "--dangerously-bypass-approvals-and-sandbox"]
        for key, value in settings.items():
            arguments += ["-c", f"{key}={json.dumps(value, ensure_ascii=False)}"]
        arguments += [*self.option("-m", self.settings.model), *self.settings.args]
        arguments += self.option("resume", resumable(turn, self.transcripts(turn.home), "**/*{}.jsonl"))
        env = self.credentials(turn.environ)
        if env.get("OPENAI_API_KEY"):  # `codex exec` does not read that one
            env = {"CODEX_API_KEY": env["OPENAI_API_KEY"]}
        return self.start(turn, [*arguments, "-"], env)

    def stream(self, turn: Turn) -> Stream:
        return _Stream()

    def conversation(self, recording: Recording) -> Conversation:
        return _Stream().conversation(recording.log)

    def transcripts(self, home: Path) -> Path:
        return home / ".codex/sessions"

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(path, _Reader, (".jsonl",), _subagents)


class _Stream(JsonStream):
    session_key = "thread_id"

    def __init__(self) -> None:
        super().__init__()
        self._last = ""
        self._running: set[str] = set()

    def read(self, kind: str, event: JsonObject) -> list[Event]:
        if kind == "turn.completed":
            return [Finished(self._last)]
        if kind in ("error", "turn.failed"):
            return _failure(words(event, "message") or words(event, "error", "message"))
        item = event.get("item")
        if not isinstance(item, dict):
            return []
        if kind == "item.started":
            return self._started(item)
        if kind == "item.completed":
            return self._completed(item)
        return []

    def _started(self, item: JsonObject) -> list[Event]:
        name = words(item, "type")
        if name not in _NO_CALLS:
            self._call(item)
        if name == "command_execution":
            return used("shell", item)
        return used(words(item, "tool") or name, item)

    def _completed(self, item: JsonObject) -> list[Event]:
        name, text = words(item, "type"), words(item, "text")
        if name not in _NO_CALLS:
            self._answer(item)
        if name == "reasoning":
            self.listener.say("", reasoning=text)
        elif name == "agent_message":
            self.listener.say(text)
            self._last = text
            return said(text)
        elif name == "file_change":
            return said("edit: " + ", ".join(words(change, "path") for change in items(item, "changes")))
        return []

    def _call(self, item: JsonObject) -> None:
        given = {part: value for part, value in item.items() if part not in ("id", "type", "tool", *_ENDING)}
        self.listener.call(words(item, "id"), words(item, "tool") or words(item, "type"), given)
        self._running.add(words(item, "id"))

    def _answer(self, item: JsonObject) -> None:
        key = words(item, "id")
        if key not in self._running:  # some items are only reported when they are complete
            self._call(item)
        self._running.discard(key)
        if "aggregated_output" in item:
            self.listener.answer(key, words(item, "aggregated_output"))
        else:
            self.listener.answer(key, json.dumps({part: item[part] for part in _ENDING if part in item}))


def _failure(message: str) -> list[Event]:
    if status := _STATUS.search(message):
        return [api_trouble(message, int(status[1]))]
    if message.startswith("{"):  # of a bad request it gives only the body
        return [api_trouble(message, 400)]
    named = (kind for phrase, kind in _PHRASES.items() if phrase in message.lower())
    return [api_trouble(message, kind=next(named, None))]


class _Usage(Struct):
    input_tokens: Count
    output_tokens: Count
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0


class _Total(Struct):
    total_tokens: int = 0


class _Reply(Struct):
    usage: _Usage
    model: str | None = None
    turn_id: str | None = None
    response_id: str | None = None
    turn_token_usage: _Total | None = None


class _Notice(Struct):
    last_agent_message: str | None = None


class _Line(Struct):
    type: str = ""
    payload: msgspec.Raw = msgspec.Raw(b"{}")


_line = msgspec.json.Decoder(_Line).decode
_reply = msgspec.json.Decoder(_Reply).decode


class _Reader(LineReader):
    def take(self, line: bytes) -> None:
        # `token_count` events repeat these records, and in a fork their totals start at the parent's.
        record = _line(line)
        if record.type == "token_usage_record":
            self.recognised = True
            self._count(record.payload)
        elif record.type == "session_meta":
            self.recognised = True
        elif record.type == "thread.started":
            self.is_stream = True
        elif record.type == "event_msg" and not self.spent:
            self.spent = bool(msgspec.json.decode(record.payload, type=_Notice).last_agent_message)

    def _count(self, payload: msgspec.Raw) -> None:
        try:
            reply = _reply(payload)
        except msgspec.ValidationError as error:
            raise UnknownShape(f"a reply's usage is in an unknown form: {error}") from None
        usage = reply.usage
        tokens = split_cache(
            usage.input_tokens, usage.cached_input_tokens, usage.cache_write_input_tokens, usage.output_tokens
        )
        # A copy of a record agrees in all three. A gateway may give every response the same id.
        so_far = ""
        if reply.turn_token_usage:
            so_far = str(reply.turn_token_usage.total_tokens)
        name = f"{reply.turn_id} {reply.response_id} {so_far}" if reply.response_id else self.place
        self.count(name, reply.model or "", tokens)


def _subagents(rollout: Path) -> Iterator[Path]:
    """The rollouts that descend from this one. They may lie in a later day's folder."""
    if re.fullmatch(r"\d{4}/\d\d/\d\d", "/".join(rollout.absolute().parts[-4:-1])):
        files = rollout.absolute().parents[3].glob("*/*/*/*.jsonl")
    else:
        files = rollout.parent.glob("*.jsonl")
    children: dict[str, list[tuple[Path, str]]] = {}
    for file in filter(Path.is_file, files):
        meta = _meta(file)
        children.setdefault(words(meta, "parent_thread_id"), []).append((file, words(meta, "id")))
    threads = [words(_meta(rollout), "id")]
    for thread in filter(None, threads):
        for file, child in children.pop(thread, []):
            threads.append(child)
            yield file


def _meta(rollout: Path) -> object:
    with rollout.open("rb") as source:
        try:
            return at(json.loads(source.readline(1 << 20)), "payload")
        except (ValueError, RecursionError):
            return None
