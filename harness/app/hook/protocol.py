"""What the CLIs send, and how each of them wants its answer."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.app.hook.clis import CLIS
from harness.errors import HarnessError
from harness.system.digests import digest
from harness.system.text import one_line, printable

OUR_WORDS = "harness checked your change"  # how each message to the agent starts
_MOST_LINES = 3
_RELAY = f"{OUR_WORDS}. This is for the user, so repeat it in one sentence and change nothing:"
_LASTING = re.compile(
    r"\b(dev|serve|server|runserver|watch\w*|uvicorn|gunicorn|nodemon|storybook|tail -[fF]|compose up"
    r"|(npm|yarn|pnpm|bun)( run)? start|flask run)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Call:
    """One event. A field that has an unexpected type counts as absent."""

    agent: str
    fields: Mapping[str, Any]
    sent: bytes = b""

    @classmethod
    def read(cls, agent: str, sent: bytes) -> "Call":
        try:
            fields = json.loads(sent.decode("utf-8-sig", errors="replace"))
        except ValueError as error:
            raise HarnessError(f"the hook's input is not JSON ({error})") from None
        call = cls(agent, fields if isinstance(fields, dict) else {}, sent)
        if not call.session_id:
            raise HarnessError("the hook's input names no session")
        return call

    def text(self, *names: str) -> str:
        """The first of these fields that has any."""
        values = (self.fields.get(name) for name in names)
        return next((value for value in values if value and isinstance(value, str)), "")

    @property
    def session_id(self) -> str:
        return self.text("conversation_id", "session_id", "sessionId")

    @property
    def session(self) -> str:
        """As the name of a file."""
        return f"{self.agent}-{digest(self.session_id.encode(errors='replace'))}"

    @property
    def folder(self) -> Path:
        roots = self.fields.get("workspace_roots")
        if self.text("cwd") or not (roots and isinstance(roots, list)):
            return Path(self.text("cwd")).resolve()
        folders = [Path(str(root)).resolve() for root in roots]
        return Path.cwd() if Path.cwd() in folders else folders[0]

    @property
    def transcript(self) -> str:
        return self.text("transcript_path", "transcriptPath")

    def is_from_the_user(self, *, was_sent_back: bool) -> bool:
        """Some CLIs pass on our own answer as a prompt, or the news that a background task has ended."""
        prompt = self.text("prompt").lstrip()
        if was_sent_back and OUR_WORDS in prompt:
            return False
        return not prompt.startswith((OUR_WORDS, "<task-notification>"))

    @property
    def is_cut_short(self) -> bool:
        """Whether the agent does not mean to be done: it only plans, was interrupted, or met an error."""
        return self.text("permission_mode") == "plan" or self.text("status") in ("aborted", "error")

    @property
    def reply(self) -> str:
        said = self.text("last_assistant_message", "prompt_response", "text")
        if said or self.agent != "copilot":
            return said
        with suppress(OSError, ValueError, LookupError, TypeError):
            for line in reversed(Path(self.transcript).read_bytes().splitlines()):
                if b"assistant.message" in line and json.loads(line)["type"] == "assistant.message":
                    return str(json.loads(line)["data"]["content"])
        return ""

    def awaited(self, known: list[str]) -> list[str]:
        """The background tasks that this stop waits for. `known` gains the ids of all that run.

        A job cannot be told from a server for sure, so one is waited for again only if the agent says so.
        """
        listed = self.fields.get("background_tasks")
        tasks = [Call(self.agent, task) for task in listed or () if isinstance(task, dict)]
        found = []
        for task in tasks:
            if task.text("status") not in ("", "running", "pending"):
                continue
            name = task.text("id", "command", "description")
            is_an_agent = task.text("type") in ("subagent", "workflow")
            is_a_server = _LASTING.search(task.text("command", "description"))
            is_expected = name not in known or re.search(r"\b[Ww]ait", self.reply)
            if is_an_agent or (is_expected and not is_a_server):
                found.append(one_line(task.text("description", "command", "type"), 60))
            if name not in known:
                known.append(name)
        return found


@dataclass
class Answer:
    to_user: list[str] = field(default_factory=list)  # the most important first
    is_news: bool = False  # the user has to hear it, even at the cost of a message to the agent
    context: str = ""  # for the agent, before it works
    block: str = ""  # for the agent, which must go on

    def has_room(self, reserved: int) -> bool:
        return len(self.to_user) + reserved < _MOST_LINES

    def spelled(self, agent: str, event: str) -> str:
        lines = [one_line(line, 400) for line in dict.fromkeys(self.to_user)]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = ["; ".join(lines[_MOST_LINES - 1 :])]
        lines = [f"harness: {line}" for line in lines]
        if agent == "cursor":
            objects = [self._for_cursor(event, lines)]
        elif agent == "copilot":
            objects = [{"type": "progress", "message": line} for line in lines]
            objects.append(self._decision() | _unless_empty(additionalContext=self.context))
        else:  # Codex drops an answer that has any other key
            context = {"hookEventName": CLIS[agent].events.get(event), "additionalContext": self.context}
            told = _unless_empty(hookSpecificOutput=self.context and context, systemMessage="\n".join(lines))
            objects = [self._decision() | told]
        return "".join(f"{json.dumps(each)}\n" for each in objects if each)

    def _decision(self) -> dict[str, object]:
        return {"decision": "block", "reason": printable(self.block)} if self.block else {}

    def _for_cursor(self, event: str, lines: list[str]) -> dict[str, object]:
        """It has no field for the user, who does see a follow-up."""
        if event == "start":
            return _unless_empty(additional_context=self.context)
        if event == "stop" and self.block:
            return {"followup_message": printable(self.block)}
        if event == "stop" and self.is_news:
            return {"followup_message": "\n".join([_RELAY, *lines])}
        return {}


def _unless_empty(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}
