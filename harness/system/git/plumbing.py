"""Git plumbing, with no hook, filter or user setting in play."""

import errno
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

from harness.errors import HarnessError
from harness.system.files import write_atomic
from harness.system.variables import picked

SUBMODULE = "160000"
SYMLINK = "120000"
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    # With these three, git streams a large file instead of holding it in memory.
    "core.bigFileThreshold=8m",
    "core.packedGitWindowSize=8m",
    "core.packedGitLimit=32m",
)
_PLAIN = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_NO_LAZY_FETCH": "1"}
_DISK_FULL = re.compile(r"(: No space left on device|: Disk quota exceeded|Out of diskspace)$", re.MULTILINE)

Input = bytes | IO[bytes]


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


def joined(names: Iterable[str]) -> bytes:
    """Input for a command that is given `-z`."""
    return os.fsencode("".join(f"{name}\0" for name in names))


def run_git(
    args: Iterable[str], env: Mapping[str, str], cwd: Path | None = None, stdin: Input = b""
) -> bytes:
    """A full disk raises OSError, so that nobody takes it for a fault of the repository."""
    with _started(args, env, cwd, stdin) as process:
        output, errors = process.communicate(stdin if isinstance(stdin, bytes) else None)
    _check(process.returncode, errors)
    return output


def as_user(folder: Path, *args: str) -> bytes:
    """A query that runs nothing, with the user's own settings. They say which folders are safe."""
    names = [name for name in os.environ if name.startswith(("GIT_CONFIG_", "GIT_COMMITTER_"))]
    return run_git(args, picked(["HOME", "XDG_CONFIG_HOME", "SUDO_UID", "EMAIL", *names]), folder)


def users_settings(folder: Path, pattern: str) -> dict[str, str]:
    """Those of the user's settings for this repository whose names match."""
    try:
        listing = os.fsdecode(as_user(folder, "config", "-z", "--get-regexp", pattern))
    except GitError:  # none of them is set
        return {}
    settings = {}
    for entry in listing.split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        settings[key] = value if has_value else "true"
    return settings


def as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables that give these settings to any git directory."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    return env


def _started(
    args: Iterable[str], env: Mapping[str, str], cwd: Path | None, stdin: Input
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args],
            stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env={**picked(["PATH"]), **_PLAIN, **env},
            start_new_session=True,  # Ctrl-C must not turn into a git failure
        )
    except FileNotFoundError as error:
        raise GitError(f"{error.filename} was not found; install git, or restore that folder") from None


def _check(status: int, errors: bytes) -> None:
    if not status:
        return
    message = f"git: {errors.decode(errors='replace').strip() or 'failed'}"
    if _DISK_FULL.search(message):
        raise OSError(errno.ENOSPC, message)
    raise GitError(message)


@dataclass(frozen=True)
class Git:
    """A git directory, used without system or user settings."""

    directory: Path
    work_tree: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def create(cls, directory: Path, work_tree: Path | None = None, *, sha256: bool = False) -> "Git":
        """A new repository. Writing it directly spares a process, and the user's templates."""
        for folder in ("objects/info", "objects/pack", "refs/heads", "info"):
            (directory / folder).mkdir(parents=True, exist_ok=True)
        config = f"[core]\n\trepositoryformatversion = {int(sha256)}\n\tbare = {str(not work_tree).lower()}\n"
        if sha256:
            config += "[extensions]\n\tobjectformat = sha256\n"
        write_atomic(directory / "config", config)
        (directory / "HEAD").write_text("ref: refs/heads/main\n")
        (directory / "info/attributes").write_text("* -filter\n")
        return cls(directory, work_tree)

    @property
    def objects(self) -> Path:
        return self.directory / "objects"

    @property
    def object_folders(self) -> list[Path]:
        """Its own, and then all that it borrows from."""
        found = [self.objects.resolve()]
        for folder in found:
            with suppress(FileNotFoundError):
                lines = os.fsdecode((folder / "info/alternates").read_bytes()).splitlines()
                lenders = ((folder / line).resolve() for line in lines if line and line[0] != "#")
                found += [lender for lender in lenders if lender not in found and lender.is_dir()]
        return found

    def borrow(self, *folders: Path, relative: bool = False) -> None:
        """Read these object folders from now on. With `relative`, all can be moved together."""
        paths = [str(path) for path in folders]
        if relative:
            paths = [os.path.relpath(path, self.objects.resolve()) for path in paths]
        write_atomic(self.objects / "info/alternates", os.fsencode("".join(f"{path}\n" for path in paths)))

    def borrow_history(self, lender: "Git", *, relative: bool = False) -> "Git":
        self.borrow(*lender.object_folders, relative=relative)
        self.end_history_like(lender)
        return self

    def end_history_like(self, other: "Git") -> None:
        """The history of a shallow clone can only be walked by one who knows where it ends."""
        with suppress(FileNotFoundError):
            shutil.copyfile(other.directory / "shallow", self.directory / "shallow")

    def keep_bytes(self) -> None:
        """Convert nothing, such as line ends, whatever a `.gitattributes` file says."""
        (self.directory / "info/attributes").write_text(
            "* -filter -text -eol -ident -working-tree-encoding\n"
        )

    def configure(self, text: str) -> None:
        with (self.directory / "config").open("a") as file:
            file.write(text)

    def using(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def dated(self, seconds: str) -> "Git":
        """The same repository, where the same content gives the same commit."""
        return self.using(GIT_AUTHOR_DATE=f"@{seconds} +0000", GIT_COMMITTER_DATE=f"@{seconds} +0000")

    def borrowing(self, *objects: Path) -> "Git":
        """The same repository, also reading these object folders."""
        quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in objects)
        return self.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(f'"{path}"' for path in quoted))

    @property
    def _variables(self) -> dict[str, str]:
        env = {"GIT_DIR": str(self.directory), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        if self.work_tree:
            env["GIT_WORK_TREE"] = str(self.work_tree)
        return {**identity("Harness"), **env, **self.env}

    def raw(self, *args: str, stdin: Input = b"") -> bytes:
        return run_git(args, self._variables, self.work_tree, stdin)

    def __call__(self, *args: str, stdin: Input = b"") -> str:
        return self.raw(*args, stdin=stdin).decode(errors="replace").strip()

    def names(self, *args: str, stdin: Input = b"") -> list[str]:
        """The output of a command that is given `-z`."""
        return os.fsdecode(self.raw(*args, stdin=stdin)).split("\0")[:-1]

    @contextmanager
    def stream(self, *args: str, stdin: Input = b"") -> Iterator[IO[bytes]]:
        """Output that may not fit in memory. Bytes are for a command that reads them all before it writes."""
        with _started(args, self._variables, self.work_tree, stdin) as process:
            assert process.stdout and process.stderr
            if process.stdin and isinstance(stdin, bytes):
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(stdin)
            yield process.stdout
            unread = process.stdout.read(1)
            process.stdout.close()
            errors = process.stderr.read()
        if not unread:  # or else it failed because nobody read on
            _check(process.returncode, errors)

    def tree(self, revision: str) -> Tree:
        entries = {}
        for record in self.names("ls-tree", "-rz", "--full-tree", revision):
            head, _, path = record.partition("\t")
            mode, _, name = head.split()
            entries[path] = TreeEntry(mode, name)
        return entries

    def show(self, commit: str, form: str) -> str:
        """Facts of a commit, in the placeholders of `git log --format`."""
        return self("rev-list", "-1", f"--format={form}", commit, "--").partition("\n")[2]

    def commit(self, tree: str, message: str, *parents: str) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        return self("commit-tree", "--no-gpg-sign", tree, *flags, stdin=message.encode(errors="replace"))

    def set_branch(self, name: str, commit: str) -> None:
        """Move a branch of a repository that the harness owns, leaving no lock behind if killed."""
        write_atomic(self.directory / "refs/heads" / name, commit + "\n")

    def copy_to(self, target: "Git", *revisions: str) -> None:
        """Send the objects of these revisions (`^x` leaves out x's), checking each one on arrival."""
        listing = "\n".join((*revisions, "")).encode()
        with self.stream("pack-objects", "--revs", "--stdout", "--window=0", "-q", stdin=listing) as pack:
            target("unpack-objects", "--strict", "-q", stdin=pack)
