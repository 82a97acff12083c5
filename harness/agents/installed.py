"""Finding an installed CLI: its executable, the folders that it needs, and its version."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")


def find(program: str, environ: Mapping[str, str]) -> Path | None:
    found = shutil.which(program, path=environ.get("PATH", os.defpath))
    return Path(found).absolute() if found else None


def entry_point(executable: Path) -> Path:
    """What to start. Links are followed, as the folders on their way may be hidden in the sandbox.

    A link to a program of another name stays, because a version manager's shim goes by the name that
    it was called by.
    """
    real = executable.resolve()
    if _package(real) != real or real.name == executable.name:
        return real
    return executable


def footprint(executable: Path, environ: Mapping[str, str]) -> list[Path]:
    """What a sandbox must show for it to start."""
    real = executable.resolve()
    paths = [_package(executable), *map(_package, _hops(executable)), _package(_release(real))]
    if interpreter := _interpreter(executable, environ):
        paths.append(_package(interpreter))
        # Python finds its library from where it lies; Node.js is one file.
        hops = [*_hops(interpreter), interpreter.resolve()]
        paths += [hop.parent.parent if hop.name.startswith("python") else hop for hop in hops]
    # The system's own folders are never hidden, and showing the root again would show everything.
    return [path for path in dict.fromkeys(paths) if len(path.parts) > 2]


def version(executable: Path) -> str | None:
    """Asks the CLI, in an empty home so that it neither reads nor updates the user's."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            done = subprocess.run(
                [executable, "--version"],
                cwd=home,
                env={"HOME": home, "PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=30,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return None
    found = _VERSION.search(done.stdout.decode(errors="replace"))
    return found[0] if found else None


def packaged_version(executable: Path, distribution: str) -> str | None:
    """What its npm or Python package says, which takes no time. Starting a CLI can take seconds."""
    real = executable.resolve()
    for folder in real.parents[:2]:
        manifest = folder / "package.json"
        if "node_modules" in folder.parts and manifest.is_file():
            found = re.search(r'"version":\s*"([^"]+)"', manifest.read_text(errors="replace"))
            return found[1] if found else None
        for record in folder.glob(f"lib/python*/site-packages/{distribution.replace('-', '_')}-*.dist-info"):
            return record.stem.partition("-")[2]
    return None


def _package(file: Path) -> Path:
    """The npm tree or virtual environment that holds the file, or else the file alone."""
    for folder in reversed(file.parents):
        if folder.name == "node_modules" or (folder / "pyvenv.cfg").is_file():
            return folder
    return file


def _release(file: Path) -> Path:
    """The folder of one version, as installers unpack it, with the helper programs that lie in it."""
    return next((folder for folder in file.parents[:2] if _VERSION.search(folder.name)), file)


def _hops(link: Path) -> list[Path]:
    """Every hop of a chain of links has to be visible."""
    hops: list[Path] = []
    while link.is_symlink() and len(hops) < 8:
        link = Path(os.path.normpath(link.parent / link.readlink()))
        hops.append(link)
    return hops


def _interpreter(script: Path, environ: Mapping[str, str]) -> Path | None:
    try:
        with script.open("rb") as source:
            first = source.readline(512)
    except OSError:
        return None
    command = os.fsdecode(first[2:]).split() if first.startswith(b"#!") else []
    if command and Path(command[0]).name == "env":
        command = [word for word in command[1:] if not word.startswith("-")]
    if not command:
        return None
    return find(command[0], environ)
