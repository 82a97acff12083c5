"""What the words of a command say of the program that it calls."""

import re
from collections.abc import Sequence

from harness.system.patterns import lazy

SHELLS = {"bash", "sh", "zsh", "dash", "source", "."}
PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun", "turbo", "lerna", "run-s", "run-p", "npm-run-all"}
# A recipe of nothing but these has no tests: it is a placeholder, or it only reads the code.
NO_TESTS = {
    *("echo", "printf", "exit", "true", "false", ":", "set", "cd", "ruff", "mypy", "pyright", "flake8"),
    *("pylint", "black", "eslint", "prettier", "biome", "tsc", "gofmt", "shellcheck"),
}
# These may name tests, and run none.
READERS = {"test", "[", "[[", "grep", "rg", "cat", "ls", "wc", "find", "git", "mkdir", "command", "which"}

_OPERATORS = frozenset(";&|(`\n")
_INTERPRETER = lazy(r"python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|lua")
_BEFORE_A_PROGRAM = lazy(
    r"-.*|\w+=.*|[\d.]+[smh]?|[!{]|if|then|else|elif|do|while|until|time|env|exec|timeout|nice|xvfb-run|run"
    r"|uvx?|poetry|pipenv|pdm|npx|bunx|dlx|bundle|coverage|c8|nyc|cross-env",
    re.DOTALL,
)


def is_harmless(text: str) -> bool:
    """One command that starts no other. This spares a plan of thousands of checks the full reading."""
    program = text.partition(" ")[0].rpartition("/")[2]
    return program in NO_TESTS and _OPERATORS.isdisjoint(text)


def is_interpreter(name: str) -> bool:
    return name in SHELLS or bool(_INTERPRETER.fullmatch(name))


def precedes_a_program(word: str, rest: Sequence[str]) -> bool:
    """An option, an assignment, a keyword, or a tool that runs the rest of the line."""
    return bool(_BEFORE_A_PROGRAM.fullmatch(word) or (word.startswith("$") and "/" not in word and rest))


def has_operands(args: Sequence[str]) -> bool:
    return not all(re.match(r"-|\d?[<>]|\$[@*]", arg) for arg in args)
