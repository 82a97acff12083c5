"""The adapter. Like the others it describes a process, so the same watchdog and sandbox apply."""

import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

import harness
from harness.agents.adapter import endpoint_problems, may_send, write_setting
from harness.agents.base import Action, Event, Finished, Launch, Meter, Session, Stream, Trouble, Turn
from harness.agents.chat.job import FOLDER, Job
from harness.agents.chat.transcript import ChatReader, conversation_in
from harness.agents.conversation import Conversation, Recording
from harness.agents.counting.meter import TranscriptMeter
from harness.config import SETTINGS_FILE, AgentSettings

_MAX_BYTES = 400_000
_OWN_FIELDS = ("messages", "stream")
# With -I nothing is imported from the clone, which may hold a json.py of its own.
_START = "import sys; sys.path += sys.argv[1:]; from harness.agents.chat.program import main; main()"
_EVENTS: dict[str, type[Event]] = {kind.__name__: kind for kind in (Session, Action, Finished, Trouble)}


class Chat:
    key_remedy = "Export the endpoint's key, and name its variable, such as OPENAI_API_KEY, under `env`."
    needs_environment = False

    def __init__(self, settings: AgentSettings) -> None:
        self.settings = settings

    def version(self) -> str | None:
        return None

    def problems(self, environ: Mapping[str, str]) -> list[str]:
        endpoint = self._endpoint(environ)
        found = endpoint_problems(endpoint)
        if not endpoint:
            found.append("Set `endpoint` to a Chat Completions server, such as http://localhost:8000/v1.")
        for argument in self.settings.args:
            if not re.match(r"\w+=", argument) or argument.partition("=")[0] in _OWN_FIELDS:
                found.append(
                    f"{argument!r} in `args` cannot be used. Each is a field of the request other than "
                    "`messages` and `stream`, such as top_p=0.9."
                )
        return found

    def launch(self, turn: Turn) -> Launch:
        settings, key = self.settings, self._key_variable(turn.environ)
        write_setting(turn.home, f"{FOLDER}/.keep", "")
        job = Job(
            endpoint=self._endpoint(turn.environ),
            key_variable=key,
            fields=self._fields(turn.repeat),
            system=settings.system,
            prompt=turn.prompt.encode(errors="replace").decode(),
            max_bytes=settings.max_bytes or _MAX_BYTES,
            writes_files=turn.role == "builder" and not turn.answer_file,
            answer_file=turn.answer_file,
            read_only=turn.read_only,
            withheld=(*turn.withheld, SETTINGS_FILE),
            transcripts=str(self.transcripts(turn.home)),
        )
        packages = [Path(str(module.__file__)).parent for module in (harness, msgspec)]
        return Launch(
            [sys.executable, "-I", "-c", _START, *(str(package.parent) for package in packages)],
            json.dumps(msgspec.to_builtins(job)),
            {key: turn.environ[key]} if key else {},
            _needed_folders(packages),
        )

    def stream(self, turn: Turn) -> Stream:
        return _Stream()

    def conversation(self, recording: Recording) -> Conversation:
        return conversation_in(recording.transcripts / FOLDER / f"{recording.session}.jsonl")

    def transcripts(self, home: Path) -> Path:
        return home / FOLDER

    def meter(self, path: Path) -> Meter:
        return TranscriptMeter(path, ChatReader, (".jsonl",))

    def _endpoint(self, environ: Mapping[str, str]) -> str:
        return self.settings.endpoint or environ.get("OPENAI_BASE_URL", "")

    def _key_variable(self, environ: Mapping[str, str]) -> str | None:
        """With a key of its own under `env`, even an unset one, OpenAI's is never sent."""
        own = [name for name in self.settings.env if name.upper().endswith(("KEY", "TOKEN"))]
        for name in own or ["OPENAI_API_KEY"]:
            if environ.get(name) and may_send(name, self.settings, environ):
                return name
        return None

    def _fields(self, repeat: int) -> dict[str, object]:
        settings = self.settings
        fields: dict[str, object] = {
            "model": settings.model,
            "temperature": settings.temperature,
            "seed": 1 if settings.seed is None else settings.seed,
            "max_tokens": settings.max_tokens,
        }
        for name, _, text in (argument.partition("=") for argument in settings.args):
            fields[name] = text
            with suppress(msgspec.DecodeError):
                fields[name] = msgspec.json.decode(text)
        if isinstance(seed := fields["seed"], int):
            fields["seed"] = seed + repeat - 1
        return {name: value for name, value in fields.items() if value is not None}


def _needed_folders(packages: list[Path]) -> list[Path]:
    """Python and its libraries may lie in the user's home, which the sandbox hides."""
    ours, library = packages
    folders = [ours, library.parent, Path(sys.prefix), Path(sys.base_prefix)]
    # Folders at the top are never hidden, and a home or ~/.local holds far more than Python.
    too_wide = (Path.home(), Path.home() / ".local")
    return [folder for folder in dict.fromkeys(folders) if len(folder.parts) > 2 and folder not in too_wide]


class _Stream:
    """The program prints the events themselves: a name, and then the fields as JSON."""

    def feed(self, line: str) -> list[Event]:
        name, _, fields = line.partition(" ")
        with suppress(KeyError, ValueError, msgspec.DecodeError):
            return [msgspec.json.decode(fields, type=_EVENTS[name])]
        return []

    def close(self, status: int) -> list[Event]:
        return []
