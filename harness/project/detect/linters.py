"""The checks besides tests: known tools, as a project's workflows and its Makefile call them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness.checks import makefiles
from harness.project.detect.model import Check, Files
from harness.project.detect.workflows import plain_commands, shell_line

# What no check may do: rewrite files, wait for changes, publish, or ask for more rights.
UNSAFE = re.compile(
    r"(?<![\w-])(--(fix|fix-only|write|apply|apply-unsafe|in-place|install-types|watch\w*)(?![\w-]|=false)"
    r"|(-w|sudo|publish|deploy|release|upload)(?![\w/.-]))"
)
# For each kind of check, the names that scripts and targets have for it. The first that exists is taken.
SCRIPT_NAMES = {
    "lint": ("lint:check", "lint:ci", "lint", "check:lint", "test:lint"),
    "types": (
        *("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types"),
        *("lint:types", "types", "typing", "mypy", "tsc"),
    ),
    "format": ("format:check", "fmt:check", "prettier:check", "check:format", "test:format"),
}


class Tool(NamedTuple):
    kind: str
    ecosystem: str
    call: str  # a pattern for the start of the lines in which it only checks
    package: str = ""  # that brings it, if that has another name


TOOLS = (
    Tool("lint", "python", r"ruff check|flake8|pylint|pyflakes|pycodestyle"),
    Tool("format", "python", r"(ruff format|black|isort) (.* )?--(check|check-only|diff)"),
    Tool("types", "python", r"mypy|pyright|basedpyright|ty check|pyrefly check"),
    Tool("lint", "node", r"eslint|oxlint|xo|standard|stylelint"),
    Tool("lint", "node", r"biome (check|ci|lint)", "@biomejs/biome"),
    Tool("format", "node", r"prettier (.* )?(--check|-c|--list-different|-l)"),
    Tool("types", "node", r"tsc", "typescript"),
    Tool("types", "node", r"vue-tsc|svelte-check|tsd"),
    Tool("lint", "cargo", r"cargo clippy", "cargo-clippy"),
    Tool("format", "cargo", r"cargo fmt (.* )?--check", "cargo-fmt"),
    Tool("lint", "go", r"go vet"),
)
_OWN_PYTHON = "$(git ls-files '*.py' | cut -d/ -f1 | sort -u)"  # the folders and files at the top
_LAUNCHER = re.compile(
    r"(uv|poetry|pdm|pipenv|hatch) run|uvx|python[\d.]* -I?m|npx|bunx|(npm|pnpm|yarn) exec"
)
_LAUNCHER_OPTION = re.compile(r"--(group|only-group|extra|python|with|package|project)|-p")  # with a value


class Candidate(NamedTuple):
    check: Check
    packages: frozenset[str]  # that `install` must bring


def candidates(files: Files, ecosystem: str) -> list[Candidate]:
    """The workflows' lines, and the Makefile's targets for the kinds that those lack."""
    found: dict[tuple[str, str], Candidate] = {}
    for line in files.ci:
        candidate = _of_words(line.words, ecosystem)
        if candidate:
            found.setdefault((candidate.check.kind, candidate.check.label), candidate)
    kinds = {kind for kind, _ in found}
    targets = [target for target in _targets(files, ecosystem) if target.check.kind not in kinds]
    return [*found.values(), *targets]


def available(found: Sequence[Candidate], brought: Collection[str]) -> tuple[Check, ...]:
    return tuple(check for check, packages in found if packages.issubset(brought))


def without_launcher(words: Sequence[str]) -> tuple[str, ...]:
    """`uv run --frozen python -m mypy src` is `mypy src`."""
    rest = list(words)
    for length in (2, 1):
        if _LAUNCHER.fullmatch(" ".join(rest[:length])):
            del rest[:length]
            while rest and rest[0].startswith("-"):
                if _LAUNCHER_OPTION.fullmatch(rest.pop(0)):
                    del rest[:1]
            return without_launcher(rest)
    if rest:
        rest[0] = re.sub(r"^.*\b(venv/bin|node_modules/\.bin)/", "", rest[0])
    return tuple(rest)


def has_target(files: Files, name: str) -> bool:
    return any(block.kind == "rule" and name in block.names for block in _makefile(files))


def _of_words(words: Sequence[str], ecosystem: str) -> Candidate | None:
    words = without_launcher(words)
    if ecosystem == "node" and words[:1] in (("pnpm",), ("yarn",), ("bun",)):
        words = words[1:]
    # Annotations are for GitHub to read, and the findings are ours to show.
    command = re.sub(r" --(output-format|reporter|format)[ =]github", "", shell_line(words))
    if UNSAFE.search(command) or re.search(r"--exit-zero|\.\./| /", command):
        return None
    for tool in TOOLS:
        if tool.ecosystem == ecosystem and re.match(rf"({tool.call})( |$)", command):
            return Candidate(
                Check(tool.kind, words[0], _within_git(command)), frozenset([tool.package or words[0]])
            )
    return None


def _within_git(command: str) -> str:
    """These tools heed no ignore file, so on the whole checkout they would also judge its `.venv`."""
    program, *args = command.split(" ")
    if program not in ("flake8", "pyflakes", "pycodestyle"):
        return command
    if "." in args:
        return " ".join(_OWN_PYTHON if word == "." else word for word in (program, *args))
    if all(re.match(r"-|\d+$|.*,", word) for word in args):
        return f"{command} {_OWN_PYTHON}"
    return command


def _targets(files: Files, ecosystem: str) -> Iterator[Candidate]:
    """Those whose recipes run nothing but known tools."""
    blocks = _makefile(files)
    for kind, names in SCRIPT_NAMES.items():
        for name in names:
            packages = _needs_of_target(blocks, name, ecosystem)
            if packages:
                yield Candidate(Check(kind, "make", f"make {name}"), packages)
                break


def _needs_of_target(blocks: list[makefiles.Block], target: str, ecosystem: str) -> frozenset[str]:
    packages: set[str] = set()
    pending = [target]
    for name in pending:  # it grows on the way
        rules = [block for block in blocks if block.kind == "rule" and name in block.names]
        if not rules:
            return frozenset()
        for rule in rules:
            before = makefiles.expand(rule.prerequisites, blocks).split()
            pending += [other for other in before if other not in pending]
            for words in plain_commands(makefiles.expand(rule.recipe, blocks)):
                if words and words[0] == "echo":
                    continue
                candidate = _of_words(words or (), ecosystem)
                if not candidate or (words and words[0] == "uvx"):  # which would need the network
                    return frozenset()
                packages |= candidate.packages
    return frozenset(packages)


def _makefile(files: Files) -> list[makefiles.Block]:
    for name in ("GNUmakefile", "makefile", "Makefile"):
        if name in files:
            return makefiles.blocks(files.sample([name]))
    return []
