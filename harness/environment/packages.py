"""The package managers' own caches, which all projects share."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.environment import store
from harness.system import variables
from harness.system.files import cache_root, held, remove, size_of
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop

# Go, Cargo and Yarn's Plug'n'Play read their packages where they are, so checks need these too.
_READ_IN_PLACE = {"CARGO_HOME": "cargo", "GOMODCACHE": "go", "YARN_GLOBAL_FOLDER": "yarn"}
_PNPM = {"npm_config_store_dir": "pnpm", "pnpm_config_store_dir": "pnpm"}
_DOWNLOADS = {"npm_config_cache": "npm", **_PNPM}  # found by their content, so they hold nothing stale
# These also keep what was built of a local file, under its name. `setup` sees the code, so it gets new ones.
_DOWNLOADS_AND_BUILDS = {
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "YARN_CACHE_FOLDER": "yarn-1",
    "BUN_INSTALL_CACHE_DIR": "bun",
}
_DOWNLOADS_OF_PIP = ("http", "http-v2")  # beside these it keeps the wheels that it built
# They belong to one project, and checks look for them in the home.
_IN_THE_HOME = {
    "COREPACK_HOME": ".cache/node/corepack",
    "GOCACHE": ".cache/go-build",
    "POETRY_VIRTUALENVS_PATH": ".cache/pypoetry/virtualenvs",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
}
# The user's own places for caches and environments, which lie outside the checkout or out of sight.
_PLACES = re.compile(
    r"\w*(cache|store)(_dir|_folder)?|uv_project(_environment)?|uv_(python|system_python|no_sync|frozen|tool_\w+)"
    r"|pip_(target|prefix|user|root|require_virtualenv)|npm_config_(local_|global_)?prefix|yarn_global_folder",
    re.IGNORECASE,
)
_OPTIONS = {"UV_COMPILE_BYTECODE": "1", "UV_LINK_MODE": "copy"}  # or else each view compiles them again
# What `cargo install --path .` and `mvn install` write. Unlike a download, it differs from commit to commit.
_INSTALLED = {"cargo/bin": "*", "maven": "maven-metadata-local.xml"}
_INSTALLS = r"\b(mvnw?|cargo)\b.*\sinstall\b"
_DAY = 24 * 3600
TICK = 0.02  # by which the times of files may lag behind the clock


def folder() -> Path:
    return cache_root() / "packages"


@contextmanager
def in_use(stop: Stop) -> Iterator[str]:
    """Keep the caches from being emptied. The name changes when they are, as entries may rest on them."""
    _trim()
    while True:
        folder().mkdir(parents=True, exist_ok=True)
        with held(folder()) as success:
            if success:
                with suppress(FileExistsError):
                    (folder() / "name").symlink_to(os.urandom(8).hex())  # whole at once, and the first wins
                yield str((folder() / "name").readlink())
                return
        stop.sleep(0.1)


def empty() -> bool:
    """False if they are in use."""
    with held(folder(), alone=True) as unused:
        if unused:
            (folder() / "name").unlink(missing_ok=True)
            remove(folder())
            remove(toolchain_downloads())
        return unused


def gets_the_project(lines: Sequence[str]) -> bool:
    """Whether these lines write what they build of a commit here, where all commits have the same place."""
    return any(re.search(_INSTALLS, line) for line in lines)


def installed_since(moment: float) -> dict[str, int]:
    """The files that say what was built and put here since then, each with its time of change."""
    found = {}
    for place, pattern in _INSTALLED.items():
        for file in (folder() / place).rglob(pattern):
            with suppress(OSError):
                if (status := file.stat()).st_ctime >= moment - TICK:
                    found[str(file)] = status.st_ctime_ns
    return found


def toolchain_downloads() -> Path:
    """Toolchains run outside the sandbox too, so this is apart from the caches that lines can write to."""
    return cache_root() / "toolchain-downloads"


@contextmanager
def for_preparing(
    dirs: SandboxDirs, passed: Mapping[str, str], stage: str
) -> Iterator[tuple[dict[str, str], list[Path]]]:
    """The variables of `install` or `setup`, and the caches that it may write to.

    No cache that commits share may hold what was built of one of them.
    """
    own = dirs.root / "caches"
    (own / "pip").mkdir(parents=True)
    for name in _DOWNLOADS_OF_PIP:
        (folder() / "pip" / name).mkdir(parents=True, exist_ok=True)
        (own / "pip" / name).symlink_to(folder() / "pip" / name)
    caches = _paths(folder(), _DOWNLOADS) | {"PIP_CACHE_DIR": str(own / "pip")}
    caches |= _paths(folder() if stage == "install" else own, _DOWNLOADS_AND_BUILDS)
    if (dirs.work / ".yarnrc.yml").exists():  # later Yarns would take it for the project's own folder
        del caches["YARN_CACHE_FOLDER"]
    network = {name: value for name, value in variables.network().items() if not _PLACES.fullmatch(name)}
    try:
        yield _OPTIONS | network | for_checks(dirs, passed) | caches, [folder(), own]
    finally:
        remove(own)


def for_checks(dirs: SandboxDirs, passed: Mapping[str, str]) -> dict[str, str]:
    env = _own(dirs, passed) | _paths(folder(), _READ_IN_PLACE)
    if " " not in str(folder()):  # Maven splits its options at spaces
        env["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={folder()}/maven".strip()
    return env


def for_an_agent(dirs: SandboxDirs, passed: Mapping[str, str]) -> dict[str, str]:
    """The shared caches are read-only for an agent, so it fills its own."""
    env = {name: value for name, value in _own(dirs, passed).items() if name not in _READ_IN_PLACE}
    if (dirs.work / "node_modules/.modules.yaml").exists():
        # pnpm adds to this folder only from a store at the path that it came from.
        shared, own = folder() / "pnpm", dirs.root / "pnpm"
        for place in (shared, own):
            place.mkdir(parents=True, exist_ok=True)
        dirs.own[shared] = own
        env |= _paths(folder(), _PNPM)
    return env


def _own(dirs: SandboxDirs, passed: Mapping[str, str]) -> dict[str, str]:
    return _paths(dirs.place / "home", _IN_THE_HOME) | dirs.environment() | dict(passed)


def _paths(base: Path, names: Mapping[str, str]) -> dict[str, str]:
    return {name: str(base / path) for name, path in names.items()}


def _trim() -> None:
    """Measuring takes seconds, so it is done once a day. No tool's cache survives being cut by half."""
    with suppress(FileNotFoundError):
        if time.time() - (folder() / "name").lstat().st_mtime > _DAY:
            if size_of(folder()) > store.limit():
                empty()
            else:
                os.utime(folder() / "name", follow_symlinks=False)
