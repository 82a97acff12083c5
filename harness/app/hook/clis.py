"""Where each agent CLI keeps a project's hooks, and the line that it is to run."""

import json
import re
import shlex
import sys
from collections.abc import Mapping
from typing import NamedTuple

SECONDS = 600
MARK = "harness hook run"  # is in every line that calls the hook
_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop"}
_COULD_NOT_RUN = "harness: the hook could not run, so nothing was verified. `harness doctor` says why."


class Cli(NamedTuple):
    file: str
    to_do: str  # what is left for the user after installing
    events: Mapping[str, str] = _EVENTS  # its names for ours
    time_unit: int = 1  # so many make a second
    folder_variable: str = ""  # names the project's folder, wherever the agent has gone
    has_groups: bool = True  # or else its file has a version, and lists the entries themselves
    has_live_transcript: bool = False  # it is written after each step of the agent
    switches: tuple[str, ...] = ()  # the files that can switch hooks off; the first that says anything counts


CLIS = {
    "claude": Cli(
        ".claude/settings.json",
        "Start a new Claude Code session in this folder, not in one below it, and trust the folder if asked.",
        folder_variable="CLAUDE_PROJECT_DIR",
        has_live_transcript=True,
        switches=(".claude/settings.local.json", ".claude/settings.json", "~/.claude/settings.json"),
    ),
    "codex": Cli(
        ".codex/hooks.json",
        "Start Codex here, trust the folder, and approve the three hooks when it asks (or later, with "
        "/hooks). Without that approval it skips them in silence.",
        has_live_transcript=True,
        switches=(".codex/config.toml", "~/.codex/config.toml"),
    ),
    "gemini": Cli(
        ".gemini/settings.json",
        "Start a new Gemini CLI session in this folder, not in one below it, and trust the folder. "
        "It warns once of the new hooks.",
        _EVENTS | {"prompt": "BeforeAgent", "stop": "AfterAgent"},
        time_unit=1000,
        folder_variable="GEMINI_PROJECT_DIR",
        switches=(".gemini/settings.json", "~/.gemini/settings.json"),
    ),
    "opencode": Cli(".opencode/plugins/harness.js", "Start opencode here again."),
    "cursor": Cli(
        ".cursor/hooks.json",
        "Open this folder in Cursor, trust it, and start a new chat.",
        {
            "start": "sessionStart",
            "prompt": "beforeSubmitPrompt",
            "reply": "afterAgentResponse",
            "stop": "stop",
        },
        folder_variable="CURSOR_PROJECT_DIR",
        has_groups=False,
    ),
    "copilot": Cli(
        ".github/hooks/harness.json",
        "Start Copilot CLI in this folder, and trust the folder.",
        has_groups=False,
        switches=(
            ".github/hooks/harness.json",
            ".github/copilot/settings.local.json",
            ".github/copilot/settings.json",
            "~/.copilot/settings.json",
        ),
    ),
}


def command_line(agent: str, event: str, seconds: int, python: str = sys.executable) -> str:
    """It always exits 0, as some statuses would block, and it reads the same in every shell.

    The CLI's PATH may lack this installation, and a colleague's machine may lack its path, so it tries both.
    """
    run = f"{MARK} {agent} {event} --timeout {seconds}"
    told = {"systemMessage": _COULD_NOT_RUN}
    if agent == "copilot":
        told = {"type": "progress", "message": _COULD_NOT_RUN}
    failed = shlex.quote(json.dumps(told))
    return f"{shlex.quote(python)} -P -m {run} 2>/dev/null || {run} 2>/dev/null || echo {failed}"


def is_only_ours(line: str) -> bool:
    """Whether it only calls the hook. Any other line is the user's, to be neither changed nor run."""
    if re.fullmatch(rf"{MARK} \w+ \w+( --timeout \d+)?", line.strip()):
        return True
    found = re.match(rf"(.+?) -P -m {MARK} (\w+) (\w+) --timeout (\d+) ", line)
    if not found:
        return False
    python = found[1].replace("'\"'\"'", "\0").strip("'").replace("\0", "'")
    return line == command_line(found[2], found[3], int(found[4]), python)
