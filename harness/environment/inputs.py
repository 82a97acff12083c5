"""What `install` and `setup` rest on, and so the keys under which their results are kept."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.environment import manifests, programs_folder
from harness.environment.provisions import Provisions
from harness.system import variables
from harness.system.digests import digest_of
from harness.system.git.sources import Source

_FORMAT = 3  # of entries
_PROGRAMS = "python python3 uv poetry node npm pnpm yarn bun cargo rustc go java mvn gradle ruby cc"
# A version manager's own programs stay the same. These files in its folder say which version it starts.
_CHOICES = ("version", "settings.toml", "toolchains/*/bin/rustc", "config.toml", "tools/user/platform.json")


class Inputs:
    """`install` and `setup` come from secrets and unlock what is kept, so only their digests are stored."""

    def __init__(self, provisions: Provisions, source: Source) -> None:
        settings, sandbox = provisions.settings, provisions.sandbox
        self.manifests = manifests.seen(source, settings.install_from) if settings.install else []
        seen = variables.base() | variables.network() | provisions.passed
        self.install = digest_of(
            (_FORMAT, sandbox.runtime.identity, sorted(seen.items()), provisions.copies),
            (provisions.toolchain.folders, provisions.toolchain.versions),
            (settings.install, _programs(settings.install, sandbox.search_path)),
            [(name, tuple(source.files[name])) for name in self.manifests],
        )
        self.setup = digest_of(
            (self.install, source.identity), (settings.setup, _programs(settings.setup, sandbox.search_path))
        )
        self.view = digest_of(
            self.setup, sandbox.search_path, settings.services, settings.memory, settings.network
        )
        # Names the slots whose files are worth keeping for this source.
        self.family = digest_of(self.install, settings.install or settings.setup)[:12]


def _programs(lines: Sequence[str], search_path: Sequence[str]) -> list[tuple[str, int, int]]:
    """The path, size and time of the usual toolchains' programs, and of the files that the lines name.

    That tells of a change, without the second that asking each for its version would take.
    """
    text = "\n".join(lines)
    names = sorted({*_PROGRAMS.split(), *re.findall(r"(?<![\w./=-])\w[\w.+-]*", text)})
    found = (shutil.which(name, path=os.pathsep.join(search_path)) for name in names)
    files = [Path(file) for file in found if file]
    files += _named_by_path(text)
    if programs_folder.is_called(lines):
        files += programs_folder.files()
    for home in variables.toolchains().values():
        if home.startswith("/"):
            files += [file for pattern in _CHOICES for file in sorted(Path(home).glob(pattern))]
    signatures = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            # A virtual environment links to Python by the path that it was called by.
            path = str(file) if file.name.startswith("python") else os.path.realpath(file)
            signatures.append((path, status.st_size, status.st_mtime_ns))
    return signatures


def _named_by_path(text: str) -> list[Path]:
    """The machine's files that the lines read or run. What they redirect into is no input."""
    text = re.sub(r""">\s*("[^"]*"|'[^']*'|\S+)""", "", text)
    paths = re.findall(r""""(/[^"]+)"|'(/[^']+)'|(?<![^\s=(<;&|])(/[^\s;&|()'"]+)""", text)
    files = (Path("".join(forms)) for forms in paths)
    return [file for file in files if os.path.isfile(file) and file.parts[1] not in ("proc", "sys")]  # noqa: PTH113
