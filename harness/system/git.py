"""Git plumbing, with no hook, filter or user setting in play."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.system.files import write_atomic
from harness.system.variables import picked

SUBMODULE = "160000"
SYMLINK = "120000"
_ATTRIBUTES_OFF = "* -text -eol -filter -ident -working-tree-encoding\n"
_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "gc.auto=0")


class GitError(HarnessError):
    pass


class TreeEntry(NamedTuple):
    """A file in a tree."""

    mode: str
    id: str


Tree = dict[str, TreeEntry]  # by path


def identity(name: str) -> dict[str, str]:
    fields = {"NAME": name, "EMAIL": f"{name.lower()}@harness.invalid"}
    return {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in fields.items()}


def run_git(
    args: Iterable[str], env: Mapping[str, str], cwd: Path | None = None, stdin: bytes = b""
) -> bytes:
    plain = {
        "LC_ALL": "C",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_NO_LAZY_FETCH": "1",
    }
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, *args],
            input=stdin,
            capture_output=True,
            cwd=cwd,
            env={**picked(["PATH"]), **plain, **env},
            start_new_session=True,  # Ctrl-C must not turn into a git failure
            check=False,
        )
    except FileNotFoundError as error:
        raise GitError(f"{error.filename} was not found; install git, or restore that folder") from None
    if done.returncode:
        raise GitError(f"git: {done.stderr.decode(errors='replace').strip() or 'failed'}")
    return done.stdout


@dataclass(frozen=True)
class Git:
    """A git directory, used without system or user settings."""

    directory: Path
    work_tree: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def create(cls, directory: Path, work_tree: Path | None = None, *, sha256: bool = False) -> "Git":
        """A new repository. Writing it directly spares a process, and the user's templates."""
        for folder in ("objects/info", "refs/heads", "info"):
            (directory / folder).mkdir(parents=True, exist_ok=True)
        config = f"[core]\n\trepositoryformatversion = {int(sha256)}\n\tbare = {str(not work_tree).lower()}\n"
        (directory / "config").write_text(
            config + ("[extensions]\n\tobjectformat = sha256\n" if sha256 else "")
        )
        (directory / "HEAD").write_text("ref: refs/heads/main\n")
        (directory / "info/attributes").write_text(_ATTRIBUTES_OFF)
        return cls(directory, work_tree)

    @property
    def objects(self) -> Path:
        return self.directory / "objects"

    def using(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def borrowing(self, *objects: Path) -> "Git":
        """The same repository, also reading these object folders."""
        quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in objects)
        return self.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(f'"{path}"' for path in quoted))

    def raw(self, *args: str, stdin: bytes = b"") -> bytes:
        env = {"GIT_DIR": str(self.directory), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        if self.work_tree:
            env["GIT_WORK_TREE"] = str(self.work_tree)
        return run_git(args, {**identity("Harness"), **env, **self.env}, self.work_tree, stdin)

    def __call__(self, *args: str, stdin: bytes = b"") -> str:
        return self.raw(*args, stdin=stdin).decode(errors="replace").strip()

    def tree(self, revision: str) -> Tree:
        entries = {}
        for record in os.fsdecode(self.raw("ls-tree", "-rz", "--full-tree", revision)).split("\0")[:-1]:
            head, _, path = record.partition("\t")
            mode, _, name = head.split()
            entries[path] = TreeEntry(mode, name)
        return entries

    def commit(self, tree: str, message: str, *parents: str) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        return self("commit-tree", "--no-gpg-sign", tree, *flags, stdin=message.encode(errors="replace"))

    def set_branch(self, name: str, commit: str) -> None:
        """Move a branch of a repository that the harness owns, leaving no lock behind if killed."""
        write_atomic(self.directory / "refs/heads" / name, commit + "\n")

    def copy_to(self, target: "Git", *revisions: str) -> None:
        """Send the objects of these revisions (`^x` leaves out x's), checking each one on arrival."""
        pack = self.raw(
            "pack-objects", "--revs", "--stdout", "-q", stdin="\n".join((*revisions, "")).encode()
        )
        target("index-pack", "--stdin", "--strict", stdin=pack)
