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
from harness.system.files import cache_root, scratch_root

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
    """A folder with `work`, `home` and `tmp` in it: all that a confined process may write to."""

    root: Path
    sandbox: Sandbox
    readable: list[Path] = field(default_factory=list)
    mounts: dict[Path, Path] = field(default_factory=dict)  # read-only, by the place where each appears
    borrowed: dict[Path, Path] = field(default_factory=dict)  # object folders, by the one that reads them

    def __post_init__(self) -> None:
        self.place = self.root  # where the processes see it
        self.work, self.home, self.tmp = self.root / "work", self.root / "home", self.root / "tmp"
        for folder in (self.work, self.home, self.tmp, self.root / "bin"):
            folder.mkdir(parents=True, exist_ok=True)
        python = self.root / "bin/python"
        fallback = shlex.quote(sys.executable)
        python.write_text(f'#!/bin/sh\nexec "$(command -v python3 || echo {fallback})" "$@"\n')
        python.chmod(0o755)

    def environment(self) -> dict[str, str]:
        path = os.pathsep.join([*self.sandbox.search_path, str(self.root / "bin")])
        tmp = "/tmp" if self.sandbox.active else str(self.tmp)
        return variables.base() | {"PATH": path, "HOME": str(self.home), "TMPDIR": tmp}

    def borrow(self, objects: Path, lender: Path) -> None:
        """Let a checkout's git folder `objects` read those of another repository."""
        self.borrowed[objects] = seen = lender
        if self.sandbox.active:  # the repository is hidden there, so its objects appear beside the checkout
            seen = self.root / f"objects-{len(self.mounts)}"
            self.mounts[seen] = lender
            self.readable += _lenders(lender)
        (objects / "info").mkdir(parents=True, exist_ok=True)
        (objects / "info/alternates").write_bytes(os.fsencode(seen) + b"\n")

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
        hidden = self.sandbox.concealed
        covered = [*hidden, Path("/tmp")]
        layers = {path: ["--ro-bind", str(path)] for path in self.sandbox.tools}
        layers |= {path: ["--ro-bind", str(path)] for path in _revealed([*self.readable, *readable], covered)}
        layers |= {path: ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull] for path in hidden}
        layers |= {Path("/tmp"): ["--bind", str(self.tmp)], self.root: ["--ro-bind", str(self.root)]}
        layers |= {path: ["--bind", str(path)] for path in (self.work, self.home, *writable)}
        for place, source in self.mounts.items():
            place.mkdir(exist_ok=True)
            layers[place] = ["--ro-bind", str(source)]
        line = [shutil.which("bwrap") or "bwrap", *_CONFINE.split(), *([] if network else ["--unshare-net"])]
        for place in _needed(layers, covered):
            line += [*layers[place], str(place)]
        return [*line, "--chdir", str(self.work), "--", *argv]


def _lenders(objects: Path, depth: int = 5) -> list[Path]:
    """The object folders that a clone made with --shared or --reference borrows from."""
    file = objects / "info/alternates"
    lines = os.fsdecode(file.read_bytes()).splitlines() if depth and file.is_file() else []
    direct = [objects / line for line in lines if line and not line.startswith("#")]
    return [path for lender in direct for path in (lender, *_lenders(lender, depth - 1))]


def _revealed(wanted: Sequence[Path], covered: Sequence[Path]) -> list[Path]:
    both = dict.fromkeys([*wanted, *(path.resolve() for path in wanted)])
    return [path for path in both if _below(path, covered) and os.access(path, os.F_OK)]


def _needed(layers: dict[Path, list[str]], covered: list[Path]) -> list[Path]:
    """Outer mounts first, leaving out those that would change nothing."""
    kept: list[Path] = []
    for place in sorted(layers, key=lambda path: len(path.parts)):
        outer = next((other for other in reversed(kept) if _below(place, [other])), None)
        shows = layers[place] == ["--ro-bind", str(place)]
        if outer and shows and layers[outer] == ["--ro-bind", str(outer)]:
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
