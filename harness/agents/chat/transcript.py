"""A turn's transcript: a file with the request, the server's response, and what was wrong with that."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from harness.agents.conversation import Conversation
from harness.agents.counting.lines import LineReader
from harness.agents.counting.reader import UnknownShape, completion_tokens
from harness.agents.events import amount, at, items, text_of, words
from harness.agents.usage import Tokens


class Transcript:
    def __init__(self, folder: Path) -> None:
        earlier = sorted(folder.glob("*.jsonl"))
        self.file = folder / f"{len(earlier) + 1:04}-{os.urandom(4).hex()}.jsonl"
        self.replies = 0  # that the role has had before this turn
        self.last_fault = ""  # of the latest of them
        for file in earlier:
            bodies = {words(record, "type"): at(record, "body") for record in records(file)}
            if "response" in bodies and "server-fault" not in bodies:
                self.replies += 1
                self.last_fault = words(bodies, "bad-reply")

    def add(self, kind: str, body: object) -> None:
        record = {"type": kind, "at": datetime.now(UTC).isoformat(timespec="milliseconds"), "body": body}
        with self.file.open("a", encoding="utf-8", errors="replace") as out:
            out.write(json.dumps(record, ensure_ascii=False) + "\n")


def records(file: Path) -> list[object]:
    """Up to a line that a kill tore."""
    found = []
    for line in file.read_bytes().splitlines():
        try:
            found.append(json.loads(line))
        except ValueError:
            break
    return found


def conversation_in(file: Path) -> Conversation:
    found = Conversation()
    if not file.is_file():
        return found
    for record in records(file):
        for message in items(record, "body", "messages")[-1:]:
            found.prompt = words(message, "content")
        for choice in items(record, "body", "choices")[:1]:
            reply = at(choice, "message")
            found.say(text_of(at(reply, "content")), words(reply, "reasoning_content"))
    return found


def reply_tokens(response: object) -> Tokens:
    """Some servers count reasoning in the total alone."""
    tokens = completion_tokens(at(response, "usage"))
    return tokens + Tokens(output=max(0, int(amount(response, "usage", "total_tokens") or 0) - tokens.total))


class ChatReader(LineReader):
    def take(self, line: bytes) -> None:
        record = msgspec.json.decode(line)
        kind, body = at(record, "type"), at(record, "body")
        self.recognised |= kind == "request" and at(body, "messages") is not None
        if kind == "response":
            try:
                self.count(self.place, words(body, "model"), reply_tokens(body))
            except (UnknownShape, msgspec.ValidationError):
                raise UnknownShape("the server did not say how many tokens its reply took") from None
