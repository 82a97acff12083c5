"""What a sandbox hides from commands, and the folders that they live in."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.errors import HarnessError
from harness.system import variables
from harness.system.files import cache_root, scratch_root, write_program
from harness.system.installations import Installations, homes, is_below, is_venv
from harness.system.runtimes import CONFINE, Access, Bubblewrap, Plain, Runtime, revealed

FOLDERS = ("work", "home", "tmp")
# Logins, and transcripts that may hold a solution. They stay hidden where a folder around them is exposed.
_PRIVATE = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .config/gh .config/gcloud "
    ".claude .claude.json .codex .gemini .local/share/opencode .config/opencode "
    ".config/mini-swe-agent"
)
_LOGINS_IN_TOOLCHAINS = ("credentials", "credentials.toml", "credentials.json", ".env")
_MISSING_PROGRAM = re.compile(r"([\w.+-]+)['’]?: (?:command not found|not found|No such file)")
_MISSING_FILE = re.compile(r"not found|no such file|ENOENT|not exist|cannot (find|open)", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w./])/[^\s:;,'’\"`()]+")


@functools.cache
def bubblewrap_problem() -> str | None:
    """Why bubblewrap cannot be used here, or None if it can."""
    if not shutil.which("bwrap"):
        if sys.platform != "linux":
            return "bubblewrap exists only on Linux; use a container or a virtual machine"
        return "bubblewrap is not installed; install your distribution's `bubblewrap` package"
    trial = subprocess.run(
        ["bwrap", *CONFINE.split(), "--unshare-net", "true"], capture_output=True, text=True, check=False
    )
    if trial.returncode:
        return f"bubblewrap cannot start ({trial.stderr.strip()}); allow it to create user namespaces"
    return None


@dataclass(frozen=True)
class Sandbox:
    """A runtime, with the folders that its commands must not see and those that they need."""

    runtime: Runtime
    hidden: tuple[Path, ...] = ()
    toolchains: tuple[Path, ...] = ()  # pinned ones, each with a `bin` that comes first on PATH
    exposed: tuple[Path, ...] = ()  # what the user lets every command read

    @classmethod
    def choose(cls, setting: str, hidden: Iterable[Path] = (), exposed: Iterable[Path] = ()) -> "Sandbox":
        runtime: Runtime = Plain()
        if setting != "off" and not bubblewrap_problem():
            runtime = Bubblewrap()
        elif setting == "required":
            raise HarnessError(f"the settings say `sandbox: required`, but {bubblewrap_problem()}")
        return cls(runtime, tuple(path.resolve() for path in hidden), exposed=tuple(exposed))

    def with_toolchain(self, folder: Path) -> "Sandbox":
        return replace(self, toolchains=(folder, *self.toolchains))

    @property
    def confines(self) -> bool:
        return self.runtime.confines

    @property
    def name(self) -> str:
        return self.runtime.name

    @functools.cached_property
    def concealed(self) -> list[Path]:
        logins = [folder / name for folder in self._installations.paths for name in _LOGINS_IN_TOOLCHAINS]
        logins = [file for file in logins if is_below(file, self._homes) and os.path.isfile(file)]  # noqa: PTH113
        found = [path for path in (*self._private, *logins) if os.access(path, os.F_OK)]
        return [*self._homes, *(path.resolve() for path in found)]

    @functools.cached_property
    def tools(self) -> list[Path]:
        """What programs need from folders that are hidden, and what the user exposes."""
        resolver = Path("/etc/resolv.conf").resolve()
        wanted = [*self.toolchains, *self.exposed, resolver, *self._installations.paths]
        return revealed(wanted, [*self.concealed, Path("/tmp")])

    @functools.cached_property
    def lost_programs(self) -> list[Path]:
        """Those in the project that links on PATH lead to."""
        exposed = [path.resolve() for path in self.exposed]
        return [path for path in self._installations.lost if not is_below(path, exposed)]

    def named_in(self, env: Mapping[str, str]) -> list[Path]:
        """The files in the home that the user's own variables name, such as a certificate."""
        found = []
        for name, value in env.items():
            if name == "PATH" or os.environ.get(name) != value:
                continue
            for part in value.removeprefix("file://").split(os.pathsep):
                if self._is_in_home(Path(part)) and not self._installations.is_shared(Path(part)):
                    found.append(Path(part))
        return found

    def missed(self, errors: str, env: Mapping[str, str]) -> str:
        """A sentence on what a failed command looked for, if that is there and only the sandbox hides it."""
        if not self.confines or not _MISSING_FILE.search(errors):
            return ""
        shown = self.named_in(env)
        for name in _MISSING_PROGRAM.findall(errors):
            program = shutil.which(name)
            if program and not self._is_visible(Path(program), shown):
                return f"harness: the sandbox hides {program}; install it with `install`, or `expose` it\n"
        for path in map(Path, _PATH.findall(errors)):
            if os.access(path, os.F_OK) and self._is_in_home(path) and not self._is_visible(path, shown):
                return f"harness: the sandbox hides {path}; list it under `expose` in harness.yaml\n"
        return ""

    def _is_visible(self, path: Path, shown: Sequence[Path]) -> bool:
        path = path.resolve()
        return not is_below(path, self.concealed) or is_below(path, [*self.tools, *shown])

    def _is_in_home(self, path: Path) -> bool:
        """Whether it is hidden for that reason alone."""
        if not path.is_absolute():
            return False
        path = Path(os.path.realpath(path))
        return is_below(path, self._homes) and not is_below(path, self._private)

    @functools.cached_property
    def _homes(self) -> list[Path]:
        exposed = [path.resolve() for path in self.exposed]
        return [home for home in homes() if not is_below(home, exposed)]

    @functools.cached_property
    def _private(self) -> list[Path]:
        return [*self.hidden, *_always_hidden()]

    @functools.cached_property
    def _installations(self) -> Installations:
        return Installations(self.search_path, self.hidden)

    @functools.cached_property
    def search_path(self) -> list[str]:
        """PATH without the project's own folders, which hold uncommitted code. Its venvs stay."""
        entries = [str(folder / "bin") for folder in self.toolchains]
        for entry in variables.search_path():
            if is_venv(Path(entry).parent) or not is_below(Path(entry).resolve(), self.hidden):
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
        env: Mapping[str, str] | None = None,
    ) -> list[str]:
        """`argv`, confined if there is a sandbox. The thread that starts it must outlive it.

        `env` has the variables that it will get. What the user's own among them name stays readable.
        """
        if env and self.sandbox.confines:
            readable = [*readable, *self.sandbox.named_in(env)]
        return self.sandbox.runtime.wrap(argv, self, Access(network, writable, readable))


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
