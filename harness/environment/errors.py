"""The ways in which an environment can fail."""

import re
from collections.abc import Collection
from typing import Literal, Self

from harness.errors import HarnessError
from harness.system.secrets import Secrets
from harness.system.shell import CommandResult

Stage = Literal["toolchain", "install", "setup", "service"]
_SHOWN = 2000  # characters at the end of the output
_ENDINGS = {"timeout": "it took longer than `setup_timeout`", "flood": "it printed too much"}
_STALE = "The lock file is out of date: run `{}`, and commit the result"
_OTHER_VERSION = "It needs another version of {}: add `toolchain: {{{}: VERSION}}` to harness.yaml"
# What a failed line printed, and what that means. The first that fits is said.
_CAUSES = {
    r"lockfile.{0,40} needs to be updated": _STALE.format("uv lock"),
    r"pyproject.toml changed significantly|poetry.lock is not (consistent|up to date)": _STALE.format(
        "poetry lock"
    ),
    r"package-lock.json.{0,60} are in sync": _STALE.format("npm install"),
    r"ERR_PNPM_(OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)": _STALE.format("pnpm install"),
    r"Your lockfile needs to be updated|lockfile would have been modified": _STALE.format("yarn install"),
    r"lockfile had changes, but lockfile is frozen": _STALE.format("bun install"),
    r"lock file .{0,200} because --locked|lock file .{0,200} needs to be updated": _STALE.format(
        "cargo fetch"
    ),
    r"updates to go.mod needed|missing go.sum entry": _STALE.format("go mod tidy"),
    r"requires a different Python|No interpreter found for Python"
    r"|Python version .{0,40} is not (supported|allowed)"
    r"|incompatible with the project's Python requirement": _OTHER_VERSION.format("Python", "python"),
    r"npm (error|ERR!) code EBADENGINE|ERR_PNPM_UNSUPPORTED_ENGINE|engine \"node\" is incompatible"
    r"|requires at least Node.js": _OTHER_VERSION.format("Node.js", "nodejs"),
    r"go.mod requires go >=|invalid go version|module requires Go": _OTHER_VERSION.format("Go", "go"),
    r"\b(E401|E403|ENEEDAUTH|401 Unauthorized|ERR_PNPM_FETCH_40[13])\b": (
        "A registry refused it: name your login's file, as in `copy: [~/.npmrc]`, or its variable in `env`"
    ),
    r"Could not resolve host|Temporary failure in name resolution|Name or service not known|EAI_AGAIN"
    r"|ENOTFOUND|Network is unreachable|dns error": "It could not reach a server",
    r"\b(E404|ETARGET|ERR_PNPM_(FETCH_404|NO_MATCHING_VERSION))\b|tgz - 404|404 Not Found"
    r"|No matching distribution found": "The registry has no such package or version for this machine",
    r"fatal error: \S+\.h: No such file|pg_config executable not found|not found in the pkg-config": (
        "It compiles against a library that this machine lacks: install that library's development package"
    ),
}
_NO_FILE = r"(?i)no such file|ENOENT|not found|cannot (find|open)|could not open|does not (exist|appear)"
_INSTALL_ADVICE = (
    "`install` sees only the files of `install_from`, so it takes dependencies only: "
    "the project itself and its lifecycle scripts belong in `setup`"
)
_FETCHABLE = {"node": "nodejs", "npm": "nodejs", "npx": "nodejs", "cargo": "rust", "mvn": "maven"}
_FETCHABLE |= {name: name for name in ("uv", "poetry", "pdm", "pnpm", "yarn", "bun", "go", "cmake", "make")}
# What a check printed, and the line that the settings then lack.
_MISSING_PIECES = {
    r"Missing staticfiles manifest entry": "add `python manage.py collectstatic --noinput` to `setup`",
    r"did not initialize yet. Please run \"prisma generate": "add `npx prisma generate` to `setup`",
    r"playwright install": "add `npx playwright install` to `install`",
    r"Cannot find (module|package) '[^']*\b(dist|build|lib)/|Failed to resolve entry for package": (
        "if the tests import built files, add the build, such as `npm run build`, to `setup`"
    ),
    r"unrecognized arguments: --cov": "add `--with pytest-cov` to the `harness-python` line of `install`",
    r"No module named '?(?P<name>\w+)": (
        "if a package brings {name}, add `--with PACKAGE` to the `harness-python` line of `install`"
    ),
    r"(?P<name>[\w.-]+): (command )?not found": "let `install` or `toolchain` bring the program {name}",
}


class PreparationError(HarnessError):
    """A line of `install` or `setup` failed, a service did not become ready, or a version cannot be had."""

    def __init__(
        self, stage: Stage, line: str, reason: str, outcome: CommandResult, *, not_found: bool = False
    ) -> None:
        self.stage = stage
        self.line = line  # for a service, its name
        self.reason = reason  # without the output
        self.outcome = outcome
        self.not_found = not_found  # a program is not on PATH, which no commit can mend
        self.output = f"{outcome.stdout.rstrip()}\n{outcome.stderr}".strip()[-_SHOWN:]
        super().__init__(f"{reason}\n{self.output}".strip())

    @classmethod
    def of_toolchain(cls, reason: str) -> Self:
        return cls("toolchain", "toolchain", reason, CommandResult(None, "", "", 0), not_found=True)

    @classmethod
    def of_line(
        cls, stage: Stage, line: str, outcome: CommandResult, secrets: Secrets, unseen: Collection[str] = ()
    ) -> Self:
        """`unseen` are the commit's files that the line could not see."""
        missing = missing_program(line, outcome.stderr)
        ending = _ENDINGS.get(outcome.ending or "", "it ended the shell")
        cause = None
        if outcome.status:
            ending = f"exit {outcome.status}"
            cause = _cause(stage, f"{outcome.stdout}\n{outcome.stderr}"[-20_000:], unseen)
        if missing:
            cause = f"The program `{missing}` was not found"
        if missing in _FETCHABLE:
            cause = f'{cause}: install it, or add `toolchain: {{{_FETCHABLE[missing]}: "*"}}` to harness.yaml'
        reason = ". ".join(filter(None, [f"{stage} failed ({ending}): {line}", cause]))
        outcome = outcome._replace(
            stdout=secrets.redact(outcome.stdout), stderr=secrets.redact(outcome.stderr)
        )
        return cls(stage, line, secrets.redact(reason), outcome, not_found=bool(missing))


def _cause(stage: Stage, output: str, unseen: Collection[str]) -> str | None:
    flowing = " ".join(output.split())
    for sign, cause in _CAUSES.items():
        if re.search(sign, flowing):
            return cause
    if stage != "install":
        return None
    if file := _missed_file(output, unseen):
        return (
            f"If it needs {file}, add `install_from: [defaults, {file}]` to harness.yaml. {_INSTALL_ADVICE}"
        )
    return _INSTALL_ADVICE


def _missed_file(output: str, unseen: Collection[str]) -> str | None:
    """A file of the commit that a line of the output says is not there."""
    for line in output.splitlines():
        if re.search(_NO_FILE, line):
            for word in re.findall(r"[\w@./+-]+", line):
                path: str = word.rpartition("/work/")[2].removeprefix("./").rstrip(".")
                if path in unseen:
                    return path
    return None


def missing_piece(output: str) -> str | None:
    """What to add to the settings, for a check that fails with this output on code that should pass."""
    for sign, remedy in _MISSING_PIECES.items():
        if found := re.search(sign, output):
            return remedy.format_map(found.groupdict())
    return None


def missing_program(line: str, output: str) -> str | None:
    """A program that the line itself names and PATH lacks. A path, or what a script calls, may yet come."""
    reported = re.findall(r"""([^\s:'‘]+)['’]?: (?:command )?not found|env: ['‘]?([^\s:'’]+)""", output)
    named = re.findall(r"""[^\s;&|()"'`]+""", line)
    return next((name for name in map("".join, reported) if name in named and "/" not in name), None)
