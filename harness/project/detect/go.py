"""Go modules and workspaces."""

import posixpath
import re
import shlex

from harness.project.detect import linters, pins
from harness.project.detect.model import Files, Recipe

# Go compiles its own library and every dependency on first use, and a check's cache is thrown away.
_COMPILE = "go list -e -export std $(go list -e -m -f '{{.Path}}' all) > /dev/null || true"


def detect(files: Files) -> Recipe | None:
    if "go.work" in files:
        text = re.sub("//.*", "", files.text("go.work"))
        uses = re.findall(r"^\s*use\s*(?:\((.*?)\)|(\S+))", text, re.MULTILINE | re.DOTALL)
        modules = [word.strip('"`') for block, single in uses for word in (block or single).split()]
    elif "go.mod" in files:
        modules = ["."]
    else:
        return None
    patterns = (posixpath.normpath(f"{module}/...") for module in modules)
    packages = shlex.join(f"./{pattern}" for pattern in patterns if not pattern.startswith(("/", "../")))
    fetch: tuple[str, ...] = ("go mod download", _COMPILE)
    if "vendor/modules.txt" in files:
        fetch = ("go build std",)
    return Recipe(
        ("go",),
        fetch,
        # This compiles the tests and runs none. Code that does not compile is for the checks to report.
        (f"go test -exec true {packages} || true",),
        (f"go test {packages}",),
        linters=linters.available(linters.candidates(files, "go"), ["go"]),
        toolchain=pins.go(files),
    )
