"""The `setup` lines: run with the network and lasting caches, and leave an environment behind."""

from typing import NamedTuple

from harness.config import Settings
from harness.system import variables
from harness.system.processes import MARKER
from harness.system.sandbox import SandboxDirs
from harness.system.shell import Command, CommandResult, Shell
from harness.system.threads import Stop

_DUMP = """for name in $(compgen -e); do printf '%s=%s\\0' "$name" "${!name}"; done"""
_OF_THE_SHELL = {"PWD", "OLDPWD", "SHLVL", "_", MARKER}


class SetupFailure(NamedTuple):
    command: str
    outcome: CommandResult

    @property
    def reason(self) -> str:
        status = self.outcome.status
        ending = f"exit {status}" if status else self.outcome.ending
        return f"setup failed ({'it ended the shell' if ending == 'lost' else ending}): {self.command}"


def run_setup(
    dirs: SandboxDirs, env: dict[str, str], settings: Settings, stop: Stop
) -> tuple[dict[str, str], SetupFailure | None]:
    """`env` with what the setup lines activated or exported, and the line that failed, if one did."""
    if not settings.setup:
        return env, None
    caches, cache_env = variables.package_caches()
    start = env | variables.network() | cache_env
    with Shell(dirs, start, stop, network=True, writable=[caches]) as shell:
        for line in settings.setup:
            outcome = shell.run(Command(line, settings.setup_timeout, stateful=True))
            if outcome.status != 0:
                return env, SetupFailure(line, outcome)
        dump = shell.run(Command(_DUMP, 30)).stdout
    dirs.readable.append(caches)
    now = dict(entry.split("=", 1) for entry in dump.split("\0") if "=" in entry)
    changed = {
        name: value for name, value in now.items() if start.get(name) != value and name not in _OF_THE_SHELL
    }
    kept = {name: value for name, value in env.items() if name in now}
    return kept | {name: cache_env[name] for name in variables.SOURCE_CACHES} | changed, None
