"""The lines of `install` or `setup`. They run in one shell, with the network and the package caches."""

import re
from collections.abc import Mapping

from harness.config import Settings
from harness.environment import packages
from harness.environment.errors import PreparationError, Stage
from harness.system import variables
from harness.system.files import require_room
from harness.system.processes import MARKER
from harness.system.sandbox import SandboxDirs
from harness.system.secrets import Secrets
from harness.system.shell import Command, Shell
from harness.system.threads import Stop

Exports = Mapping[str, str | None]  # what lines did to the variables; None for one that they unset
_DUMP = """for name in $(compgen -e); do printf '%s=%s\\0' "$name" "${!name}"; done"""
_PATH = "\0"  # in exports, for PATH as the lines found it, which differs from one terminal to the next
_OF_THE_SHELL = {"PWD", "OLDPWD", "SHLVL", "_", MARKER}


def applied(env: Mapping[str, str], exports: Exports) -> dict[str, str]:
    both = {**env, **exports}.items()
    return {name: value.replace(_PATH, env["PATH"]) for name, value in both if value is not None}


def own_programs(lines: tuple[str, ...]) -> dict[str, bytes]:
    """The files of `harness-python` and its like, if these lines call one."""
    if not any(re.search(r"(?<![\w/-])harness-\w", line) for line in lines):
        return {}
    from harness.environment.helpers import sources

    return sources()


def run_lines(
    stage: Stage, settings: Settings, dirs: SandboxDirs, exports: Exports, secrets: Secrets, stop: Stop
) -> Exports:
    """`exports`, with what these lines add to them."""
    lines = settings.install if stage == "install" else settings.setup
    if not lines:
        return exports
    if own_programs(lines):
        from harness.environment.helpers import write_commands

        write_commands(dirs.bin)
    plain = packages.for_preparing(dirs, variables.picked(settings.env))
    env = applied(plain, exports)
    with Shell(dirs, env, stop, network=True, writable=[packages.folder()]) as shell:
        for line in lines:
            outcome = shell.run(Command(line, settings.setup_timeout, stateful=True))
            if outcome.status != 0:
                require_room(dirs.root, outcome.stdout + outcome.stderr)
                raise PreparationError.of_line(stage, line, outcome, secrets)
        dump = shell.run(Command(_DUMP, 30)).stdout
    require_room(dirs.root, "")  # a line that could not write all it meant to may still have succeeded
    now = dict(entry.split("=", 1) for entry in dump.split("\0") if "=" in entry)
    names = (env.keys() | now.keys()) - _OF_THE_SHELL
    changed = {name: now.get(name) for name in names if now.get(name) != env.get(name)}
    return {
        **exports,
        **{name: text and text.replace(plain["PATH"], _PATH) for name, text in changed.items()},
    }
