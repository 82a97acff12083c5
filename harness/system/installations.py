"""What programs need from the user's home, of which a sandbox shows nothing else.

It is found from PATH: each folder there, the installation around it, and those that its links lead to.
"""

import functools
import os
import pwd
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.system import variables

# Beside a `bin`, these hold programs and no settings or logins.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "envs", "toolchains", "pyvenv.cfg")
_SHARED = (".local", ".local/share", ".local/state", ".config", ".cache")
_OF_THE_SYSTEM = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")  # thousands of links, none of them the user's
_MOST_HOPS = 16


def homes() -> list[Path]:
    """HOME may name another folder than the password file does."""
    found = [Path.home()]
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid())
        home = Path(user.pw_dir)
        if home.is_dir() and home.stat().st_uid == user.pw_uid:  # a service's may be a folder of the system
            found.append(home)
    return [home for home in dict.fromkeys(path.resolve() for path in found) if home != home.parent]


def is_below(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def is_venv(folder: Path) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in ("pyvenv.cfg", "conda-meta"))


class Installations:
    """`project` has the folders of the user's own work. A link into them brings no installation with it."""

    def __init__(self, search_path: Iterable[str], project: Iterable[Path]) -> None:
        self._project = list(project)
        self._shared = {Path("/tmp")}
        for home in homes():
            self._shared |= {home, *home.parents, *((home / name).resolve() for name in _SHARED)}
        self._seen: set[Path] = set()
        self._into_project: list[Path] = []
        self.paths: list[Path] = []

        self._add_prefix(Path(sys.prefix))
        self._add_prefix(Path(sys.base_prefix))
        self._follow(Path(sys.executable))
        for value in variables.toolchains().values():
            if value.startswith("/"):
                self._add_prefix(Path(value), known=True)
        for entry in search_path:
            self._add_folder(Path(entry))
            for link in _links_in(entry):
                self._follow(link)
        self.paths = list(dict.fromkeys(self.paths))

    @property
    def lost(self) -> list[Path]:
        """The programs in the project that links on PATH lead to."""
        return [path for path in self._into_project if path.is_file() and not self._is_shown(path)]

    def is_shared(self, folder: Path) -> bool:
        """Whether all kinds of programs keep their files there, so that it is never shown whole."""
        return folder.resolve() in self._shared

    def _is_shown(self, path: Path) -> bool:
        return is_below(path, [shown for shown in self.paths if is_below(shown, self._project)])

    def _add_folder(self, programs: Path) -> None:
        if programs in self._seen:
            return
        self._seen.add(programs)
        if not self.is_shared(programs):
            self.paths.append(programs)
        prefix = programs.parent
        if programs.name in (".bin", "shims"):
            self._add_prefix(prefix, known=True)
        elif is_venv(prefix) or _has_libraries(prefix):
            self._add_prefix(prefix)
        elif programs.name == "bin":
            self.paths += [prefix / part for part in _PARTS]
        self._add_folder(programs.resolve())

    def _add_prefix(self, prefix: Path, *, known: bool = False) -> None:
        """`known` says that it is a toolchain's, although it may be a git clone, as a project is."""
        is_project = not known and os.access(prefix / ".git", os.F_OK)
        if is_project or self.is_shared(prefix):
            self.paths += [prefix / part for part in _PARTS]
        else:
            self.paths.append(prefix)
        if base := _base_python(prefix):
            self._add_folder(base)
            for hop in _hops(prefix / "bin/python"):
                self._add_folder(hop.parent)

    def _follow(self, link: Path) -> None:
        hops = _hops(link)
        if hops and is_below(hops[-1], self._project) and not is_venv(hops[-1].parent.parent):
            self._into_project.append(hops[-1])
            return
        for hop in hops:
            if "node_modules" in hop.parts:
                self.paths.append(Path(*hop.parts[: hop.parts.index("node_modules") + 1]))
            elif hop.parent.name == "bin":
                self._add_folder(hop.parent)
            elif not os.path.isdir(hop):  # noqa: PTH112
                self.paths.append(hop)


def _has_libraries(prefix: Path) -> bool:
    return any(os.access(prefix / name, os.F_OK) for name in ("lib", "libexec"))


def _base_python(venv: Path) -> Path | None:
    """The folder of the Python that a virtual environment was made from."""
    try:
        text = os.fsdecode((venv / "pyvenv.cfg").read_bytes())
    except OSError:
        return None
    named = re.search(r"^home *= *(/.*?)\s*$", text, re.MULTILINE)
    return Path(named[1]) if named else None


def _links_in(folder: str) -> Iterator[Path]:
    if folder in _OF_THE_SYSTEM:
        return
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (Path(entry) for entry in entries if entry.is_symlink())


def _hops(link: Path) -> list[Path]:
    """Where a link leads, and where that leads. The last one is the real file."""
    hops: list[Path] = []
    with suppress(OSError):  # it is no link
        while len(hops) < _MOST_HOPS:
            link = Path(os.path.normpath(_real_folder(link.parent) / link.readlink()))
            hops.append(link)
    if hops:
        hops.append(_real_folder(link.parent) / link.name)
    return list(dict.fromkeys(hops))


@functools.cache
def _real_folder(folder: Path) -> Path:
    return Path(os.path.realpath(folder))
