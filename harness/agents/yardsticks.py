"""Two scripted agents that mark the ends of the scale: one solves every problem, and one does nothing."""

import base64
import os
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from harness.agents.base import Launch, Turn
from harness.agents.command import Command
from harness.system.git import SYMLINK
from harness.system.packed import EXECUTABLE, File, unpack


class Idle(Command):
    def problems(self, environ: Mapping[str, str]) -> list[str]:
        return []

    def launch(self, turn: Turn) -> Launch:
        return Launch(["echo", "I have changed nothing."])


class Reference(Idle):
    """`settings.script` names the problem's packed reference."""

    def launch(self, turn: Turn) -> Launch:
        files = unpack(Path(self.settings.script or ""))
        lines = [f"rm -rf {_quoted(name)}" for name in files]
        lines += [line for name, file in files.items() if file for line in _writing(name, file)]
        return Launch(
            ["bash", "-e"], "\n".join([*lines, "echo 'I have laid the reference over the start.'\n"])
        )


def _writing(name: str, file: File) -> list[str]:
    path, folder = _quoted(name), _quoted(str(PurePosixPath(name).parent))
    lines = [f"test -d {folder} || mkdir -p {folder}", f"git add -f {path}"]
    if file.mode == SYMLINK:
        lines[1:1] = [f"ln -s -- {shlex.quote(os.fsdecode(file.content))} {path}"]
    else:
        lines[1:1] = [f"base64 -d >{path} <<<'{base64.b64encode(file.content).decode()}'"]
        lines[2:2] = [f"chmod +x {path}"] * (file.mode == EXECUTABLE)
    return lines


def _quoted(name: str) -> str:
    return shlex.quote(f"./{name}")
