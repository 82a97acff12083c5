"""The files of `copy`: what a project needs and git lacks. They are secrets."""

import re
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harness.errors import HarnessError
from harness.system.files import clear_way

# A name and its value, as .env, .npmrc, INI, TOML, YAML, JSON, XML and .netrc write them.
_PAIRS = (
    r"""^\s*(?:export\s+)?([^\s=#]+)\s*=\s*(?:"(.*?)"|'(.*?)'|(.*?))\s*(?:\s#.*)?$""",
    r"""["']?([\w.-]+)["']?:\s*(?:"(.*?)"|'(.*?)'|(?<=\s)(\S+))""",
    r"<([\w.-]+)>([^<]+)</",
    r"\b(password)\s+(\S+)",
)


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
        text = self.content.decode(errors="replace").replace("\r\n", "\n")
        for line in text.splitlines():
            pairs = [found for pattern in _PAIRS for found in re.findall(pattern, line)]
            for name, *value in pairs:
                yield re.sub(r"\W", "_", name.rpartition(":")[2]).strip("_"), "".join(value)
            if not any(re.search(r"[^=]", "".join(value)) for _, *value in pairs):  # a bare token, or a key
                yield PurePosixPath(self.path).name, line.strip()


def read_copies(names: Sequence[str], workspace: Path | None) -> list[CopiedFile]:
    """A folder stands for the files in it."""
    found = []
    for name in names:
        top, base = ("home", Path.home()) if name.startswith("~/") else ("work", workspace)
        path = PurePosixPath(name.removeprefix("~/"))
        if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
            raise HarnessError(
                f"`copy` names {name}; it takes paths in the workspace, or in the home with ~/"
            )
        if not base or not (base / path).exists():
            raise HarnessError(
                f"`copy` names {name}, but {base / path if base else 'it'} does not exist on this machine. "
                "Create it, or take it out of harness.yaml"
            )
        for file in sorted((base / path).rglob("*")) if (base / path).is_dir() else [base / path]:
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
