"""The lines of `install` or `setup`. They run in one shell, with the network and the package caches."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from harness.environment import packages, programs_folder, versions
from harness.environment.errors import PreparationError, Stage
from harness.environment.provisions import Provisions
from harness.system.files import require_room
from harness.system.processes import MARKER
from harness.system.sandbox import SandboxDirs
from harness.system.shell import Command, Shell
from harness.system.threads import Stop

Exports = Mapping[str, str | None]  # what lines did to the variables; None for one that they unset
_DUMP = """for name in $(compgen -e); do printf '%s=%s\\0' "$name" "${!name}"; done"""
_PATH = "\0"  # in exports, for PATH as the lines found it, which differs from one terminal to the next
_OF_THE_SHELL = {"PWD", "OLDPWD", "SHLVL", "_", MARKER}
_OWN_SECONDS = 30


def applied(env: Mapping[str, str], exports: Exports) -> dict[str, str]:
    both = {**env, **exports}.items()
    return {name: value.replace(_PATH, env["PATH"]) for name, value in both if value is not None}


@dataclass(frozen=True)
class Lines:
    stage: Stage
    provisions: Provisions
    unseen: Collection[str] = ()  # the commit's files that they cannot see

    @property
    def lines(self) -> tuple[str, ...]:
        if self.stage == "install":
            return self.provisions.settings.install
        return self.provisions.settings.setup

    def run(self, dirs: SandboxDirs, exports: Exports, stop: Stop) -> Exports:
        """`exports`, with what these lines add to them."""
        if not self.lines:
            return exports
        if programs_folder.is_called(self.lines):
            dirs.readable += programs_folder.provide(dirs)
        with packages.for_preparing(dirs, self.provisions.passed, self.stage) as (plain, caches):
            before = applied(plain, exports)
            with Shell(dirs, before, stop, network=True, writable=caches) as shell:
                for line in self.lines:
                    self._run_one(line, shell, dirs)
                self._assert_versions(shell)
                dump = shell.run(Command(_DUMP, _OWN_SECONDS)).stdout
        require_room(dirs.root, "")  # a line that could not write all it meant to may still have succeeded
        return {**exports, **_changes(before, dump, plain["PATH"])}

    def _run_one(self, line: str, shell: Shell, dirs: SandboxDirs) -> None:
        outcome = shell.run(Command(line, self.provisions.settings.setup_timeout, stateful=True))
        if outcome.status != 0:
            require_room(dirs.root, outcome.stdout + outcome.stderr)
            raise PreparationError.of_line(self.stage, line, outcome, self.provisions.secrets, self.unseen)

    def _assert_versions(self, shell: Shell) -> None:
        """The lines may have put another version in front of the pinned one, as a virtual environment can."""
        for name, pinned in self.provisions.toolchain.versions.items():
            if name not in versions.ASSERTED:
                continue
            outcome = shell.run(Command(versions.question(name), _OWN_SECONDS))
            found = versions.in_output(outcome.stdout + outcome.stderr) or "none"
            if found.split(".")[:2] != pinned.split(".")[:2]:
                reason = (
                    f"`toolchain` pins {name} {pinned}, but after {self.stage} the version of "
                    f"`{versions.program(name)}` is {found}. Let its lines use the program on PATH"
                )
                raise PreparationError(self.stage, versions.question(name), reason, outcome)


def _changes(before: Mapping[str, str], dump: str, path: str) -> Exports:
    after = dict(entry.split("=", 1) for entry in dump.split("\0") if "=" in entry)
    changes: dict[str, str | None] = dict.fromkeys(before.keys() - after.keys() - _OF_THE_SHELL)
    for name, value in after.items():
        if name not in _OF_THE_SHELL and value != before.get(name):
            changes[name] = value.replace(path, _PATH)
    return changes
