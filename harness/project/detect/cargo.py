"""Rust packages and workspaces."""

from harness.project.detect.model import Files, Recipe


def detect(files: Files) -> Recipe | None:
    manifest = files.toml("Cargo.toml")
    if not {"package", "workspace"} & set(manifest):
        return None
    test = "cargo test --workspace" if "workspace" in manifest else "cargo test"
    vendored = {name.rsplit("/", 2)[0] for name in files.matching("*/*/.cargo-checksum.json")}
    return Recipe(
        ("cargo",),
        ("harness-cargo dependencies",),
        # Code that does not compile is for the checks to report.
        (f"{test} --no-run || true",),
        (test,),
        tuple(f"{folder}/**" for folder in sorted(vendored)),
    )
