"""The files that `install` sees."""

import os
import posixpath
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from harness.environment.programs import manifest
from harness.system.git.plumbing import SYMLINK
from harness.system.git.sources import Source
from harness.system.git.trees import below, covered

_IN_ANY_FOLDER = """
    .tool-versions mise.toml .mise.toml
    pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in
    requirements/*.txt requirements/*.in
    constraints*.txt pylock*.toml uv.lock uv.toml poetry.lock poetry.toml pdm.lock Pipfile Pipfile.lock
    environment.yml .python-version
    package.json package-lock.json npm-shrinkwrap.json .npmrc .nvmrc .node-version
    bun.lock bun.lockb bunfig.toml
    pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs patches/*.patch
    yarn.lock .yarnrc .yarnrc.yml .yarn/releases .yarn/plugins .yarn/patches
    Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml .cargo/config .cargo/config.toml
    go.mod go.sum go.work go.work.sum
    pom.xml mvnw .mvn *.gradle *.gradle.kts gradle.properties gradlew gradle/wrapper gradle/*.toml
    gradle.lockfile Gemfile Gemfile.lock *.gemspec .ruby-version composer.json composer.lock
"""
DEFAULTS = tuple(f"**/{name}" for name in _IN_ANY_FOLDER.split())
_NAMED: dict[tuple[str, str], list[str]] = {}  # what a manifest names, by its path and its content


def selects(patterns: Sequence[str] | None, path: str) -> bool:
    """Whether `install_from` names this path, or a folder that holds it."""
    return covered(path, _spelled_out(DEFAULTS if patterns is None else tuple(patterns)))


def seen(source: Source, patterns: Sequence[str] | None) -> list[str]:
    """The files that `install_from` names, and those that they link to or include."""
    found = [path for path in source.files if selects(patterns, path)]
    known = set(found)
    for path in found:  # it grows on the way
        for target in _named_by(source, path):
            more = [name for name in _files_at(source, target) if name not in known]
            found += more
            known.update(more)
    return found


@cache
def _spelled_out(patterns: tuple[str, ...]) -> tuple[str, ...]:
    spelled: list[str] = []
    for pattern in map(posixpath.normpath, patterns):
        spelled += {"defaults": DEFAULTS, ".": ["**"]}.get(pattern, [pattern])
    return tuple(spelled)


def _files_at(source: Source, target: str) -> list[str]:
    if target in source.files:
        return [target]
    return [name for name in source.files if below(name, [target])]


def _named_by(source: Source, path: str) -> list[str]:
    entry = source.files[path]
    if entry.mode == SYMLINK:
        return [posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(source.read(path))))]
    if not path.endswith((".txt", ".in", "pyproject.toml", "setup.cfg")):
        return []
    if (path, entry.id) not in _NAMED:
        names = _read_by_tools(path, manifest.decoded(source.read(path)))
        folder = posixpath.dirname(path)
        _NAMED[path, entry.id] = [posixpath.normpath(posixpath.join(folder, name)) for name in names]
    return _NAMED[path, entry.id]


def _read_by_tools(path: str, text: str) -> list[str]:
    """The files that a Python manifest cannot be loaded without."""
    with suppress(ValueError):  # a test's data may be broken on purpose; the tool reports the rest
        if path.endswith("setup.cfg"):
            return manifest.dynamic_files({}, manifest.parse_ini(text))
        if path.endswith("pyproject.toml"):
            pyproject = tomllib.loads(text)
            licence = manifest.lines(manifest.table(pyproject, "project", "license").get("file"))
            return [*manifest.dynamic_files(pyproject, {}), *licence]
        return [found.path for found in manifest.references(text) if found.kind == "include"]
    return []
