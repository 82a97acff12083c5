"""harness-cargo: fetches and compiles a project's dependencies, which Cargo does only beside source files."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from .manifest import Table, read, table
from .running import find, replaced, run

_MAIN = "fn main() {}\n"
_TARGETS = {"bin": "src/bin", "test": "tests", "bench": "benches", "example": "examples"}


def main(arguments: list[str]) -> None:
    if arguments != ["dependencies"]:
        sys.exit("usage: harness-cargo dependencies")
    stand_ins: dict[Path, str] = {}
    for file in find("Cargo.toml", skip="target"):
        with suppress(ValueError):  # a test's data may be broken on purpose; Cargo reports the rest
            if not file.with_name(".cargo-checksum.json").exists():
                stand_ins |= {file.parent / name: text for name, text in _sources(read(file)).items()}
    with replaced({path: text for path, text in stand_ins.items() if not path.exists()}):
        if Path("Cargo.lock").exists():
            run("cargo", "fetch", "--locked")
        else:
            run("cargo", "fetch")
        described = subprocess.check_output(["cargo", "metadata", "--format-version=1"])
        packages = json.loads(described)["packages"]
        if any(package["source"] for package in packages):
            # This only saves time later, so it may fail.
            subprocess.run(["cargo", "test", "--workspace", "--no-run", "--quiet"], check=False)
            # Cargo goes by the times of files, and could take the compiled stand-ins for the real code.
            run("cargo", "clean", *(f"--package={item['name']}" for item in packages if not item["source"]))


def _sources(manifest: Table) -> dict[str, str]:
    """The least that a package needs for its manifest to be accepted."""
    package = table(manifest, "package")
    if not package:
        return {}
    sources = {table(manifest, "lib").get("path", "src/lib.rs"): ""}
    for kind, folder in _TARGETS.items():
        for target in manifest.get(kind, ()):
            sources[target.get("path", f"{folder}/{target.get('name')}.rs")] = _MAIN
    default = package.get("default-run")
    if default and default not in [target.get("name") for target in manifest.get("bin", ())]:
        sources[f"src/bin/{default}.rs"] = _MAIN
    if isinstance(package.get("build"), str):
        sources[package["build"]] = _MAIN
    elif "links" in package or "build-dependencies" in manifest:
        sources["build.rs"] = _MAIN
    return sources
