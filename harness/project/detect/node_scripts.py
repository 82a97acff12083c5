"""Which scripts of a package.json run the tests, and whether those need a build first."""

import posixpath
import re
import shlex

from harness.environment.programs.manifest import Table, table
from harness.environment.programs.node import in_order, requirements
from harness.project.detect.model import Files

_TEST_SCRIPTS = ("test", "test:ci", "test:run", "test:unit", "tests")
_TEST_FILES = ("test/*.*[jt]s", "tests/*.*[jt]s", "test.*[jt]s", "*.test.*[jt]s*", "*.spec.*[jt]s*")
_WATCHES = re.compile(r"--watch(All)?(?![\w=-])|vitest (watch|dev)")
_WATCHES_OUTSIDE_CI = re.compile(r"\bvitest(?!.*\brun\b)|react-scripts test|craco test")


def test_commands(files: Files, tool: str, packages: dict[str, Table]) -> tuple[str, ...]:
    """The root's script, or else those of the workspace's members."""
    found = {folder: _test_command(tool, package) for folder, package in packages.items()}
    if root := found.pop("."):
        return (root,)
    if members := [f"cd {shlex.quote(folder)} && {line}" for folder, line in found.items() if line]:
        return tuple(members)
    return ("node --test",) if "node:test" in files.sample(files.matching(*_TEST_FILES)) else ()


def _test_command(tool: str, package: Table) -> str | None:
    scripts = {name: str(line) for name, line in table(package, "scripts").items()}
    names = [name for name in _TEST_SCRIPTS if "no test" not in scripts.get(name, "no test").lower()]
    if not names:
        return None
    name = min(names, key=lambda name: bool(_WATCHES.search(scripts[name])))
    line = f"{tool} test" if name == "test" else f"{tool} run {name}"
    if watch := _WATCHES.search(scripts[name]):
        return f"{line}{' --' if tool == 'npm' else ''} --watch{watch[1] or ''}=false"
    return f"CI=true {line}" if _WATCHES_OUTSIDE_CI.search(scripts[name]) else line


def build_commands(files: Files, tool: str, packages: dict[str, Table]) -> list[str]:
    """A build is slow, so only packages whose built files are imported get one."""
    imported = {name for package in packages.values() for name in requirements(package)}
    lines = []
    for folder in in_order(packages):
        package, own = packages[folder], files.within(folder)
        scripts = table(package, "scripts")
        builds_itself = any("build" in str(scripts.get(name)) for name in ("prepare", "postinstall"))
        if "build" not in scripts or builds_itself or not (outputs := _outputs(own, package)):
            continue
        if package.get("name") in imported or _tests_need(own, package, outputs):
            lines.append(
                f"{tool} run build" if folder == "." else f"(cd {shlex.quote(folder)} && {tool} run build)"
            )
    return lines


def _outputs(files: Files, package: Table) -> set[str]:
    """The top folders or files that the package's entry points lie in, and that git lacks."""
    entries = re.findall(r"'([^']+\.[cm]?js)'", str([package.get(key) for key in ("main", "exports", "bin")]))
    tops = {posixpath.normpath(entry).split("/")[0] for entry in entries}
    return {top for top in tops if not files.matching(top, f"{top}/*")}


def _tests_need(files: Files, package: Table, outputs: set[str]) -> bool:
    scripts = table(package, "scripts")
    test = f"{scripts.get('pretest', '')} {scripts.get('test', '')}"
    if re.search(r"(run|yarn|pnpm) build|\btsc\b(?!.*--noEmit)", test):
        return False
    built = "|".join(map(re.escape, outputs))
    itself = re.escape(str(package.get("name")))
    imports = rf"""(from|require\(|import\()\s*["']((\.\.?/)+({built})\b|(\.\./?|{itself})["'])"""
    return bool(
        re.search(rf"\b({built})/", test) or re.search(imports, files.sample(files.matching(*_TEST_FILES)))
    )
