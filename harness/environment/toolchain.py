"""Telling that a toolchain changed, without the second that asking each for its version would take."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.system import variables

_PROGRAMS = "python python3 uv poetry node npm pnpm yarn bun cargo rustc go java mvn gradle ruby cc"
# A version manager's own programs stay the same. These files in its folder say which version it starts.
_CHOICES = ("version", "settings.toml", "toolchains/*/bin/rustc", "config.toml", "tools/user/platform.json")


def toolchain(lines: Sequence[str], search_path: Sequence[str]) -> list[tuple[str, int, int]]:
    """The path, size and time of the usual toolchains' programs, and of any that the lines name."""
    names = sorted({*_PROGRAMS.split(), *re.findall(r"(?<![\w./=-])\w[\w.+-]*", "\n".join(lines))})
    path = os.pathsep.join(search_path)
    files = [Path(found) for name in names if (found := shutil.which(name, path=path))]
    for home in variables.toolchains().values():
        if home.startswith("/"):
            files += [file for pattern in _CHOICES for file in sorted(Path(home).glob(pattern))]
    found_files = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            # A virtual environment links to Python by the path that it was called by.
            path = str(file) if file.name.startswith("python") else os.path.realpath(file)
            found_files.append((path, status.st_size, status.st_mtime_ns))
    return found_files
