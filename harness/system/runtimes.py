"""The ways to run a command in a checkout: in bubblewrap, or on the machine as it is."""

import os
import pwd
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from harness.system.files import cache_root, remove, write_atomic, write_program
from harness.system.installations import is_below

if TYPE_CHECKING:
    from harness.system.sandbox import SandboxDirs

Mounts = dict[Path, list[str]]  # bubblewrap's options, by the place that they fill

CONFINE = "--die-with-parent --cap-drop ALL --unshare-pid --unshare-ipc --ro-bind / / --dev /dev --proc /proc"


class Access(NamedTuple):
    """What one command may use besides its own folders."""

    network: bool
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()


class Runtime(Protocol):
    """A way to run commands in a checkout."""

    @property
    def name(self) -> str:
        """As reports and the ledger show it."""

    @property
    def confines(self) -> bool:
        """Whether commands have their own files, processes and network."""

    @property
    def python(self) -> str:
        """A Python for the harness's own hooks, as commands find it."""

    @property
    def identity(self) -> str:
        """For the keys of caches. What was prepared under one identity does not serve another."""

    def place(self, root: Path) -> Path:
        """Where commands see prepared folders that lie at `root`. The checkout is `work` in there."""

    def variables(self, dirs: "SandboxDirs", path: str) -> dict[str, str]:
        """What leads programs to their new home and temporary folder. `path` is their PATH."""

    def lend(self, dirs: "SandboxDirs", folder: Path, name: str) -> None:
        """Let a folder of git's objects appear under this name, beside the checkout."""

    def wrap(self, argv: Sequence[str], dirs: "SandboxDirs", access: Access) -> list[str]:
        """The line that runs `argv`. The thread that starts it must outlive it."""


@dataclass(frozen=True)
class Plain:
    """Commands run on the machine as it is, with the user's rights."""

    name = "none"
    confines = False
    python = sys.executable
    identity = "plain"

    def place(self, root: Path) -> Path:
        return root

    def variables(self, dirs: "SandboxDirs", path: str) -> dict[str, str]:
        return {"TMPDIR": str(dirs.tmp)} | _java_variables(dirs.home, dirs.bin / "first", path)

    def lend(self, dirs: "SandboxDirs", folder: Path, name: str) -> None:
        remove(dirs.root / name)
        (dirs.root / name).symlink_to(folder)

    def wrap(self, argv: Sequence[str], dirs: "SandboxDirs", access: Access) -> list[str]:
        return list(argv)


@dataclass(frozen=True)
class Bubblewrap:
    """Commands see the machine read-only, and without what the sandbox conceals."""

    name = "bubblewrap"
    confines = True
    python = sys.executable

    @property
    def identity(self) -> str:
        return f"bubblewrap at {self.place(Path())}"

    def place(self, root: Path) -> Path:
        """It is always the same, as a virtual environment does not survive a move.

        It has no name that starts with a dot, as file servers and globs pass over all that lies below one.
        """
        if Path("/run").is_dir():  # the sandbox has an empty one of its own
            return Path("/run/harness")
        return cache_root() / "view"

    def variables(self, dirs: "SandboxDirs", path: str) -> dict[str, str]:
        return {"TMPDIR": "/tmp"}

    def lend(self, dirs: "SandboxDirs", folder: Path, name: str) -> None:
        place = dirs.root / name
        if place.is_symlink():  # a trial began without the sandbox
            place.unlink()
        place.mkdir(exist_ok=True)
        dirs.mounts[place] = folder
        if (folder / "info/alternates").exists():  # git would complain of its paths, which lead nowhere here
            (dirs.root / "nothing").mkdir(exist_ok=True)
            dirs.mounts[place / "info"] = dirs.root / "nothing"

    def wrap(self, argv: Sequence[str], dirs: "SandboxDirs", access: Access) -> list[str]:
        sandbox = dirs.sandbox
        hidden = [path for path in sandbox.concealed if os.access(path, os.F_OK)]  # one may have gone
        covered = [*hidden, Path("/tmp")]
        mounts: Mounts = {}
        for path in [*sandbox.tools, *revealed([*dirs.readable, *access.readable], covered)]:
            mounts[path] = ["--ro-bind", str(path)]
        for path in hidden:
            mounts[path] = _blank(path)
        mounts |= _own_folders(dirs) | _password_file(dirs) | _stand_ins(dirs)
        for path in access.writable:
            mounts[path] = ["--bind", str(path)]
        for shared, own in dirs.own.items():
            mounts[shared] = ["--bind", str(own)]

        line = [shutil.which("bwrap") or "bwrap", *CONFINE.split()]
        if not access.network:
            line.append("--unshare-net")
        for place in _needed(mounts, covered):
            line += [*mounts[place], str(place)]
        return [*line, "--chdir", str(dirs.place / "work"), "--", *argv]


def _blank(path: Path) -> list[str]:
    if path.is_dir():
        return ["--tmpfs"]
    return ["--ro-bind", os.devnull]


def _own_folders(dirs: "SandboxDirs") -> Mounts:
    """The root stays at its own path too, which is the one that the harness hands out."""
    mounts = {place: ["--ro-bind", str(dirs.root)] for place in (dirs.root, dirs.place)}
    if not dirs.layers:
        mounts |= {folder: ["--bind", str(folder)] for folder in (dirs.work, dirs.home)}
    mounts[dirs.place / "work"] = _stacked(dirs, "work")
    mounts[dirs.place / "home"] = _stacked(dirs, "home")
    mounts[Path("/tmp")] = _stacked(dirs, "tmp")
    for place, source in dirs.mounts.items():
        place.mkdir(exist_ok=True)
        mounts[dirs.place / place.relative_to(dirs.root)] = ["--ro-bind", str(source)]
    return mounts


def _password_file(dirs: "SandboxDirs") -> Mounts:
    """A copy that names the new home, for programs that do not look at HOME, as Java and ssh."""
    shared = Path("/etc/passwd")
    try:
        user, lines = pwd.getpwuid(os.getuid()), os.fsdecode(shared.read_bytes()).splitlines()
    except (KeyError, FileNotFoundError):
        return {}
    own = ":".join(map(str, (*user[:5], dirs.place / "home", user.pw_shell)))
    others = (line for line in lines if not line.startswith(f"{user.pw_name}:"))
    write_atomic(dirs.root / "passwd", os.fsencode("\n".join([own, *others, ""])))
    return {shared.resolve(): ["--ro-bind", str(dirs.root / "passwd")]}


def _stand_ins(dirs: "SandboxDirs") -> Mounts:
    """A link that led nowhere would silently give way to the next program of its name on PATH."""
    if not dirs.sandbox.lost_programs:
        return {}
    program = dirs.root / "hidden-program"
    message = "harness: $0 leads into your own tree, which the sandbox hides"
    write_atomic(program, f'#!/bin/sh\necho "{message}" >&2\nexit 127\n')
    program.chmod(0o755)
    return {path: ["--ro-bind", str(program)] for path in dirs.sandbox.lost_programs}


def _stacked(dirs: "SandboxDirs", name: str) -> list[str]:
    # Ending an overlay makes Linux flush the disk, so a folder with nothing below it goes without.
    lower = [layer / name for layer in dirs.layers if any((layer / name).iterdir())]
    if not lower:
        return ["--bind", str(dirs.root / name)]
    spare = dirs.root / "overlay" / name
    spare.mkdir(parents=True, exist_ok=True)
    sources = [word for folder in lower for word in ("--overlay-src", str(folder))]
    return [*sources, "--overlay", str(dirs.root / name), str(spare)]


def revealed(wanted: Sequence[Path], covered: Sequence[Path]) -> list[Path]:
    both = dict.fromkeys([*wanted, *(path.resolve() for path in wanted)])
    return [path for path in both if is_below(path, covered) and os.access(path, os.F_OK)]


def _needed(mounts: Mounts, covered: list[Path]) -> list[Path]:
    """Outer mounts first, leaving out those that would change nothing."""
    kept: dict[Path, None] = {}
    for place in sorted(mounts, key=lambda path: len(path.parts)):
        outer = next((parent for parent in place.parents if parent in kept), None)
        shows = mounts[place] == ["--ro-bind", str(place)]
        if outer and shows and mounts[outer] == ["--ro-bind", str(outer)]:
            continue
        if outer in covered and place in covered:
            continue
        kept[place] = None
    return list(kept)


def _java_variables(home: Path, folder: Path, path: str) -> dict[str, str]:
    """Java takes its home from the password file. Its own variables for options would print a note."""
    java = shutil.which("java", path=path)
    if not java:
        return {}
    option = f"-Duser.home={home}"
    write_program(folder / "java", shlex.join([java, option]))
    env = {"PATH": f"{folder}{os.pathsep}{path}"}
    if " " not in option:  # these two split their options at spaces
        env |= {"MAVEN_OPTS": option, "GRADLE_OPTS": option}
    return env
