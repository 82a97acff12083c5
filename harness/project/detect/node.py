"""Node.js projects and workspaces, with npm, pnpm or Yarn."""

import posixpath
import re
import shlex
from typing import Any

import yaml

from harness.environment.programs.manifest import Table, table
from harness.environment.programs.node import own_scripts, requirements
from harness.project.detect import node_scripts
from harness.project.detect.model import Files, Recipe, local_path

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    ".yarnrc.yml": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_COREPACK = (
    "mkdir -p ~/bin && corepack enable --install-directory ~/bin yarn",
    'export PATH="$HOME/bin:$PATH"',
)
# pnpm fetches the version that a project pins, and refuses it from a mirror that lacks its signature.
# The installed version is then used, and the refused one never runs. A variable would not reach a
# pnpm that a script starts.
_PINNED_PNPM = ("pnpm --version || (cd ~ && pnpm config set manage-package-manager-versions false)",)


def detect(files: Files) -> Recipe | None:
    if "package.json" not in files:
        return None
    root = files.json("package.json")
    wanted, _, version = str(root.get("packageManager", "")).partition("@")
    locked = next((tool for name, tool in _LOCKS.items() if name in files), "npm")
    tool = wanted if wanted in _LOCKS.values() else locked
    members = files.members("package.json", _workspaces(files, root))
    packages = {".": root} | {member: files.json(f"{member}/package.json") for member in members}
    modern_yarn = tool == "yarn" and (
        version[:2] not in ("", "1.") or "\n__metadata:" in files.text("yarn.lock")
    )
    # The `yarn` on most machines is version 1, which hands over only to a release inside the project.
    fetch_yarn = modern_yarn and "yarnPath" not in files.text(".yarnrc.yml")
    setup = []
    if any(own_scripts(package) for package in packages.values()) or any(
        "bin" in packages[member] for member in members
    ):
        setup.append(shlex.join(["harness-node", "project", tool, *members]))
    choose = _COREPACK if fetch_yarn else _PINNED_PNPM if wanted == "pnpm" else ()
    return Recipe(
        (tool,),
        (*choose, f"harness-node dependencies {_install(files, tool, modern_yarn)}"),
        (*setup, *node_scripts.build_commands(files, tool, packages)),
        node_scripts.test_commands(files, tool, packages),
        _local_dependencies(files, packages),
        linters=node_scripts.other_checks(files, tool, packages),
    )


def _install(files: Files, tool: str, modern_yarn: bool) -> str:
    if tool == "npm":
        locked = {"package-lock.json", "npm-shrinkwrap.json"} & files.names
        return f"npm {'ci' if locked else 'install --no-package-lock'} --no-audit --no-fund"
    if tool == "pnpm":
        return "pnpm install " + ("--frozen-lockfile" if "pnpm-lock.yaml" in files else "--no-lockfile")
    if "yarn.lock" not in files:
        return "yarn install"
    return "yarn install " + ("--immutable" if modern_yarn else "--frozen-lockfile")


def _workspaces(files: Files, root: Table) -> list[str]:
    listed = files.parsed("pnpm-workspace.yaml", _parse_yaml).get("packages") or root.get("workspaces")
    patterns = listed.get("packages") if isinstance(listed, dict) else listed
    return [str(pattern) for pattern in patterns] if isinstance(patterns, list) else []


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _local_dependencies(files: Files, packages: dict[str, Table]) -> tuple[str, ...]:
    """Archives, patches and folders that are copied into node_modules, so that `install` must see them."""
    paths = set(table(packages["."], "pnpm", "patchedDependencies").values())
    for folder, package in packages.items():
        for version in map(str, requirements(package).values()):
            if re.match(r"file:|\.\.?/", version):
                paths.add(posixpath.normpath(f"{folder}/{local_path(version)}"))
    found = (path if path in files else f"{path}/**" for path in sorted(paths - set(packages)))
    return tuple(pattern for pattern in found if files.matching(pattern))
