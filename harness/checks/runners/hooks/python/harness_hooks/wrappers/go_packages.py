"""What `go list` and Go's coverage say of packages: their folders, their files and the lines that ran."""

import re
import subprocess
from collections.abc import Collection
from pathlib import Path

from ..session import Report

_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", re.MULTILINE)
_STARTS_PROGRAMS = re.compile(rb'"os/exec"|/testscript"')


def folders(packages: Collection[str]) -> list[Path]:
    return [Path(folder) for (folder,) in _listed(packages, "{{.Dir}}") if folder]


def measurable(report: Report) -> dict[str, str]:
    """The asked files that this module compiles, by the names that they have in a profile."""
    asked = {file for file in report.lines if file.endswith(".go")}
    wanted = {str(Path(file).parent) for file in asked}
    found = {}
    for package, folder, names in _listed(wanted, "{{.ImportPath}}", "{{.Dir}}", '{{join .GoFiles "/"}}'):
        for name in names.split("/"):
            if f"{folder}/{name}" in asked:
                found[f"{package}/{name}"] = f"{folder}/{name}"
    report.write(measurable={file: [] for file in found.values()})
    return found


def report_lines(report: Report, files: dict[str, str], profile: str) -> None:
    """In a package's folder. A binary that crashed has no profile, and one that a test builds has none."""
    if not profile or _starts_programs(Path()):
        report.write(unmeasured=list(files.values()))
        return
    ran: dict[str, set[int]] = {}
    missed: dict[str, set[int]] = {}
    for name, first, last, count in _BLOCK.findall(profile):
        lines = missed if count == "0" else ran
        lines.setdefault(name, set()).update(range(int(first), int(last) + 1))
    found = {}
    for name, file in files.items():
        whole = set(range(1, Path(file).read_bytes().count(b"\n") + 2))
        if name in ran or name in missed or b"\nfunc " not in Path(file).read_bytes():
            found[file] = sorted((whole - missed.get(name, set())) | ran.get(name, set()))
    report.write(ran=found)


def report_uses(report: Report, tested: Collection[str]) -> None:
    """A test file uses its package, its `testdata`, and all that the package and its tests import."""
    fields = ("{{.Dir}}", "{{.ImportPath}}", '{{join .Deps "|"}}', '{{join .EmbedFiles "|"}}')
    listed = _listed(tested, *fields, flags=("-deps", "-test"))
    files = {}
    for folder, name, _, embedded in listed:
        if f"{folder}/".startswith(f"{report.root}/"):
            files[name] = [str(file) for file in Path(folder).glob("*.go") if not file.match("*_test.go")]
            files[name] += [f"{folder}/{file}" for file in embedded.split("|") if file]
    for folder, name, needed, _ in listed:
        if not (name.endswith(".test") and name.removesuffix(".test") in tested):
            continue
        tests = [str(file) for file in Path(folder).glob("*_test.go")]
        used = [file for package in needed.split("|") for file in files.get(package, ())]
        used += [*tests, *map(str, Path(folder, "testdata").rglob("*"))]
        if _starts_programs(Path(folder)):
            used.append("*")
        report.write(traced=tests, edges={name: used} | {file: [name] for file in tests})


def _starts_programs(folder: Path) -> bool:
    return any(_STARTS_PROGRAMS.search(file.read_bytes()) for file in folder.glob("*_test.go"))


def _listed(packages: Collection[str], *fields: str, flags: tuple[str, ...] = ()) -> list[list[str]]:
    if not packages:
        return []
    argv = ["go", "list", "-e", *flags, "-f", "\t".join(fields), *packages]
    output = subprocess.run(argv, capture_output=True, text=True, check=False).stdout
    rows = [line.split("\t") for line in output.splitlines()]
    return [row for row in rows if len(row) == len(fields)]
