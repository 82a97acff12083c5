"""The files that `install` sees."""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from functools import cache

_IN_ANY_FOLDER = """
    .tool-versions mise.toml .mise.toml
    pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in
    requirements/*.txt requirements/*.in
    constraints*.txt pylock*.toml uv.lock uv.toml poetry.lock poetry.toml pdm.lock Pipfile Pipfile.lock
    environment.yml .python-version
    package.json package-lock.json npm-shrinkwrap.json .npmrc .nvmrc .node-version bun.lock bun.lockb
    pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs patches/*.patch
    yarn.lock .yarnrc .yarnrc.yml .yarn/releases .yarn/plugins .yarn/patches
    Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml .cargo/config .cargo/config.toml
    go.mod go.sum go.work go.work.sum
    pom.xml mvnw .mvn *.gradle *.gradle.kts gradle.properties gradlew gradle/wrapper gradle/*.toml
    Gemfile Gemfile.lock *.gemspec .ruby-version composer.json composer.lock
"""
DEFAULTS = tuple(f"**/{name}" for name in _IN_ANY_FOLDER.split())


def selects(patterns: Sequence[str] | None, path: str) -> bool:
    """Whether `install_from` names this path, or a folder that holds it.

    `*` stays within a name, `**` stands for any folders, and `defaults` for the usual manifests.
    """
    return bool(_matcher(DEFAULTS if patterns is None else tuple(patterns))(path))


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    spelled = [one for pattern in patterns for one in (DEFAULTS if pattern == "defaults" else [pattern])]
    anywhere = "|".join(_regex(one[3:]) for one in spelled if one.startswith("**/")) or "(?!)"
    at_the_top = "|".join(_regex(one) for one in spelled if not one.startswith("**/")) or "(?!)"
    whole = re.compile(f"(?:[^/]+/)*(?:{anywhere})|{at_the_top}")
    return lambda path: whole.match(f"{path}/")


def _regex(pattern: str) -> str:
    """For a path with a last slash."""
    parts = [part for part in os.path.normpath(pattern).split("/") if part != "."]
    return "".join("(?:[^/]+/)*" if part == "**" else f"{_name(part)}/" for part in parts or ["**"])


def _name(glob: str) -> str:
    pieces = re.split(r"(\*+|\?|\[[^\]]+\])", glob)
    return "".join(_wildcard(piece) if index % 2 else re.escape(piece) for index, piece in enumerate(pieces))


def _wildcard(piece: str) -> str:
    return {"*": "[^/]*", "?": "[^/]"}.get(piece[0]) or translate(piece)[:-2]  # without its end anchor
