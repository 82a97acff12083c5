"""Any program as an agent: a line for bash, with the prompt on stdin."""

import re
import shlex
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from harness.agents.base import Action, Event, Finished, Launch, Meter, Stream, Turn
from harness.agents.usage import Usage
from harness.config import AgentSettings

_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|ruby|perl|exec|source|\.")
_MOST_LINES = 200  # of its message


class Command:
    key_remedy = "name the variable that holds its key under the agent's `env`"

    def __init__(self, settings: AgentSettings) -> None:
        self.settings = settings

    def version(self) -> str | None:
        return None

    def problems(self, environ: Mapping[str, str]) -> list[str]:
        if self.settings.run:
            return []
        return ["the `command` agent needs a `run` line in harness.yaml"]

    def launch(self, turn: Turn) -> Launch:
        line = " ".join([(self.settings.run or "").rstrip(), *map(shlex.quote, self.settings.args)])
        env = {"HARNESS_MODEL": self.settings.model} if self.settings.model else {}
        return Launch(["bash", "-c", line], turn.prompt, env, _scripts(line))

    def stream(self, turn: Turn) -> Stream:
        return _PlainText()

    def transcripts(self, home: Path) -> Path | None:
        return None

    def meter(self, path: Path) -> Meter:
        return _Unmeasured(self.settings.agent)


def _words(line: str) -> list[str]:
    """The words of the line's first command."""
    lexer = shlex.shlex(line.lstrip().partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if word[:1] in tuple("();<>|&"):
                break
            words.append(word)
    except ValueError:
        pass  # a quote that closes on a later line
    return words


def _scripts(line: str) -> list[Path]:
    """The program and the script that the line starts, which must run even from a hidden folder."""
    words = [word for word in _words(line) if not word.startswith("-") and "=" not in word][:2]
    if words and not _INTERPRETER.fullmatch(Path(words[0]).name):
        words = words[:1]
    return [Path(word) for word in words if word.startswith("/") and Path(word).is_file()]


class _PlainText:
    """Its output is only ever shown. Nothing in it can mean a rate limit or a result."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_MOST_LINES)
        self._printed = 0

    def feed(self, line: str) -> list[Event]:
        self._lines.append(line.rstrip())
        self._printed += 1
        return [Action(line)] if line.strip() else []

    def close(self, status: int) -> list[Event]:
        if status:
            return []
        lines = list(self._lines)
        if self._printed > len(lines):
            lines.insert(0, f"[... {self._printed - len(lines):,} earlier lines are in the turn's log ...]")
        return [Finished("\n".join(lines).strip("\n"))]


class _Unmeasured:
    def __init__(self, agent: str) -> None:
        self._agent = agent

    def read(self) -> Usage:
        return Usage(None, [f"the {self._agent} agent keeps no transcript"])
