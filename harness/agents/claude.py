"""Claude Code."""

from pathlib import Path

import msgspec
from msgspec import Struct

from harness.agents.adapter import CliAgent, resumable
from harness.agents.base import Event, Finished, Launch, Meter, Stream, TroubleKind, Turn
from harness.agents.conversation import Conversation, Recording
from harness.agents.counting.lines import LineReader
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.counting.reader import Count, UnknownShape
from harness.agents.events import (
    JsonObject,
    JsonStream,
    amount,
    at,
    items,
    said,
    text_of,
    total_cost,
    trouble,
    used,
    words,
)
from harness.agents.refusals import api_trouble
from harness.agents.usage import Tokens

# Named one by one, because the CLI refuses --dangerously-skip-permissions as root.
_TOOLS = "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,Agent,Task,Skill,Monitor,WebFetch,WebSearch"
_ERRORS: dict[str, TroubleKind] = {
    "authentication_failed": "auth",
    "rate_limit": "rate-limit",
    "overloaded": "overload",
    "server_error": "overload",
}


class Claude(CliAgent):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    keys = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
    logins = ("CLAUDE_CODE_OAUTH_TOKEN",)
    endpoint_variable = "ANTHROPIC_BASE_URL"
    reports_cost = True
    home_folders = (".claude", ".claude.json")
    key_remedy = (
        "Export ANTHROPIC_API_KEY. For a subscription, run `claude setup-token` and export "
        "what it prints as CLAUDE_CODE_OAUTH_TOKEN."
    )

    def launch(self, turn: Turn) -> Launch:
        self.clear_home(turn, self.transcripts(turn.home))
        arguments = ["-p", "--output-format", "stream-json", "--verbose"]
        arguments += ["--permission-mode", "acceptEdits", f"--allowedTools={_TOOLS}"]
        if turn.role == "adversary":
            # Hooks, servers and instructions in the clone are the Builder's work.
            arguments += ["--setting-sources", "user", "--strict-mcp-config"]
        arguments += self.option("--model", self.settings.model)
        arguments += self.option("--resume", resumable(turn, self.transcripts(turn.home), "*/{}.jsonl"))
        env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        if endpoint := self.endpoint(turn.environ):
            env[self.endpoint_variable] = endpoint
        return self.start(turn, [*arguments, *self.settings.args], env | self.credentials(turn.environ))

    def stream(self, turn: Turn) -> Stream:
        return _Stream()

    def conversation(self, recording: Recording) -> Conversation:
        return _Stream().conversation(recording.log)

    def transcripts(self, home: Path) -> Path:
        return home / ".claude/projects"

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(
            path, _Reader, (".jsonl",), lambda file: [file.parent / file.stem / "subagents"]
        )


class _Stream(JsonStream):
    session_key = "session_id"

    def __init__(self) -> None:
        super().__init__()
        self._costs: list[float | None] = []
        self._error = ""  # the CLI's name for the API's last error
        self._subagents: set[str] = set()
        self._held: list[Event] = []

    def read(self, kind: str, event: JsonObject) -> list[Event]:
        if kind == "assistant":
            self._error = words(event, "error")
            return self._reply(event)
        if kind == "user":
            self._tool_results(event)
        if kind == "system":
            return self._system(words(event, "subtype"), event)
        if kind == "result":
            return self._result(event)
        return []

    def close(self, status: int) -> list[Event]:
        return self._held if status == 0 else []

    def _reply(self, event: JsonObject) -> list[Event]:
        if event.get("error"):
            return []
        events = []
        by_subagent = bool(event.get("parent_tool_use_id"))
        for block in items(event, "message", "content"):
            if at(block, "type") == "tool_use":
                name, arguments = words(block, "name"), at(block, "input")
                self.listener.call(words(block, "id"), name, arguments, by_subagent=by_subagent)
                events += used(name, arguments)
            else:
                self.listener.say(words(block, "text"), words(block, "thinking"), by_subagent=by_subagent)
                events += said(words(block, "text"))
        return events

    def _tool_results(self, event: JsonObject) -> None:
        for block in items(event, "message", "content"):
            if at(block, "type") == "tool_result":
                self.listener.answer(words(block, "tool_use_id"), text_of(at(block, "content")))

    def _system(self, subtype: str, event: JsonObject) -> list[Event]:
        if subtype == "api_retry":
            return [_retried(event)]
        if subtype == "task_started" and words(event, "task_type") == "local_agent":
            self._subagents.add(words(event, "task_id"))
        elif subtype == "task_notification":
            self._subagents.discard(words(event, "task_id"))
        return []

    def _result(self, event: JsonObject) -> list[Event]:
        # `total_cost_usd` includes the turns that this one resumed.
        spent = event.get("model_usage_since_last_result")
        if isinstance(spent, dict):
            self._costs += map(_cost, spent.values())
        else:
            self._costs.append(None)
        text, self._held = words(event, "result"), []
        if event.get("is_error") or event.get("subtype") != "success":  # an API error is a "success"
            text = text or "; ".join(map(str, items(event, "errors"))) or words(event, "subtype")
            status = amount(event, "api_error_status")
            if not (status or self._error):
                return trouble("error", text)  # the text may be the model's own
            return [api_trouble(text, status, kind=_ERRORS.get(self._error), detail=self._error)]
        finished: list[Event] = [Finished(text, total_cost(self._costs))]
        if self._subagents:  # one still works in the background, and another result will follow
            self._held = finished
            return []
        return finished


def _retried(event: JsonObject) -> Event:
    """The CLI would go on retrying a refused key for three minutes."""
    status, name = amount(event, "error_status"), words(event, "error")
    delay = amount(event, "retry_delay_ms")
    wait = delay and delay / 1000
    if status:
        return api_trouble(f"HTTP {status:.0f}: {name}", status, kind=_ERRORS.get(name), retry_after=wait)
    return api_trouble("the API cannot be reached", kind=_ERRORS.get(name, "overload"), retry_after=wait)


def _cost(usage: object) -> float | None:
    """For a model that it does not know, the CLI guesses with another model's prices."""
    if at(usage, "costBasis") == "unknown":
        return None
    return amount(usage, "costUSD")


class _CacheWrites(Struct):
    ephemeral_1h_input_tokens: Count | None = None


class _Usage(Struct):
    input_tokens: Count
    output_tokens: Count
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _CacheWrites | None = None


class _Message(Struct):
    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None


class _Total(Struct, rename="camel"):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0


class _Line(Struct, rename="camel"):
    type: str = ""
    session_id: str | None = None
    stream_session: str | None = msgspec.field(default=None, name="session_id")
    agent_id: str | None = None
    uuid: str | None = None
    start_time: object = None
    message: msgspec.Raw = msgspec.Raw(b"{}")
    tool_use_result: msgspec.Raw = msgspec.Raw()
    model_usage: msgspec.Raw = msgspec.Raw(b"{}")


class _ToolResult(Struct, rename="camel"):
    status: object = None
    agent_id: object = None


_line = msgspec.json.Decoder(_Line).decode
_message = msgspec.json.Decoder(_Message).decode
_OPENING = {"user", "assistant", "summary", "queue-operation", "api-request-route"}


class _Reader(LineReader):
    def take(self, line: bytes) -> None:
        record = _line(line)
        if record.stream_session and not record.session_id:
            self.is_stream = True  # its output counts are those from before each reply
            return
        self.recognised |= record.type in _OPENING
        if record.agent_id:
            self.holds.add(record.agent_id)
        if record.type == "assistant":
            self._reply(record)
        elif record.type == "cost-state":
            # Resumes and forks carry on with the start time, and with the totals.
            totals = msgspec.json.decode(record.model_usage, type=dict[str, _Total])
            self.totals[str(record.start_time)] = {
                model: Tokens(*msgspec.structs.astuple(total)) for model, total in totals.items()
            }
        elif bytes(memoryview(record.tool_use_result)[:1]) == b"{":
            result = msgspec.json.decode(record.tool_use_result, type=_ToolResult)
            if result.status == "completed" and isinstance(result.agent_id, str):
                self.needs.add(result.agent_id)

    def _reply(self, record: _Line) -> None:
        try:
            message = _message(record.message)
        except msgspec.ValidationError as error:
            raise UnknownShape(f"a reply's usage is in an unknown form: {error}") from None
        if message.model == "<synthetic>":  # the CLI's own error notice
            return
        if (usage := message.usage) is None:
            raise UnknownShape("a reply has no usage")
        tokens = Tokens(
            usage.input_tokens,
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
            usage.output_tokens,
        )
        for_an_hour = (usage.cache_creation or _CacheWrites()).ephemeral_1h_input_tokens or 0
        # The id is repeated for each content block, and again in the file of a fork.
        self.count(message.id or record.uuid or self.place, message.model or "", tokens, for_an_hour)
