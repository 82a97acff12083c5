"""What a command's status and output mean, and which routine it is: the tests, types, lint or a build."""

import re
from functools import lru_cache
from typing import Literal

from harness.checks.calls import runs_tests
from harness.checks.commands import as_line, invocations
from harness.checks.test_files import sounds_like_tests
from harness.checks.words import SimpleCommand, last_pipeline, simple_commands
from harness.system.patterns import lazy

# What a command's output and status mean: a number, lines that were found, files or changes, only whether
# it found any, the verdict of a test or build, the body of a response, or what only its author knows.
Kind = Literal["counts", "searches", "lists", "quiet", "judges", "fetches", "other"]
FINDING = ("searches", "lists")  # each line of their output is something that they found

_SEARCH = r"(?:git )?(?:[ef]?grep|rg)\b"
_KINDS: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (lazy(rf"{_SEARCH}.* (?:-[a-zA-Z]*c|--count)|wc -[lwc](?: \S+)?$|jq\b.*\blength$"), "counts"),
    (lazy(rf"{_SEARCH}.* (?:-[a-zA-Z]*[qABC]|--quiet)"), "quiet"),
    (lazy(_SEARCH), "searches"),
    (lazy(r"git diff\b.*--(?:check|exit-code|quiet)"), "judges"),
    (
        lazy(r"find |go(?:fmt|imports) .*-l |git (?:ls-files|diff|status.* (?:-s|--short|--porcelain)$)"),
        "lists",
    ),
    (lazy(r"curl|wget"), "fetches"),
)
_BUILD_TOOL = (
    r"(?:(?:npm|pnpm|yarn|bun)(?: run)?|make|just|cargo|go|swift|dotnet|mix|mvnw?|gradlew?|deno|flutter)"
)
# These only read or compile the code. Which commands run tests is for `runs_tests` to say.
_STATIC = {
    "types": rf"{_BUILD_TOOL} (?:type-?check|check-types)|cargo check|(?:vue-)?tsc|mypy|pyright",
    "lint": rf"{_BUILD_TOOL} (?:lint|clippy|vet)|ruff check|eslint|flake8|golangci-lint run",
    "build": rf"{_BUILD_TOOL} build",
}
_IS_STATIC = lazy(rf"(?:{'|'.join(_STATIC.values())})(?!\S)")
_INSPECTS = lazy(
    rf"{_BUILD_TOOL} .{{0,80}}?\b(?:type-?check|lint|clippy|vet|build|check|validate"
    r"|(?:assemble|compile)[A-Z])"
    r"|(?:(?:npm|pnpm|yarn|bun) )?"
    r"(?:mypy|pyright|ruff|flake8|eslint|(?:vue-)?tsc|golangci-lint|shellcheck|xcodebuild|biome|rubocop"
    r"|pre-commit|lint\.sh)\b|.* --check\b"
)
# A path or a filter would leave a part of the project out, and these do not.
_ALL_OF_IT = (
    r"(?: (?:-[vqx]+|-race|-count=1|-D warnings|--|\.|\./\.\.\."
    r"|--(?:run|test|all|all-targets|all-features|workspace|noEmit|strict|release|verbose|quiet|coverage)))*"
)
_WHOLE_SUITE = lazy(rf"(?:{_BUILD_TOOL} test|[\w-]+(?: (?:tests?/?|run|discover))?){_ALL_OF_IT}")
_STARTS_NOTHING = lazy(r"(?:cd|echo|cat|ls|tail|head|test|\[\[?)(?!\S)")
_FILTERING_VARIABLE = lazy(r"(?!CI=|NODE_)\w+=")


@lru_cache(maxsize=4096)
def kind(command: str) -> Kind:
    last = last_pipeline(command)[-1]
    if not _is_negated(last):
        line = _line(last)
        for pattern, meaning in _KINDS:
            if pattern.match(line):
                return meaning
    if judges_itself(command):
        return "judges"
    return "other"


def _line(command: SimpleCommand) -> str:
    words = command.from_program
    if words[0] == "jq":
        return " ".join(words)  # its filter says what it prints
    return as_line(words)


def _is_negated(command: SimpleCommand) -> bool:
    return "!" in command.words[:1]


def is_assertion(command: str) -> bool:
    """Whether it starts with `test`, `[` or `!`."""
    return any(first.words[0] in ("test", "[", "[[", "!") for first in simple_commands(command)[:1])


@lru_cache(maxsize=4096)
def judges_itself(command: str) -> bool:
    """Whether it is a test, lint or build, whose exit status already says if all is well."""
    if is_assertion(command) or runs_tests(command):
        return True
    for line in invocations(command):
        program = line.partition(" ")[0]
        if _INSPECTS.match(line) or (program.endswith(".sh") and sounds_like_tests(program)):
            return True
    return False


def routines(command: str) -> set[str]:
    """The routines that the command runs on the whole project, if it runs nothing else."""
    simple = simple_commands(command)
    if re.search(r"[|;\n!]", command) or any(_FILTERING_VARIABLE.match(part.words[0]) for part in simple):
        return set()
    names = {_routine(line) for line in invocations(command)}
    if "" in names:
        return set()
    return names


def _routine(line: str) -> str:
    for name, tool in _STATIC.items():
        if re.fullmatch(f"(?:{tool}){_ALL_OF_IT}", line):
            return name
    if _WHOLE_SUITE.fullmatch(line) and runs_tests(line):
        return "tests"
    return ""


def may_run(command: str) -> set[str]:
    """The routines of which the command may run some part. A recipe or a script may hold any of them."""
    found: set[str] = set()
    for line in invocations(command):
        static = {name for name, tool in _STATIC.items() if re.match(rf"(?:{tool})(?!\S)", line)}
        if static & {"types", "build"}:
            found |= {"types", "build"}  # in most languages, these are one step
        elif static:
            found |= static
        elif runs_tests(line) and not re.search(r"\b(?:check|verify|ci|tox|nox)\b", line):
            found.add("tests")
        elif kind(line) in ("judges", "other") and not _STARTS_NOTHING.match(line):
            found |= {"tests", *_STATIC}
    return found


def only_reads_the_code(command: str) -> bool:
    """Whether it does no more than compile or lint it, and so says nothing of what the code does."""
    lines = invocations(command)
    return all(_IS_STATIC.match(line) or re.match(r"(?:cd|echo|tail|head)\b", line) for line in lines)
