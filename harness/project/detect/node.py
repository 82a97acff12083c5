"""Node.js projects and workspaces, with npm, pnpm, Yarn or Bun."""

import json
import posixpath
import re
import shlex
from typing import Any

from harness.environment import versions
from harness.environment.programs.manifest import Table, table
from harness.environment.programs.node import own_scripts, requirements
from harness.project.detect import node_scripts, pins
from harness.project.detect.model import Files, Recipe, local_path

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    ".yarnrc.yml": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bunfig.toml": "bun",
}
_COREPACK = (
    "mkdir -p ~/bin && corepack enable --install-directory ~/bin yarn",
    'export PATH="$HOME/bin:$PATH"',
)
# A registry may lack the very version that is pinned. Any patch release of it reads the same lock file.
_NEAREST_YARN = (
    "yarn --version || {{ npm install --prefix ~/yarn --no-audit --no-fund @yarnpkg/cli-dist@{}"
    " && ln -sf ../yarn/node_modules/.bin/yarn ~/bin/yarn; }}"
)
# pnpm fetches the version that a project pins, and refuses it from a mirror that lacks its signature.
# The installed version is then used, and the refused one never runs. The setting is that of pnpm 10,
# where a variable would not reach a pnpm that a script starts, and the variable is that of later ones.
_PINNED_PNPM = (
    "pnpm exec true || { export pnpm_config_pm_on_fail=ignore;"
    " (cd ~ && pnpm config set manage-package-manager-versions false) || true; }"
)
# pnpm copied these members into node_modules when they held nothing but their manifests.
_INJECTED = re.compile(
    r"""injectWorkspacePackages: *true|inject-workspace-packages *= *true|"injected": *true"""
)
_INJECT_AGAIN = "pnpm install --offline --ignore-scripts --config.optimistic-repeat-install=false"


def detect(files: Files) -> Recipe | None:
    if "package.json" not in files:
        return None
    root = files.json("package.json")
    tool, version = _manager(files, root)
    members = files.members("package.json", _workspaces(files, root))
    packages = {".": root} | {member: files.json(f"{member}/package.json") for member in members}
    choosing, toolchain = _getting(files, tool, version)
    if tool != "bun" or versions.find("nodejs"):
        is_recent_pnpm = tool == "pnpm" and re.match(r"1[1-9]\.", version)
        toolchain = pins.node(files, ">=22.13" if is_recent_pnpm else "") | toolchain
    return Recipe(
        tools=(tool,),
        install=(*choosing, f"harness-node dependencies {_install(files, tool, version)}"),
        setup=_setup(files, tool, packages),
        tests=node_scripts.test_commands(files, tool, packages),
        install_needs=_local_dependencies(files, packages),
        linters=node_scripts.other_checks(files, tool, packages),
        toolchain=toolchain,
    )


def _manager(files: Files, root: Table) -> tuple[str, str]:
    """The package manager, and the version that the project pins, if any."""
    tool, _, version = str(root.get("packageManager", "")).partition("@")
    if tool in _LOCKS.values():
        return tool, version
    return next((tool for name, tool in _LOCKS.items() if name in files), "npm"), ""


def _is_modern_yarn(files: Files, version: str) -> bool:
    return version[:2] not in ("", "1.") or "\n__metadata:" in files.text("yarn.lock")


def _getting(files: Files, tool: str, version: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The lines and the toolchain that bring the package manager."""
    if tool == "npm":
        return (), {}
    if tool == "pnpm" and version:  # pnpm 10 runs on more versions of Node.js than later ones
        return (_PINNED_PNPM,), pins.missing("pnpm", "10")
    if tool == "pnpm":
        return (), pins.missing("pnpm", "10")
    if tool != "yarn":
        return (), pins.missing(tool)
    # The `yarn` on most machines is version 1, which hands over only to a release inside the project.
    if not _is_modern_yarn(files, version) or "yarnPath" in files.text(".yarnrc.yml"):
        return (), pins.missing("yarn", "1")
    if version and versions.find("corepack"):
        return (*_COREPACK, _NEAREST_YARN.format(shlex.quote(".".join(version.split(".")[:2])))), {}
    if versions.follows(versions.on_path("yarn") or "0", ">=2"):
        return (), {}
    return (), {"yarn": version.partition(".")[0] or ">=2"}


def _install(files: Files, tool: str, version: str) -> str:
    if tool == "npm":
        if {"package-lock.json", "npm-shrinkwrap.json"} & files.names:
            return "npm ci --no-audit --no-fund"
        return "npm install --no-package-lock --no-audit --no-fund"
    locks = {"pnpm": ["pnpm-lock.yaml"], "yarn": ["yarn.lock"], "bun": ["bun.lock", "bun.lockb"]}
    if files.names.isdisjoint(locks[tool]):
        return {"pnpm": "pnpm install --no-lockfile", "yarn": "yarn install", "bun": "bun install --no-save"}[
            tool
        ]
    if tool == "yarn" and _is_modern_yarn(files, version):
        return "yarn install --immutable"
    return f"{tool} install --frozen-lockfile"


def _setup(files: Files, tool: str, packages: dict[str, Table]) -> tuple[str, ...]:
    members = [folder for folder in packages if folder != "."]
    lines = []
    if any(map(own_scripts, packages.values())) or any("bin" in packages[member] for member in members):
        lines.append(shlex.join(["harness-node", "project", tool, *members]))
    lines += node_scripts.preparing_lines(files, tool, packages)
    lines += node_scripts.build_commands(files, tool, packages)
    settings = files.text("pnpm-workspace.yaml") + files.text(".npmrc") + json.dumps(packages)
    if tool != "pnpm" or not _INJECTED.search(settings):
        return tuple(lines)
    if not lines:
        return (_INJECT_AGAIN,)
    return (_INJECT_AGAIN, *lines, _INJECT_AGAIN)  # a build may both need the copies and change them


def _workspaces(files: Files, root: Table) -> list[str]:
    listed = files.parsed("pnpm-workspace.yaml", _parse_yaml).get("packages") or root.get("workspaces")
    if isinstance(listed, dict):
        listed = listed.get("packages")
    if not isinstance(listed, list):
        return []
    return [str(pattern) for pattern in listed]


def _parse_yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _local_dependencies(files: Files, packages: dict[str, Table]) -> tuple[str, ...]:
    """Archives, patches and folders that are copied into node_modules, so that `install` must see them."""
    paths = set(table(packages["."], "pnpm", "patchedDependencies").values())
    paths |= set(table(packages["."], "patchedDependencies").values())
    paths |= set(table(files.parsed("pnpm-workspace.yaml", _parse_yaml), "patchedDependencies").values())
    for folder, package in packages.items():
        for version in map(str, requirements(package).values()):
            if re.match(r"file:|\.\.?/", version):
                paths.add(posixpath.normpath(f"{folder}/{local_path(version)}"))
    patterns = []
    for path in sorted(paths - set(packages)):
        if path in files:
            patterns.append(path)
        elif files.within(path).names:
            patterns.append(f"{path}/**")
    return tuple(patterns)
