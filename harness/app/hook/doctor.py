"""Testing the hooks that are installed in a project."""

import json
import re
import subprocess
from pathlib import Path

from harness.app.hook.clis import CLIS, MARK, command_line
from harness.app.hook.focus import rules_for
from harness.app.hook.install import installed_lines, switched_off
from harness.app.hook.note import read_focus
from harness.app.hook.run import ALIVE, PROBE
from harness.errors import HarnessError
from harness.project.project import Project
from harness.report.doctor import Diagnosis


def diagnose_hooks(project: Project) -> list[Diagnosis]:
    """One for each CLI whose project settings hold our hook."""
    found = []
    for agent, cli in CLIS.items():
        file = project.root / cli.file
        if file.is_file() and MARK.encode() in file.read_bytes():
            try:
                found.append(Diagnosis(f"{agent} hook", True, True, _test(project, agent)))
            except HarnessError as error:
                found.append(Diagnosis(f"{agent} hook", False, True, str(error)))
    return found


def _test(project: Project, agent: str) -> str:
    cli, lines = CLIS[agent], installed_lines(project.root, agent)
    again = f"run `harness hook install {agent}` again"
    if switched_off(project.root, agent):
        raise HarnessError(f"{cli.file} switches all hooks off")
    for event, name in cli.events.items():
        if not _is_as_written(agent, event, lines.get(event, "")):
            raise HarnessError(f"{cli.file}: the entry for {name} is missing or was edited; {again}")
    if not _answers(lines["stop"], project.root):
        raise HarnessError(f"{cli.file}: its line finds no harness that answers; {again}")
    phases = ", ".join(phase.name for phase in rules_for(project, read_focus(project.root)).phases)
    approval = ". Codex runs it only once you have approved it (/hooks)" if agent == "codex" else ""
    return f"it runs, and the focus is {phases or 'off'}{approval}"


def _is_as_written(agent: str, event: str, line: str) -> bool:
    """No other line is run here, as the file may have come with a clone."""
    found = re.match(r"(\S+|'[^']*') -P -m .*? --timeout (\d+) ", line)
    return bool(found and line == command_line(agent, event, int(found[2]), found[1].strip("'")))


def _answers(line: str, root: Path) -> bool:
    sent = json.dumps({"session_id": PROBE, "cwd": str(root)})
    try:
        done = subprocess.run(
            line, shell=True, input=sent, cwd=root, capture_output=True, text=True, timeout=60, check=False
        )
    except subprocess.TimeoutExpired:
        return False
    return ALIVE in done.stdout
