"""The programs of `toolchain`, from conda-forge. Each set is installed once, and kept in the cache."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.environment import packages, store, versions
from harness.environment.errors import PreparationError
from harness.environment.provisions import Toolchain
from harness.system.digests import digest_of
from harness.system.files import size_of
from harness.system.threads import Stop

# A package manager comes with a runtime of its own, which must neither limit the project's nor replace it.
_APART = ("poetry", "pdm", "pipenv", "hatch", "pnpm", "yarn")
_RUNTIMES_PROGRAMS = {
    "python": ("python*", "pip*"),
    "nodejs": ("node", "npm", "npx", "corepack"),
}
_VERSIONS = "versions.json"
_IN_USE = ExitStack()  # a process holds its toolchains to its end, as agents use them between views


def provide(
    wanted: Mapping[str, str], stop: Stop, waiting: store.Waiting, starting: Callable[[str], None]
) -> Toolchain:
    """Raises PreparationError if a version cannot be had."""
    if not versions.can_fetch():
        for name, rule in wanted.items():
            _require_on_path(name, rule)
        return Toolchain((), {}, {})
    sets = [{name: rule} for name, rule in wanted.items() if name in _APART]
    sets.append({name: rule for name, rule in wanted.items() if name not in _APART})
    folders = []
    found: dict[str, str] = {}
    variables: dict[str, str] = {}
    for rules in filter(None, sets):
        folder = _kept(rules, stop, waiting, starting)
        folders.append(folder)
        found |= json.loads((folder / _VERSIONS).read_bytes())
        variables |= _variables(rules, folder / "prefix")
    return Toolchain(tuple(folders), found, variables)


def _require_on_path(name: str, rule: str) -> None:
    """Without the extra, the machine's own program does if it follows the rule."""
    version = versions.on_path(name)
    try:
        if version and versions.follows(version, rule):
            return
    except ValueError:
        raise _unavailable(
            {name: rule}, "that is no rule for a version; write it like 3.9 or >=3.9"
        ) from None
    raise PreparationError.of_toolchain(versions.mismatch(name, rule))


def _kept(
    rules: Mapping[str, str], stop: Stop, waiting: store.Waiting, starting: Callable[[str], None]
) -> Path:
    key = digest_of(sorted(rules.items()))[:16]
    if found := store.TOOLCHAINS.find(key, 0, _IN_USE):
        return found[0]
    with store.TOOLCHAINS.turn_to_build(key, stop, waiting):
        if found := store.TOOLCHAINS.find(key, 0, _IN_USE):
            return found[0]
        starting("toolchain")
        with ExitStack() as drafting, waiting(), packages.in_use(stop):
            entry = drafting.enter_context(store.TOOLCHAINS.draft(key))
            installed = _install(rules, entry / "prefix")
            _link_programs(rules, entry)
            _assert_they_start(rules, installed, entry / "bin")
            _compile_library(entry / "prefix")
            _protect(entry / "prefix")
            (entry / _VERSIONS).write_text(json.dumps(installed))
            store.publish(entry, store.Record(size_of(entry)))
            _IN_USE.push(drafting.pop_all())
    store.TOOLCHAINS.trim()
    starting("ready")
    return entry


def _install(rules: Mapping[str, str], prefix: Path) -> dict[str, str]:
    """Returns the version of each package that was asked for."""
    import asyncio

    import rattler

    cache = packages.toolchain_downloads()

    async def solve_and_install() -> dict[str, str]:
        records = await rattler.solve(
            ["conda-forge"],
            [f"{name} {versions.spelled_out(rule)}" for name, rule in rules.items()],
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
            add_pip_as_python_dependency=True,
        )
        await rattler.install(records, prefix, cache_dir=cache / "archives", show_progress=False)
        found = {record.name.normalized: str(record.version) for record in records}
        return {name: found[name.lower()] for name in rules}

    try:
        return asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors have no class in common
        raise _unavailable(rules, " ".join(str(error).split())[:600]) from None


def _link_programs(rules: Mapping[str, str], entry: Path) -> None:
    """Fill the folder that goes on PATH. A runtime that came only as a dependency stays out of it."""
    programs = entry / "prefix/bin"
    unasked = [
        pattern for name, patterns in _RUNTIMES_PROGRAMS.items() if name not in rules for pattern in patterns
    ]
    (entry / "bin").mkdir()
    for file in programs.glob("*"):
        if not any(file.match(pattern) for pattern in unasked):
            (entry / "bin" / file.name).symlink_to(file)


def _assert_they_start(rules: Mapping[str, str], installed: Mapping[str, str], programs: Path) -> None:
    for name in installed.keys() & versions.ASSERTED:
        program, option = versions.question(name).split()
        said = ""
        with suppress(OSError):
            done = subprocess.run(
                [programs / program, option], cwd="/", env={}, capture_output=True, check=False
            )
            said = os.fsdecode(done.stdout + done.stderr)
        if versions.in_output(said) is None or installed[name].rsplit(".", 1)[0] not in said:
            raise _unavailable(rules, f"its `{program}` does not start on this machine. {said}".strip())


def _compile_library(prefix: Path) -> None:
    """Python's comes with stale bytecode, which every start would make anew and could not keep."""
    if (python := prefix / "bin/python").exists():
        libraries = {folder.resolve() for folder in prefix.glob("lib/python*")}
        command = [str(python), "-m", "compileall", "-qq", "-x", "/tests?/", *map(str, libraries)]
        subprocess.run(command, cwd="/", env={}, capture_output=True, check=False)


def _protect(prefix: Path) -> None:
    """Without a sandbox, `pip install` would leave one commit's packages here for all others."""
    for folder, _, _ in os.walk(prefix):
        Path(folder).chmod(0o555)


def _variables(rules: Mapping[str, str], prefix: Path) -> dict[str, str]:
    """For the tools that would otherwise pass PATH over."""
    needed = {
        "python": {"UV_PYTHON": str(prefix / "bin/python")},
        "go": {"GOROOT": str(prefix / "go"), "GOTOOLCHAIN": "local", **_for_cgo()},
        "openjdk": {"JAVA_HOME": str(prefix / "lib/jvm")},
    }
    return {variable: value for name in rules for variable, value in needed.get(name, {}).items()}


def _for_cgo() -> dict[str, str]:
    """conda-forge's Go would call conda-forge's own C compiler, which does not come with it."""
    if not versions.find("cc"):
        return {"CGO_ENABLED": "0"}
    return {"CC": "cc", "CXX": "c++"}


def _unavailable(rules: Mapping[str, str], cause: str) -> PreparationError:
    wanted = " with ".join(versions.named(name, rule) for name, rule in rules.items())
    return PreparationError.of_toolchain(
        f"{wanted} cannot be had from conda-forge: {cause.rstrip('.')}. "
        "`toolchain` in harness.yaml chooses the versions"
    )
