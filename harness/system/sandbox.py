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
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError
from harness.system import variables
from harness.system.files import cache_root, scratch_root, write_program
from harness.system.homes import java_variables, password_file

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


@dataclass(frozen=True)
class Sandbox:
    """Whether processes are confined, and which folders they then cannot see."""

    active: bool
    hidden: tuple[Path, ...] = ()

    @classmethod
    def choose(cls, setting: str, hidden: Iterable[Path] = ()) -> "Sandbox":
        problem = "it is off" if setting == "off" else bubblewrap_problem()
        if problem and setting == "required":
            raise HarnessError(f"the settings say `sandbox: required`, but {problem}")
        return cls(not problem, tuple(path.resolve() for path in hidden))

    @property
    def confines(self) -> bool:
        return self.active

    @property
    def name(self) -> str:
        return "bubblewrap" if self.active else "none"

    @functools.cached_property
    def concealed(self) -> list[Path]:
        return [path.resolve() for path in (*self.hidden, *_always_hidden()) if os.access(path, os.F_OK)]

    @functools.cached_property
    def tools(self) -> list[Path]:
        """What programs need from folders that are hidden."""
        return _revealed(_tools(self.search_path), [*self.concealed, Path("/tmp")])

    @functools.cached_property
    def search_path(self) -> list[str]:
        """PATH without the project's own folders, which hold uncommitted code. Its venvs stay."""
        return [
            entry
            for entry in variables.search_path()
            if not _below(Path(entry).resolve(), self.hidden) or _is_venv(Path(entry).parent)
        ]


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
        write_program(self.bin / "python", f'"$(command -v python3 || echo {shlex.quote(sys.executable)})"')

    def environment(self) -> dict[str, str]:
        path = os.pathsep.join([*self.sandbox.search_path, str(self.place / "bin")])
        env = variables.base() | {"PATH": path, "HOME": str(self.place / "home"), "TMPDIR": "/tmp"}
        if self.sandbox.active:
            return env
        return env | {"TMPDIR": str(self.tmp)} | java_variables(self.home, self.bin / "first", path)

    def command(
        self,
        argv: Sequence[str],
        *,
        network: bool,
        writable: Sequence[Path] = (),
        readable: Sequence[Path] = (),
    ) -> list[str]:
        """`argv`, confined if there is a sandbox. The thread that starts it must outlive it."""
        if not self.sandbox.active:
            return list(argv)
        hidden = [path for path in self.sandbox.concealed if os.access(path, os.F_OK)]  # one may have gone
        covered = [*hidden, Path("/tmp")]
        mounts = {path: ["--ro-bind", str(path)] for path in self.sandbox.tools}
        mounts |= {path: ["--ro-bind", str(path)] for path in _revealed([*self.readable, *readable], covered)}
        mounts |= {path: ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull] for path in hidden}
        mounts |= self._folders()
        for place, file in password_file(self.place / "home", self.root).items():
            mounts[place] = ["--ro-bind", str(file)]
        mounts |= {path: ["--bind", str(path)] for path in writable}
        mounts |= {shared: ["--bind", str(own)] for shared, own in self.own.items()}
        line = [shutil.which("bwrap") or "bwrap", *_CONFINE.split(), *([] if network else ["--unshare-net"])]
        for place in _needed(mounts, covered):
            line += [*mounts[place], str(place)]
        return [*line, "--chdir", str(self.place / "work"), "--", *argv]

    def _folders(self) -> dict[Path, list[str]]:
        """The root stays at its own path too, which is the one that the harness hands out."""
        mounts = {place: ["--ro-bind", str(self.root)] for place in (self.root, self.place)}
        mounts |= {folder: ["--bind", str(folder)] for folder in (self.work, self.home) if not self.layers}
        for name in FOLDERS:
            mounts[Path("/tmp") if name == "tmp" else self.place / name] = self._stacked(name)
        for place, source in self.mounts.items():
            place.mkdir(exist_ok=True)
            mounts[self.place / place.relative_to(self.root)] = ["--ro-bind", str(source)]
        return mounts

    def _stacked(self, name: str) -> list[str]:
        # Ending an overlay makes Linux flush the disk, so a folder with nothing below it goes without.
        lower = [layer / name for layer in self.layers if any((layer / name).iterdir())]
        if not lower:
            return ["--bind", str(self.root / name)]
        (spare := self.root / "overlay" / name).mkdir(parents=True, exist_ok=True)
        sources = [word for folder in lower for word in ("--overlay-src", str(folder))]
        return [*sources, "--overlay", str(self.root / name), str(spare)]


def _revealed(wanted: Sequence[Path], covered: Sequence[Path]) -> list[Path]:
    both = dict.fromkeys([*wanted, *(path.resolve() for path in wanted)])
    return [path for path in both if _below(path, covered) and os.access(path, os.F_OK)]


def _needed(mounts: dict[Path, list[str]], covered: list[Path]) -> list[Path]:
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
        *([package.parent] if (package.parent / "examples/roman").is_dir() else []),
        *(Path.home() / name for name in _PRIVATE.split()),
    ]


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
