"""The scripted agents: `replay` makes a script's commits, `reference` solves, and `idle` does nothing."""

import base64
import os
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct, field

from harness.agents.base import Launch, Turn
from harness.agents.command import Command
from harness.errors import HarnessError
from harness.system.git.edits import EXECUTABLE, File
from harness.system.git.plumbing import SYMLINK
from harness.system.packed import unpack
from harness.system.textfile import read_text


class Commit(Struct, frozen=True):
    message: str
    files: dict[str, str | None]  # None deletes


Script = dict[str, list[Commit]]  # by phase, one for each turn


class Replay(Command):
    """`settings.script` names a file that `freeze` made."""

    def problems(self, environ: Mapping[str, str]) -> list[str]:
        if self.settings.script:
            return []
        return ["the `replay` agent needs a `script` in harness.yaml"]

    def launch(self, turn: Turn) -> Launch:
        script = msgspec.json.decode(Path(self.settings.script or "").read_bytes(), type=Script)
        commits = script.get(turn.phase, [])
        if not commits or (turn.number > len(commits) and turn.role == "builder"):
            return Launch(["bash", "-c", "echo 'The script has no further change.'"])
        commit = commits[min(turn.number, len(commits)) - 1]
        lines = []
        for name, text in commit.files.items():
            if text is None:
                lines.append(f"rm -rf {_quoted(name)}")
            else:
                folder = _quoted(str(PurePosixPath(name).parent))
                lines.append(f"mkdir -p {folder}; printf %s {shlex.quote(text)} >{_quoted(name)}")
        message = shlex.quote(commit.message)
        lines += [
            "git add -A",
            f"git diff --cached --quiet || git commit -qm {message}",
            f"printf '%s\\n' {message}",
        ]
        return Launch(["bash", "-e"], "\n".join(lines) + "\n")


class _Edit(Struct):
    file: str
    old: str
    new: str


class _Step(Struct):
    message: str = "Replay a scripted commit"
    copy: tuple[str, ...] = ()
    write: dict[str, str] = field(default_factory=dict)
    edit: tuple[_Edit, ...] = ()
    delete: tuple[str, ...] = ()


class _File(Struct):
    source: str | None = None
    base: str | None = None
    phases: dict[str, tuple[_Step, ...]] = field(default_factory=dict)


def freeze(path: Path) -> bytes:
    """A YAML script as one JSON file that holds every text that it copies."""
    return msgspec.json.encode(_read(path, ())[0])


def _read(path: Path, seen: tuple[Path, ...]) -> tuple[Script, Path]:
    from harness.system.yamlfile import Document

    if path.resolve() in seen:
        raise HarnessError(f"{path}: it is its own `base`")
    document = Document(read_text(path, str(path)), _File, str(path))
    file = msgspec.convert(document.data, _File)
    script: Script = {}
    source = path.parent
    if file.base:
        script, source = _read(path.parent / file.base, (*seen, path.resolve()))
    if file.source:
        source = path.parent / file.source
    for phase, steps in file.phases.items():
        script[phase] = [_commit(step, source, document.where("phases", phase)) for step in steps]
    return script, source


def _commit(step: _Step, source: Path, where: str) -> Commit:
    texts = {name: read_text(source / name, f"{where}: {source / name}") for name in step.copy} | step.write
    for edit in step.edit:
        if texts.get(edit.file, "").count(edit.old) != 1:
            raise HarnessError(
                f"{where}: {edit.old!r} must stand once in {edit.file}, as this turn copies or writes it"
            )
        texts[edit.file] = texts[edit.file].replace(edit.old, edit.new)
    for name in (*texts, *step.delete):
        if not name.strip("./") or name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise HarnessError(f"{where}: {name!r} is not a path inside the clone")
    return Commit(step.message, {**texts, **dict.fromkeys(step.delete)})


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
