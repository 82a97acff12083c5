"""The files of `copy`: what a project needs and git lacks. They are secrets."""

import os
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harness.errors import HarnessError
from harness.system.files import clear_way
from harness.system.secret_values import is_secret_name
from harness.system.secrets import Secrets
from harness.system.textfile import decode

# A name and its value, as .env, .npmrc, INI, TOML, YAML, JSON, XML and .netrc write them.
_PAIRS = (
    r"""^\s*(?:export\s+)?([^\s=#]+)\s*=\s*(?:"(.*?)"|'(.*?)'|(.*?))\s*(?:\s#.*)?$""",
    r"""(?<![\w.-])([\w.-]+)["']?:\s*(?:"(.*?)"|'(.*?)'|(?<=\s)(\S+))""",
    r"<([\w.-]+)>([^<]+)</",
    r"\b(password)\s+(\S+)",
)
_LARGEST_SETTINGS = 256 * 1024  # a larger file is data, in which only a name can mark a secret
_MAY_NAME_A_SECRET = re.compile(r"key|token|secret|pass|pw|cred|auth|salt", re.IGNORECASE)
_LARGEST_SEARCHED = 256 * 1024 * 1024


class CopiedFile(NamedTuple):
    path: str  # below `work` or `home`, with that name in front
    content: bytes
    mode: int
    named: bool  # itself, and not only a folder that holds it

    @property
    def is_from_home(self) -> bool:
        return self.path.startswith("home/")

    def values(self) -> Iterator[tuple[str, str]]:
        """What may be a secret in it, each with a name."""
        if len(self.content) > _LARGEST_SETTINGS:
            if b"\0" in self.content:
                return
            lines = self.content.decode(errors="replace").splitlines()
            pairs = (pair for line in lines if _MAY_NAME_A_SECRET.search(line) for pair in _pairs(line))
            yield from (pair for pair in pairs if is_secret_name(pair[0]))
            return
        try:
            lines = decode(self.content, self.path).splitlines()
        except HarnessError:  # it is no text
            return
        for line in lines:
            found = _pairs(line)
            yield from found
            is_bare = not any(value.strip("=\"'") for _, value in found)  # a token, or a line of a key
            if is_bare and not line.startswith("-----"):
                yield from _bare_values(PurePosixPath(self.path).name, line)


def _pairs(line: str) -> list[tuple[str, str]]:
    found = []
    for pattern in _PAIRS:
        for name, *value in re.findall(pattern, line):
            found.append((re.sub(r"\W", "_", name.rpartition(":")[2]).strip("_"), "".join(value)))
    return found


def _bare_values(file: str, line: str) -> Iterator[tuple[str, str]]:
    """The file's name may mark a single word as a secret, but no comment or heading."""
    words = [word.strip("\"',") for word in line.split()]
    if len(words) == 1 and not line.lstrip().startswith(("#", "[", "<")):
        yield file, words[0]
    else:
        yield from (("hidden value", word) for word in words if len(word) >= 16)


def read_copies(names: Sequence[str], workspace: Path | None) -> list[CopiedFile]:
    """A folder stands for the files in it."""
    found = []
    for name in names:
        top, base = "work", workspace
        if name.startswith("~/"):
            top, base = "home", Path.home()
        path = PurePosixPath(name.removeprefix("~/"))
        if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
            raise HarnessError(
                f"`copy` names {name}; it takes paths in the workspace, or in the home with ~/"
            )
        if not base or not (base / path).exists():
            missing = base / path if base else "it"
            raise HarnessError(
                f"`copy` names {name}, but {missing} does not exist on this machine. "
                "Create it, or take it out of harness.yaml"
            )
        for file in [base / path, *sorted((base / path).rglob("*"))]:
            if file.is_file():
                mode = stat.S_IMODE(file.stat().st_mode)
                place = f"{top}/{file.relative_to(base)}"
                found.append(CopiedFile(place, file.read_bytes(), mode, named=file == base / path))
    return found


def for_preparing(files: Sequence[CopiedFile], tracked: Collection[str]) -> list[CopiedFile]:
    """A folder brings only what the commit lacks, or uncommitted changes to its other files would count."""
    return [
        file
        for file in files
        if file.named or file.is_from_home or file.path.removeprefix("work/") not in tracked
    ]


def for_running(files: Sequence[CopiedFile], tracked: Collection[str]) -> list[CopiedFile]:
    """Those that checks, services and agents see."""
    return [file for file in for_preparing(files, tracked) if not file.is_from_home]


def place(files: Sequence[CopiedFile], root: Path) -> None:
    for file in files:
        target = clear_way(root, file.path)
        target.write_bytes(file.content)
        target.chmod(file.mode)


@contextmanager
def placed(files: Sequence[CopiedFile], root: Path) -> Iterator[None]:
    place(files, root)
    try:
        yield
    finally:
        for file in files:
            clear_way(root, file.path)


def take_out_secrets(root: Path, secrets: Secrets, since: float) -> list[CopiedFile]:
    """Remove and return the files that gained a secret since then, as by `cp .env .env.local`."""
    if not secrets:
        return []
    taken = []
    for top in ("work", "home", "tmp"):
        for path, status in _files_below(root / top):
            if status.st_ctime < since or status.st_size > _LARGEST_SEARCHED:
                continue
            with suppress(PermissionError):
                content = path.read_bytes()
                if secrets.found_in(content):
                    path.unlink()
                    name = path.relative_to(root).as_posix()
                    taken.append(CopiedFile(name, content, stat.S_IMODE(status.st_mode), named=True))
    return taken


def _files_below(top: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for folder, _, names in os.walk(top):
        for name in names:
            path = Path(folder, name)
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                yield path, status
