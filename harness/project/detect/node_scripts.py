"""Which scripts of a package.json check the project, and whether those need a build first."""

import fnmatch
import posixpath
import re
import shlex

from harness.checks.commands import PACKAGE_MANAGERS
from harness.checks.words import simple_commands
from harness.environment.programs.manifest import Table, table
from harness.environment.programs.node import in_order, requirements
from harness.project.detect import linters, workflows
from harness.project.detect.model import Check, Files

_TEST_SCRIPTS = ("test", "test:ci", "test:run", "test:unit", "tests")
_TEST_FILES = ("test/*.*[jt]s", "tests/*.*[jt]s", "test.*[jt]s", "*.test.*[jt]s*", "*.spec.*[jt]s*")
_WATCHES = re.compile(r"--watch(All)?(?![\w=-])|vitest (watch|dev)")
_WATCHES_OUTSIDE_CI = re.compile(r"\bvitest(?!.*\brun\b)|react-scripts test|craco test")
_STARTERS = {*PACKAGE_MANAGERS, "concurrently", "nx"}  # of other scripts
_ALWAYS_THERE = {"node", "npm", "pnpm", "yarn", "bun", "cd", "echo", "exit", "true", "rm"}
_PACKAGES = {  # by the programs that they bring under another name
    "tsc": ("typescript",),
    "tsgo": ("@typescript/native-preview",),
    "biome": ("@biomejs/biome",),
    "run-s": ("npm-run-all", "npm-run-all2"),
    "run-p": ("npm-run-all", "npm-run-all2"),
    "npm-run-all": ("npm-run-all", "npm-run-all2"),
}
_RUNNER = re.compile(r"\b(vitest|jest|mocha|ava|tap|uvu|bun test|node\b.* --test)(?![\w:-])")
_RUNS_TESTS = re.compile(r"(npm|pnpm|yarn|bun|npx)( run| exec)? (test|coverage|jest|vitest|mocha)")
_GENERATES = re.compile(
    r"(?:npm run|pnpm|yarn|bun)(?: run)? ((?:[\w-]+:)?(?:generate|codegen|gen)(?::[\w-]+)?)"
)
_GENERATORS = {"prisma generate": "prisma", "svelte-kit sync": "@sveltejs/kit", "nuxt prepare": "nuxt"}
_RUNS_A_PROGRAM = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}


def test_commands(files: Files, tool: str, packages: dict[str, Table]) -> tuple[str, ...]:
    """The root's script, or else those of the workspace's members."""
    found = {folder: _test_command(tool, package) for folder, package in packages.items()}
    if root := found.pop("."):
        return (root,)
    if members := [f"cd {shlex.quote(folder)} && {line}" for folder, line in found.items() if line]:
        return tuple(members)
    tests = files.sample(files.matching(*_TEST_FILES))
    if "bun:test" in tests or (tests and tool == "bun"):
        return ("bun test",)
    if "node:test" in tests:
        return ("node --test",)
    return ()


def _test_script(scripts: Table) -> str | None:
    names = [name for name in _TEST_SCRIPTS if "no test" not in str(scripts.get(name, "no test")).lower()]
    if not names:
        return None
    name = min(names, key=lambda name: bool(_WATCHES.search(str(scripts[name]))))
    # A script that only gathers the tests and the linters is taken apart, so that each has its own result.
    others = [other for other in _called(scripts, name) if other != name and not _is_linter(other)]
    line = str(scripts[name])
    if _RUNNER.search(line) or any(part.from_program[0] not in _STARTERS for part in simple_commands(line)):
        return name
    if len(others) == 1 and _RUNNER.search(str(scripts[others[0]])):
        return others[0]
    return name


def _is_linter(name: str) -> bool:
    return any(name in names for names in linters.SCRIPT_NAMES.values())


def _test_command(tool: str, package: Table) -> str | None:
    scripts = {name: str(line) for name, line in table(package, "scripts").items()}
    name = _test_script(scripts)
    if not name:
        return None
    line = f"{tool} run {name}"
    if name == "test" and tool != "bun":  # `bun test` is Bun's own runner, whatever the script says
        line = f"{tool} test"
    if watch := _WATCHES.search(scripts[name]):
        separator = " --" if tool == "npm" else ""
        return f"{line}{separator} --watch{watch[1] or ''}=false"
    if _WATCHES_OUTSIDE_CI.search(scripts[name]):
        return f"CI=true {line}"
    return line


def preparing_lines(files: Files, tool: str, packages: dict[str, Table]) -> list[str]:
    """The lines with which the workflow generates code before its tests."""
    scripts, found = table(packages["."], "scripts"), []
    for line in workflows.up_to_tests(files.ci, lambda line: _RUNS_TESTS.match(line.text)):
        script = _GENERATES.fullmatch(line.text)
        command = " ".join(linters.without_launcher(line.words)).removeprefix(f"{tool} ")
        if script and script[1] in scripts and not re.search(r"sudo|publish|watch", str(scripts[script[1]])):
            found.append(f"{tool} run {script[1]}")
        elif _GENERATORS.get(command) in requirements(packages["."]):
            found.append(f"{_RUNS_A_PROGRAM[tool]} {command}")
    return found


def other_checks(files: Files, tool: str, packages: dict[str, Table]) -> tuple[Check, ...]:
    """The root's scripts for lint and types, and the workflows' lines for the kinds that it has none for."""
    root = packages["."]
    scripts = table(root, "scripts")
    brought = {name for package in packages.values() for name in requirements(package)}
    with_the_tests = _called(scripts, _test_script(scripts) or "test")
    checks, kinds = [], set()
    for kind, names in linters.SCRIPT_NAMES.items():
        usable = [name for name in names if name in scripts and _only_checks(packages, name, brought)]
        if usable:
            kinds.add(kind)
        if usable and usable[0] not in with_the_tests:
            checks.append(Check(kind, tool, f"{tool} run {usable[0]}"))
    for check in linters.available(linters.candidates(files, "node"), requirements(root)):
        if check.kind not in kinds and check.label != "make":
            checks.append(check._replace(command=f"{_RUNS_A_PROGRAM[tool]} {check.command}"))
    return tuple(checks)


def _only_checks(packages: dict[str, Table], name: str, brought: set[str]) -> bool:
    """Whether a script changes nothing, and finds its programs. It may call the members' scripts too."""
    for package in packages.values():
        scripts = table(package, "scripts")
        text = "\n".join(str(scripts[called]) for called in _called(scripts, name))
        if linters.UNSAFE.search(text):
            return False
        for command in simple_commands(text):
            words = linters.without_launcher(command.from_program)
            if (
                words
                and words[0] not in _ALWAYS_THERE
                and brought.isdisjoint(_PACKAGES.get(words[0], words[:1]))
            ):
                return False
    return True


def _called(scripts: Table, name: str) -> list[str]:
    """The script, and those that run with it."""
    found = [name] if name in scripts else []
    for caller in found:  # it grows on the way
        patterns = [f"pre{caller}", f"post{caller}"]
        for command in simple_commands(str(scripts[caller])):
            words = linters.without_launcher(command.from_program)
            if not _STARTERS.isdisjoint(words):
                patterns += re.findall(r"[\w:.*-]+", _as_globs(" ".join(words[1:])))
        for pattern in patterns:
            if pattern.strip("*."):
                found += [other for other in fnmatch.filter(scripts, pattern) if other not in found]
    return found


def _as_globs(words: str) -> str:
    """pnpm names scripts as `/^test:.*/`, and concurrently as `npm:test:*`."""
    words = re.sub(r"/\^([\w:-]+)(?:\.[*+])?/", r"\1*", words)
    return re.sub(r"\b(p?npm|yarn|bun):", "", words)


def build_commands(files: Files, tool: str, packages: dict[str, Table]) -> list[str]:
    """A build is slow, so only packages whose built files are imported get one."""
    imported = {name for package in packages.values() for name in requirements(package)}
    lines = []
    for folder in in_order(packages):
        package, own = packages[folder], files.within(folder)
        scripts = table(package, "scripts")
        builds_itself = any("build" in str(scripts.get(name)) for name in ("prepare", "postinstall"))
        outputs = _outputs(own, package)
        if "build" not in scripts or builds_itself or not outputs:
            continue
        if package.get("name") not in imported and not _tests_need(own, package, outputs):
            continue
        if folder == ".":
            lines.append(f"{tool} run build")
        else:
            lines.append(f"(cd {shlex.quote(folder)} && {tool} run build)")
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
    own_names = r"\.\./?"
    settings = files.sample(files.matching("vite*.config.*", "jest.config.*")) + str(package.get("jest"))
    if not re.search(r"alias|moduleNameMapper|tsconfigPaths", settings):  # which lead its name to the sources
        own_names += "|" + re.escape(str(package.get("name")))
    imports = rf"""(from|require\(|import\()\s*["']((\.\.?/)+({built})\b|({own_names})["'])"""
    if re.search(rf"\b({built})/", test):
        return True
    return bool(re.search(imports, files.sample(files.matching(*_TEST_FILES))))
