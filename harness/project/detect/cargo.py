"""Rust packages and workspaces."""

import shutil

from harness.project.detect import linters, pins
from harness.project.detect.model import Files, Recipe


def detect(files: Files) -> Recipe | None:
    manifest = files.toml("Cargo.toml")
    if not {"package", "workspace"} & set(manifest):
        return None
    test = "cargo test --workspace" if "workspace" in manifest else "cargo test"
    vendored = {name.rsplit("/", 2)[0] for name in files.matching("*/*/.cargo-checksum.json")}
    components = [name for name in ("cargo-clippy", "cargo-fmt") if shutil.which(name)]
    return Recipe(
        ("cargo",),
        ("harness-cargo dependencies",),
        # Code that does not compile is for the checks to report.
        (f"{test} --no-run || true",),
        (test,),
        tuple(f"{folder}/**" for folder in sorted(vendored)),
        linters=linters.available(linters.candidates(files, "cargo"), components),
        toolchain=pins.missing("rust"),
    )
