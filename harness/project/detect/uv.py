"""Python projects and workspaces that uv manages."""

from harness.environment.programs.manifest import Table, table
from harness.project.detect import python
from harness.project.detect.model import Files, Recipe


def detect(files: Files) -> Recipe | None:
    pyproject = files.toml("pyproject.toml")
    settings, locked = table(pyproject, "tool", "uv"), "uv.lock" in files
    workspace = table(settings, "workspace")
    excluded = [f"!{pattern}" for pattern in workspace.get("exclude", ())]
    members = files.members("pyproject.toml", [*workspace.get("members", ()), *excluded])
    manifests = [pyproject, *(files.toml(f"{member}/pyproject.toml") for member in members)]
    # Without a lock, uv builds a project to learn a dynamic field, and `install` has no code to build.
    dynamic = any(table(manifest, "project").get("dynamic") for manifest in manifests)
    if not pyproject or not (locked or (settings and not dynamic and "poetry.lock" not in files)):
        return None
    sources = python.paths_in(table(settings, "sources"))
    for member, manifest in zip(members, manifests[1:], strict=True):
        sources += [f"{member}/{path}" for path in python.paths_in(table(manifest, "tool", "uv", "sources"))]
    indexes = [index.get("url", "") for index in settings.get("index", ())]
    folders, needs = python.split_paths(files, [*sources, *indexes, *settings.get("find-links", ())])
    sets = _sets(manifests)
    defaults = _default_groups(settings, sets)
    present = [settings.get("dev-dependencies", []), *(sets[key] for key in defaults)]
    chosen, others = python.with_linters(files, sets, python.for_tests(sets), present)
    sync = ["uv sync", *(["--frozen"] if locked else []), *(["--all-packages"] if members else [])]
    sync += ["--no-install-workspace", *(key for key in chosen if key not in defaults)]
    for folder in (folder for folder in folders if folder not in members):
        name = table(files.toml(f"{folder}/pyproject.toml"), "project").get("name")
        sync.append(f"--no-install-package {name}" if name else "--no-install-local")
    folders = sorted({*members, *folders})
    packages = python.undeclared(files, files.text("uv.lock") + str([sets, settings]))
    test = python.test_command(files)
    return Recipe(
        ("uv",),
        (
            " ".join(sync),
            python.helper("build-tools", folders, *python.adding(packages)),
            "export UV_NO_SYNC=1",
        ),
        (python.helper("project", folders),),
        (test,) if test else (),
        needs,
        python.VENV,
        others,
    )


def _default_groups(settings: Table, sets: dict[str, object]) -> list[str]:
    """Those that uv installs unasked, as keys of `sets`."""
    names = settings.get("default-groups", ["dev"])
    groups = [key for key in sets if key.startswith("--group ")]
    return [key for key in groups if names == "all" or key.split()[-1] in names]


def _sets(manifests: list[Table]) -> dict[str, object]:
    sets: dict[str, object] = {}
    for manifest in reversed(manifests):
        sets |= python.named("--extra", table(manifest, "project", "optional-dependencies"))
        sets |= python.named("--group", table(manifest, "dependency-groups"))
    return sets
