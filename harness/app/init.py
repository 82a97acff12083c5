"""`init`: the settings for a project, from what its files say."""

import json
import re
from pathlib import Path

from harness.project.detect.model import Files, Recipe
from harness.project.detect.recipe import detect, written
from harness.project.project import plans_in
from harness.system.git.snapshot import snapshot

_COMMENTS = {
    "checks": "What `harness check` runs on your change and on its base.",
    "toolchain": "Versions that the project asks for and this machine lacks. They come from conda-forge.",
    "install": "Installs the dependencies. It runs once, and again when a manifest or a lock file changes.",
    "install_from": "The files that `install` can see: the usual manifests and lock files, and these.",
    "setup": "Prepares the project itself. It runs once for each commit.",
}
_NO_CHECKS = """\
# What `harness check` runs, for example:
# checks:
#   tests: make test
"""
_NOTHING_TO_INSTALL = """\
# What a cold checkout needs before its checks can run, for example:
# install: ["npm ci"]        # the dependencies: runs once
# setup: ["npm run build"]   # the project itself: runs for each commit
"""
_TIMEOUT = "timeout: 300  # seconds for each check\n"
# setuptools would take a `plans` at the top for a second package, and refuse to build the project.
_PLANS = """\
# The folder of plans, for `harness verify` and `harness run`:
# plans: docs/plans
"""
_AGENTS = """\
# Agents for `harness run` and `harness bench`:
# variants:
#   reviewed:
#     builder: {agent: claude, model: sonnet}
#     adversary: {agent: codex}
"""


def read_project(folder: Path) -> Recipe:
    """From the files as they are, without those that git ignores."""
    return detect(Files.of(snapshot(folder)))


def settings_file(folder: Path, recipe: Recipe) -> str:
    parts = [detected_settings(recipe), _TIMEOUT]
    if not plans_in(folder / "plans"):
        parts.append(_PLANS)
    return "\n".join([*parts, _AGENTS])


def detected_settings(recipe: Recipe) -> str:
    """As YAML, with a comment on each key."""
    settings = written(recipe)
    blocks = [f"# {_COMMENTS[key]}\n{key}:\n{_entries(value)}" for key, value in settings.items()]
    if "checks" not in settings:
        blocks.insert(0, _NO_CHECKS)
    if not recipe.install and not recipe.setup:
        blocks.append(_NOTHING_TO_INSTALL)
    return "\n".join(blocks)


def _entries(value: object) -> str:
    if isinstance(value, dict):
        return "".join(f"  {_scalar(name)}: {_scalar(text)}\n" for name, text in value.items())
    assert isinstance(value, list)
    return "".join(f"  - {_scalar(line)}\n" for line in value)


def _scalar(line: str) -> str:
    """As YAML, in quotes only where it needs them."""
    if re.match(r"[^\W\d]|[.(]", line) and line.isprintable() and not re.search(r":( |$)| #", line):
        return line
    return json.dumps(line, ensure_ascii=False)
