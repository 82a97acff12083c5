"""mini-swe-agent."""

import re
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import msgspec
import yaml

from harness.agents.adapter import AnyModelAgent, write_setting
from harness.agents.base import Event, Finished, Launch, Meter, Stream, TroubleKind, Turn
from harness.agents.conversation import Conversation, Recording
from harness.agents.counting.document import values
from harness.agents.counting.meter import TranscriptMeter
from harness.agents.counting.reader import UNRECORDED, Reader, UnknownShape, completion_tokens
from harness.agents.events import amount, at, items, said, text_of, total_cost, trouble, words
from harness.agents.refusals import CHECK_MODEL, api_trouble

FOLDER = ".mini-trajectories"
# Its built-in settings. Plain "mini.yaml" would find a file of that name in the clone first.
_DEFAULTS = "../config/mini.yaml"
_ENV = {
    "MSWEA_CONFIGURED": "true",
    "MSWEA_SILENT_STARTUP": "1",
    "MSWEA_COST_TRACKING": "ignore_errors",  # or it crashes on a model that it has no price for
    "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "5",  # a minute of silence, and then the loop's back-off
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
_STEP = re.compile(r"mini-swe-agent \((step \d+),")
# litellm has no exception for some statuses, such as 402, but the one that it caught names them.
_STATUS = re.compile(r"^[\w.]+: (?:Error code: |(?:Client|Server) error ')(\d{3})\b", re.MULTILINE)
_EXITS: dict[str, TroubleKind] = {
    "AuthenticationError": "auth",
    "PermissionDeniedError": "auth",
    "RateLimitError": "rate-limit",
    "InternalServerError": "overload",
    "ServiceUnavailableError": "overload",
    "BadGatewayError": "overload",
    "APIConnectionError": "overload",
    "Timeout": "overload",
}


class MiniSweAgent(AnyModelAgent):
    program = "mini"
    package = "mini-swe-agent"
    installer = "pipx install"
    home_folders = (".config/mini-swe-agent",)
    provider_keys: ClassVar = {
        "together_ai": ("TOGETHERAI_API_KEY",),
        "ollama": (),
        "ollama_chat": (),
    }

    def launch(self, turn: Turn) -> Launch:
        self.clear_home(turn, self.transcripts(turn.home))
        model = self.settings.model
        # The prompt goes in a file, as one argument holds only 128 KB. The limits are the harness's.
        settings: dict[str, object] = {"run": {"task": turn.prompt}, "agent": {"cost_limit": 0}}
        if self.settings.endpoint:
            settings["model"] = {"model_kwargs": {"api_base": self.settings.endpoint}}
            model = f"openai/{model}"
        file = write_setting(turn.home, ".mini-turn.yaml", yaml.safe_dump(settings))
        # Every start has a file of its own, so that a retry does not overwrite what was spent.
        output = write_setting(turn.home, f"{FOLDER}/{_newest(turn.home) + 1}.json", "")
        arguments = ["-c", _DEFAULTS, "-c", str(file), "-o", str(output), "-y", "--exit-immediately"]
        arguments += [*self.option("-m", model), *self.settings.args]
        launch = self.start(turn, arguments, _ENV | self.credentials(turn.environ))
        return msgspec.structs.replace(launch, stdin="")

    def stream(self, turn: Turn) -> Stream:
        return _Stream(turn.home)

    def conversation(self, recording: Recording) -> Conversation:
        found = Conversation()
        for file in sorted((recording.transcripts / FOLDER).glob("*.json")):
            with suppress(OSError, ValueError):
                messages = list(values(file, "messages.item"))
                if _belong_to(recording, messages):
                    for message in messages:
                        _recall(message, found)
        return found

    def transcripts(self, home: Path) -> Path:
        return home / FOLDER

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(path, _Reader, (".json",))


def _newest(home: Path) -> int:
    names = (file.stem for file in (home / FOLDER).glob("*.json"))
    return max((int(name) for name in names if name.isdecimal() and len(name) < 10), default=0)


def _belong_to(recording: Recording, messages: list[object]) -> bool:
    """Its trajectories are only numbered, so the time tells which one is this turn's."""
    for message in messages:
        if written := amount(message, "extra", "timestamp"):
            # It takes over a second to start, so no reply falls in the second in which its turn began.
            return recording.started < int(written) <= recording.ended
    return False


def _recall(message: object, found: Conversation) -> None:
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


class _Stream:
    """Its stdout is prose, so the outcome comes from the trajectory."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._step = ""

    def feed(self, line: str) -> list[Event]:
        if step := _STEP.match(line):
            self._step = step[1]
        elif self._step and line.strip():
            text, self._step = f"{self._step}: {line}", ""
            return said(text)
        return []

    def close(self, status: int) -> list[Event]:
        file = self._home / FOLDER / f"{_newest(self._home)}.json"
        if not file.is_file():
            return []
        last: object = None
        costs = []
        try:
            for last in values(file, "messages.item"):
                if _response(last) is not None:
                    costs.append(amount(last, "extra", "cost"))
        except (OSError, ValueError):
            return []
        ending = words(last, "extra", "exit_status")
        if ending == "Submitted":
            return [Finished(words(last, "extra", "submission"), total_cost(costs))]
        return _failure(ending, last) if ending else []


def _failure(ending: str, last: object) -> list[Event]:
    message, traceback = words(last, "content") or ending, words(last, "extra", "traceback")
    if "litellm" not in traceback and ending not in _EXITS:
        return trouble("error", message)  # one of its own limits, or a crash
    if "LLM Provider NOT provided" in message:
        return trouble("auth", message, remedy=CHECK_MODEL)
    status = _STATUS.search(traceback)
    return [api_trouble(message, int(status[1]) if status else None, kind=_EXITS.get(ending))]


def _response(message: object) -> object:
    """A reply that could not be parsed is kept with the "user" message that complains about it."""
    if at(message, "object") == "response":
        return message
    return at(message, "extra", "response")


class _Reader(Reader):
    _whole = False  # it has been read to its end before

    def refresh(self) -> None:
        self.fault = None
        self.notes["open"] = UNRECORDED
        try:
            for info in values(self.file, "info"):
                if at(info, "mini_version"):
                    self.recognised = True
                    self.spent |= at(info, "exit_status") == "Submitted"
                    self.spent |= (amount(info, "model_stats", "api_calls") or 0) > 1  # one may have failed
            for index, message in enumerate(values(self.file, "messages.item")):
                self._take(index, message)
            self._whole = self.foreign = True
        except (UnknownShape, msgspec.ValidationError) as error:
            self.recognised, self.fault = True, f"a reply's usage is in an unknown form: {error}"
        except ValueError as error:
            # The file is written anew after each step, so a torn one has lost earlier replies too.
            self.foreign = self.file.stat().st_size > 0
            if self.recognised and not self._whole:
                self.fault = str(error)

    def _take(self, index: int, message: object) -> None:
        role, response = at(message, "role"), _response(message)
        if role == "exit":
            self.notes.pop("open", None)
        if response is None and role != "assistant":
            return
        name = f"{at(message, 'extra', 'timestamp') or self.file} {index}"
        self.count(name, words(response, "model"), completion_tokens(at(response, "usage")))
