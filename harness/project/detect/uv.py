"""Python projects and workspaces that uv manages."""

import shlex

from harness.environment import versions
from harness.environment.programs.manifest import Table, table
from harness.project.detect import pins, python, python_tests
from harness.project.detect.model import Files, Recipe
from harness.project.detect.python import Offer


def detect(files: Files) -> Recipe | None:
    pyproject = files.toml("pyproject.toml")
    settings = table(pyproject, "tool", "uv")
    workspace = table(settings, "workspace")
    excluded = [f"!{pattern}" for pattern in workspace.get("exclude", ())]
    members = files.members("pyproject.toml", [*workspace.get("members", ()), *excluded])
    manifests = {folder: files.within(folder).toml("pyproject.toml") for folder in (".", *members)}
    # Without a lock, uv builds a project to learn a dynamic field, and `install` has no code to build.
    dynamic = [
        field for manifest in manifests.values() for field in table(manifest, "project").get("dynamic", ())
    ]
    is_usable = settings and not dynamic and "poetry.lock" not in files
    if not pyproject or not ("uv.lock" in files or is_usable):
        return None

    offered = _offers(manifests)
    usual = _default_groups(settings, offered)
    present = [settings.get("dev-dependencies", []), *(offered[offer] for offer in usual)]
    present += [table(manifest, "project").get("dependencies", []) for manifest in manifests.values()]
    needs = python.needs(files, offered, present)
    folders, archives = python.split_paths(files, _local_paths(manifests))

    sync, setup = ["uv sync"], []
    if "dependencies" in str(dynamic):  # only the code says whether the lock is up to date
        sync.append("--frozen")
        setup.append("uv lock --check")
    elif "uv.lock" in files:
        sync.append("--locked")
    if members:
        sync.append("--all-packages")
    sync.append("--no-install-workspace")
    sync += [f"--{offer.kind} {shlex.quote(offer.name)}" for offer in needs.offers if offer not in usual]
    sync += [_leaving_out(files, folder) for folder in folders if folder not in members]
    folders = sorted({*members, *folders})
    return Recipe(
        tools=("uv",),
        install=(
            " ".join(sync),
            python.helper("build-tools", folders, *needs.options()),
            "export UV_NO_SYNC=1",
        ),
        setup=(*setup, python.helper("project", folders), *python_tests.preparing_lines(files)),
        tests=needs.tests,
        install_needs=archives,
        venv=python.VENV,
        linters=needs.linters,
        toolchain=_toolchain(files),
    )


def _offers(manifests: dict[str, Table]) -> dict[Offer, object]:
    offered: dict[Offer, object] = {}
    for manifest in reversed(manifests.values()):
        offered |= python.offers("extra", table(manifest, "project", "optional-dependencies"))
        offered |= python.offers("group", table(manifest, "dependency-groups"))
    return offered


def _default_groups(settings: Table, offered: dict[Offer, object]) -> list[Offer]:
    """Those that uv installs unasked."""
    names = settings.get("default-groups", ["dev"])
    return [offer for offer in offered if offer.kind == "group" and (names == "all" or offer.name in names)]


def _local_paths(manifests: dict[str, Table]) -> list[str]:
    settings = table(manifests["."], "tool", "uv")
    paths = [*(index.get("url", "") for index in settings.get("index", ())), *settings.get("find-links", ())]
    for folder, manifest in manifests.items():
        paths += [f"{folder}/{path}" for path in python.paths_in(table(manifest, "tool", "uv", "sources"))]
    return paths


def _leaving_out(files: Files, folder: str) -> str:
    name = table(files.toml(f"{folder}/pyproject.toml"), "project").get("name")
    if not name:
        return "--no-install-local"
    return f"--no-install-package {shlex.quote(str(name))}"


def _toolchain(files: Files) -> dict[str, str]:
    if not versions.can_fetch():  # uv then fetches the Python itself
        return pins.missing("uv")
    return pins.python(files) | pins.missing("uv")
