"""Two scripted agents that mark the ends of the scale: one solves every problem, and one does nothing."""

import base64
import os
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from harness.agents.base import Launch, Turn
from harness.agents.command import Command
from harness.system.git.edits import EXECUTABLE, File
from harness.system.git.plumbing import SYMLINK
from harness.system.packed import unpack


class Idle(Command):
    needs_environment = False

    def problems(self, environ: Mapping[str, str]) -> list[str]:
        return []

    def launch(self, turn: Turn) -> Launch:
        return Launch(["echo", "I have changed nothing."])


class Reference(Idle):
    """`settings.script` names the problem's packed reference."""

    def launch(self, turn: Turn) -> Launch:
        files = unpack(Path(self.settings.script or ""))
        written = {name: file for name, file in files.items() if file}
        lines = [f"printf '%s\\0' {' '.join(map(_quoted, files))} | xargs -0 rm -rf"]
        lines += [_writing(name, file) for name, file in written.items()]
        if written:  # also those that the start's .gitignore names
            lines.append(f"printf '%s\\0' {' '.join(map(_quoted, written))} | xargs -0 git add -f")
        lines.append("echo 'I have laid the reference over the start.'")
        return Launch(["bash", "-e"], "\n".join(lines) + "\n", {"GIT_LITERAL_PATHSPECS": "1"})


def _writing(name: str, file: File) -> str:
    path, folder = _quoted(name), _quoted(str(PurePosixPath(name).parent))
    way = f"test -d {folder} || mkdir -p {folder}"
    if file.mode == SYMLINK:
        return f"{way}; ln -s -- {shlex.quote(os.fsdecode(file.content))} {path}"
    mode = f"; chmod +x {path}" if file.mode == EXECUTABLE else ""
    return f"{way}; base64 -d >{path} <<<'{base64.b64encode(file.content).decode()}'{mode}"


def _quoted(name: str) -> str:
    return shlex.quote(f"./{name}")
