"""Bubblewrap, where it works, and the folders that a confined process lives in."""

import functools
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.errors import HarnessError
from harness.system import variables
from harness.system.files import cache_root, remove, scratch_root, write_program
from harness.system.homes import java_variables, password_file

Mounts = dict[Path, list[str]]  # bubblewrap's options, by the place that they fill

FOLDERS = ("work", "home", "tmp")
_CONFINE = (
    "--die-with-parent --cap-drop ALL --unshare-pid --unshare-ipc --ro-bind / / --dev /dev --proc /proc"
)
# Logins, and transcripts that may hold a solution. The rest of the home stays readable for its toolchains.
_PRIVATE = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .config/gh .config/gcloud "
    ".cargo/credentials.toml .claude .claude.json .codex .gemini .local/share/opencode .config/opencode "
    ".config/mini-swe-agent"
)


@functools.cache
def bubblewrap_problem() -> str | None:
    """Why bubblewrap cannot be used here, or None if it can."""
    if not shutil.which("bwrap"):
        if sys.platform != "linux":
            return "bubblewrap exists only on Linux; use a container or a virtual machine"
        return "bubblewrap is not installed; install your distribution's `bubblewrap` package"
    trial = subprocess.run(
        ["bwrap", *_CONFINE.split(), "--unshare-net", "true"], capture_output=True, text=True, check=False
    )
    if trial.returncode:
        return f"bubblewrap cannot start ({trial.stderr.strip()}); allow it to create user namespaces"
    return None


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
        return {"TMPDIR": str(dirs.tmp)} | java_variables(dirs.home, dirs.bin / "first", path)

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
    identity = "bubblewrap"

    def place(self, root: Path) -> Path:
        """It is always the same, as a virtual environment does not survive a move."""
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
        for path in [*sandbox.tools, *_revealed([*dirs.readable, *access.readable], covered)]:
            mounts[path] = ["--ro-bind", str(path)]
        for path in hidden:
            mounts[path] = _blank(path)
        mounts |= _own_folders(dirs)
        for place, file in password_file(dirs.place / "home", dirs.root).items():
            mounts[place] = ["--ro-bind", str(file)]
        for path in access.writable:
            mounts[path] = ["--bind", str(path)]
        for shared, own in dirs.own.items():
            mounts[shared] = ["--bind", str(own)]

        line = [shutil.which("bwrap") or "bwrap", *_CONFINE.split()]
        if not access.network:
            line.append("--unshare-net")
        for place in _needed(mounts, covered):
            line += [*mounts[place], str(place)]
        return [*line, "--chdir", str(dirs.place / "work"), "--", *argv]


@dataclass(frozen=True)
class Sandbox:
    """A runtime, with the folders that its commands must not see and those that they need."""

    active: bool
    hidden: tuple[Path, ...] = ()
    toolchains: tuple[Path, ...] = ()  # pinned ones, each with a `bin` that comes first on PATH

    @classmethod
    def choose(cls, setting: str, hidden: Iterable[Path] = ()) -> "Sandbox":
        problem = "it is off" if setting == "off" else bubblewrap_problem()
        if problem and setting == "required":
            raise HarnessError(f"the settings say `sandbox: required`, but {problem}")
        return cls(not problem, tuple(path.resolve() for path in hidden))

    def with_toolchain(self, folder: Path) -> "Sandbox":
        return replace(self, toolchains=(folder, *self.toolchains))

    @property
    def runtime(self) -> Runtime:
        return Bubblewrap() if self.active else Plain()

    @property
    def confines(self) -> bool:
        return self.runtime.confines

    @property
    def name(self) -> str:
        return self.runtime.name

    @functools.cached_property
    def concealed(self) -> list[Path]:
        return [path.resolve() for path in (*self.hidden, *_always_hidden()) if os.access(path, os.F_OK)]

    @functools.cached_property
    def tools(self) -> list[Path]:
        """What programs need from folders that are hidden."""
        return _revealed([*self.toolchains, *_tools(self.search_path)], [*self.concealed, Path("/tmp")])

    @functools.cached_property
    def search_path(self) -> list[str]:
        """PATH without the project's own folders, which hold uncommitted code. Its venvs stay."""
        entries = [str(folder / "bin") for folder in self.toolchains]
        for entry in variables.search_path():
            if _is_venv(Path(entry).parent) or not _below(Path(entry).resolve(), self.hidden):
                entries.append(entry)
        return entries


@dataclass
class SandboxDirs:
    """A folder with `work`, `home` and `tmp` in it: all that a confined process may write to.

    A sandbox can show it at another `place`, and on top of `layers`, which are folders of the same shape.
    """

    root: Path
    sandbox: Sandbox
    readable: list[Path] = field(default_factory=list)
    mounts: dict[Path, Path] = field(default_factory=dict)  # read-only, by their places below the root
    own: dict[Path, Path] = field(default_factory=dict)  # writable, by the shared folders that they replace
    layers: Sequence[Path] = ()  # the lowest first

    def __post_init__(self) -> None:
        self.place = self.root
        self.work, self.home, self.tmp = (self.root / name for name in FOLDERS)
        self.bin = self.root / "bin"
        for folder in (self.work, self.home, self.tmp, self.bin):
            folder.mkdir(parents=True, exist_ok=True)
        fallback = shlex.quote(self.sandbox.runtime.python)
        write_program(self.bin / "python", f'"$(command -v python3 || echo {fallback})"')

    def environment(self) -> dict[str, str]:
        path = os.pathsep.join([*self.sandbox.search_path, str(self.place / "bin")])
        env = variables.base() | {"PATH": path, "HOME": str(self.place / "home")}
        return env | self.sandbox.runtime.variables(self, path)

    def command(
        self,
        argv: Sequence[str],
        *,
        network: bool,
        writable: Sequence[Path] = (),
        readable: Sequence[Path] = (),
    ) -> list[str]:
        """`argv`, confined if there is a sandbox. The thread that starts it must outlive it."""
        return self.sandbox.runtime.wrap(argv, self, Access(network, writable, readable))


def _blank(path: Path) -> list[str]:
    if path.is_dir():
        return ["--tmpfs"]
    return ["--ro-bind", os.devnull]


def _own_folders(dirs: SandboxDirs) -> Mounts:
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


def _stacked(dirs: SandboxDirs, name: str) -> list[str]:
    # Ending an overlay makes Linux flush the disk, so a folder with nothing below it goes without.
    lower = [layer / name for layer in dirs.layers if any((layer / name).iterdir())]
    if not lower:
        return ["--bind", str(dirs.root / name)]
    spare = dirs.root / "overlay" / name
    spare.mkdir(parents=True, exist_ok=True)
    sources = [word for folder in lower for word in ("--overlay-src", str(folder))]
    return [*sources, "--overlay", str(dirs.root / name), str(spare)]


def _revealed(wanted: Sequence[Path], covered: Sequence[Path]) -> list[Path]:
    both = dict.fromkeys([*wanted, *(path.resolve() for path in wanted)])
    return [path for path in both if _below(path, covered) and os.access(path, os.F_OK)]


def _needed(mounts: Mounts, covered: list[Path]) -> list[Path]:
    """Outer mounts first, leaving out those that would change nothing."""
    kept: list[Path] = []
    for place in sorted(mounts, key=lambda path: len(path.parts)):
        outer = next((other for other in reversed(kept) if _below(place, [other])), None)
        shows = mounts[place] == ["--ro-bind", str(place)]
        if outer and shows and mounts[outer] == ["--ro-bind", str(outer)]:
            continue
        if outer in covered and place in covered:
            continue
        kept.append(place)
    return kept


def _always_hidden() -> list[Path]:
    package = Path(__file__).parent.parent
    with suppress(OSError):  # it must be there to be hidden, and a trial may begin to use it at any time
        cache_root().mkdir(parents=True, exist_ok=True)
    return [
        scratch_root(),
        cache_root(),
        Path("/run"),  # sockets such as Docker's accept connections on a read-only mount too
        package / "_examples",  # reference solutions and hidden checks
        Path(sysconfig.get_path("purelib")) / "harness/_examples",
        *_source_checkout(package),
        *(Path.home() / name for name in _PRIVATE.split()),
    ]


def _source_checkout(package: Path) -> list[Path]:
    """Where the harness runs from its own sources, the examples and their history lie beside the package."""
    if (package.parent / "pyproject.toml").is_file():
        return [package.parent]
    return []


def _tools(search_path: list[str]) -> list[Path]:
    """What programs need, should it lie in a hidden folder."""
    tools = [Path(sys.prefix), Path(sys.base_prefix), Path("/etc/resolv.conf").resolve()]
    tools += [Path(value) for value in variables.toolchains().values() if value.startswith("/")]
    for entry in map(Path, search_path):
        # A `bin` folder seldom works without the libraries beside it.
        whole = _is_venv(entry.parent) or entry.name == ".bin" or os.access(entry.parent / "lib", os.F_OK)
        tools += [entry, entry.parent] if whole and entry.parent.parent != entry.parent else [entry]
    return tools


def _is_venv(folder: Path) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in ("pyvenv.cfg", "conda-meta"))


def _below(path: Path, folders: Iterable[Path]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)
