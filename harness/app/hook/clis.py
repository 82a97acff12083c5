"""Where each agent CLI keeps a project's hooks, and the line that it is to run."""

import json
import shlex
import sys
from collections.abc import Mapping
from typing import NamedTuple

SECONDS = 600
MARK = "harness hook run"  # what tells our entries from the user's own
_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop"}
_COULD_NOT_RUN = "harness: the hook could not run, so nothing was verified. `harness doctor` says why."


class Cli(NamedTuple):
    file: str
    to_do: str  # what is left for the user after installing
    events: Mapping[str, str] = _EVENTS  # its names for ours
    time_unit: int = 1  # so many make a second
    folder_variable: str = ""  # names the project's folder, wherever the agent has gone


CLIS = {
    "claude": Cli(
        ".claude/settings.json",
        "Start a new Claude Code session in this folder, not in one below it, and trust the folder if asked.",
        folder_variable="CLAUDE_PROJECT_DIR",
    ),
    "codex": Cli(
        ".codex/hooks.json",
        "Start Codex here, trust the folder, and approve the three hooks when it asks (or later, with "
        "/hooks). Without that approval it skips them in silence.",
    ),
    "gemini": Cli(
        ".gemini/settings.json",
        "Start a new Gemini CLI session in this folder, not in one below it, and trust the folder. "
        "It warns once of the new hooks.",
        _EVENTS | {"prompt": "BeforeAgent", "stop": "AfterAgent"},
        time_unit=1000,
        folder_variable="GEMINI_PROJECT_DIR",
    ),
    "opencode": Cli(
        ".opencode/plugins/harness.js",
        "Start opencode here again. Only interactive sessions are held to the gates: "
        "`opencode run` ends without waiting for a plug-in.",
    ),
}


def command_line(agent: str, event: str, seconds: int, python: str = sys.executable) -> str:
    """It always exits 0, as some statuses would block, and it reads the same in every shell.

    The CLI's PATH may lack this installation, and a colleague's machine may lack its path, so it tries both.
    """
    run = f"{MARK} {agent} {event} --timeout {seconds}"
    failed = shlex.quote(json.dumps({"systemMessage": _COULD_NOT_RUN}))
    return f"{shlex.quote(python)} -P -m {run} 2>/dev/null || {run} 2>/dev/null || echo {failed}"
