"""Testing the hooks that are installed in a project."""

import json
import subprocess
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.app.hook.clis import CLIS, MARK
from harness.app.hook.focus import in_focus
from harness.app.hook.install import installed_lines, users_lines
from harness.app.hook.run import ALIVE, PROBE
from harness.app.hook.state import Checkout
from harness.errors import HarnessError
from harness.project.project import Project
from harness.report.doctor import Diagnosis
from harness.system.textfile import read_text


def diagnose_hooks(project: Project) -> list[Diagnosis]:
    """One for each CLI whose project settings hold our hook."""
    found = []
    for agent, cli in CLIS.items():
        file = project.root / cli.file
        if file.is_file() and MARK.encode() in file.read_bytes():
            try:
                found.append(_diagnosis(project, agent))
            except HarnessError as error:
                found.append(Diagnosis(f"{agent} hook", False, True, str(error)))
    return found


def _diagnosis(project: Project, agent: str) -> Diagnosis:
    """Raises if the hook would not run. Where the user has chosen so, nothing is missing."""
    name, cli, lines = f"{agent} hook", CLIS[agent], installed_lines(project.root, agent)
    again = f"run `harness hook install {agent}` again"
    if switch := _switch(project.root, agent, lines.values()):
        raise HarnessError(f"it is switched off in {switch}")
    for event, theirs in cli.events.items():
        if event not in lines:
            raise HarnessError(f"{cli.file}: the entry for {theirs} is missing; {again}")
    if agent == "opencode" and b"export default" not in (project.root / cli.file).read_bytes():
        raise HarnessError(f"{cli.file}: opencode 2 does not load this plug-in; {again}")
    if users_lines(project.root, agent):  # the file may have come with a clone
        return Diagnosis(name, False, False, f"{cli.file}: an entry was edited, so it was not tried")
    if not _answers(lines["stop"], project.root):
        raise HarnessError(f"{cli.file}: its line finds no harness that answers; {again}")
    focus = Checkout(project.root).focus()
    if focus.off:
        return Diagnosis(name, False, False, "it is switched off; `harness hook focus --default` undoes that")
    detail = "it runs"
    if phases := in_focus(project, focus):
        detail += f", and the focus is {', '.join(phases)}"
    if agent == "codex":
        detail += ". Codex runs it only once you have approved it (/hooks)"
    return Diagnosis(name, True, True, detail)


def _switch(root: Path, agent: str, lines: Iterable[str]) -> str | None:
    """The file that switches the hook off, if one does."""
    for name in CLIS[agent].switches:
        settings = _settings(root / Path(name).expanduser())
        gemini, codex = _table(settings, "hooksConfig"), _table(settings, "features")
        if any(line in str(each) for line in lines for each in gemini.get("disabled") or ()):
            return name
        is_on = gemini.get("enabled", codex.get("hooks", codex.get("codex_hooks")))
        if "disableAllHooks" in settings:
            is_on = not settings["disableAllHooks"]
        if is_on is not None:
            return None if is_on else name
    return None


def _settings(file: Path) -> dict[str, Any]:
    with suppress(HarnessError, ValueError):
        text = read_text(file, file.name)
        settings = tomllib.loads(text) if file.suffix == ".toml" else json.loads(text)
        if isinstance(settings, dict):
            return settings
    return {}


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    table = settings.get(key)
    return table if isinstance(table, dict) else {}


def _answers(line: str, root: Path) -> bool:
    sent = json.dumps({"session_id": PROBE, "cwd": str(root)})
    try:
        done = subprocess.run(
            line, shell=True, input=sent, cwd=root, capture_output=True, text=True, timeout=60, check=False
        )
    except subprocess.TimeoutExpired:
        return False
    return ALIVE in done.stdout
