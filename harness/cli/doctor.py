"""`harness doctor`"""

import os
import re
import shutil
import subprocess

import click

from harness.agents import registry
from harness.app.hook.doctor import diagnose_hooks
from harness.app.hook.install import project_root
from harness.cli.common import emit_json, json_option
from harness.config import AgentSettings
from harness.errors import HarnessError
from harness.project.project import Project
from harness.report.console import console
from harness.report.doctor import Diagnosis, show_diagnoses
from harness.system.sandbox import bubblewrap_problem


@click.command()
@json_option
def command(as_json: bool) -> int:
    """Say which of git, bash, the sandbox, the agents and the installed hooks work, and how to mend each.

    It exits 1 only if something is missing that `verify`, a hook or a default variant needs.
    """
    project = Project.find()
    settings = project.settings
    problem = bubblewrap_problem()
    found = [
        _tool("git", (2, 31)),
        _tool("bash", (3, 2)),
        Diagnosis("sandbox", not problem, settings.sandbox == "required", problem or "bubblewrap"),
    ]
    used = [
        agent for v in settings.variants.values() if v.default for agent in (v.builder, v.adversary) if agent
    ]
    for name in dict.fromkeys([*registry.CLI_AGENTS, *registry.plugins(), *(agent.agent for agent in used)]):
        mine = [agent for agent in used if agent.agent == name]
        found.append(_agent(mine or [AgentSettings(name)], needed=bool(mine)))
    if shutil.which("git"):  # no hook can work without it, as the first line says
        found += diagnose_hooks(Project.at(project_root()))
    if as_json:
        emit_json({"checks": found})
    else:
        show_diagnoses(found, console())
    return int(any(diagnosis.needed and not diagnosis.ok for diagnosis in found))


def _tool(name: str, oldest: tuple[int, int]) -> Diagnosis:
    wanted = f"install {name} {oldest[0]}.{oldest[1]} or newer"
    if not shutil.which(name):
        return Diagnosis(name, False, True, f"not on PATH; {wanted}")
    said = subprocess.run([name, "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"(\d+)\.(\d+)[.\d]*", said)
    if not version or (int(version[1]), int(version[2])) < oldest:
        return Diagnosis(name, False, True, f"too old; {wanted}")
    return Diagnosis(name, True, True, version[0])


def _agent(uses: list[AgentSettings], *, needed: bool) -> Diagnosis:
    try:
        agents = [registry.create(settings) for settings in uses]
        problems = dict.fromkeys(problem for agent in agents for problem in agent.problems(os.environ))
    except HarnessError as error:
        return Diagnosis(uses[0].agent, False, needed, str(error))
    return Diagnosis(uses[0].agent, not problems, needed, "\n".join(problems) or agents[0].version() or "")
