"""What the words of a command say of the program that it calls."""

import re
from collections.abc import Sequence
from functools import lru_cache

from harness.checks.words import simple_commands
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
# These have commands of their own, and start another program only after `run` or `exec`.
_MANAGERS = {"uv", "poetry", "pipenv", "pdm", "bundle", "coverage"}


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


@lru_cache(maxsize=4096)
def invocations(text: str) -> tuple[str, ...]:
    """Each program that the text starts, with its arguments, as a line for patterns to match.

    Wrappers, interpreters, redirections and the program's folder are left out, and a word with a space in
    it becomes "_". So `env A=1 uv run ./bin/tool -m "a b" >log` gives `tool -m _`.
    """
    lines: list[str] = []
    for command in simple_commands(text):
        lines += _invoked(command.plain_words)
    return tuple(lines)


def as_line(words: Sequence[str]) -> str:
    return " ".join(re.sub(r"(?s).*\s.*", "_", word) for word in words)


def _invoked(words: Sequence[str]) -> Sequence[str]:
    in_shell = False
    for index, word in enumerate(words):
        name, rest = word.rpartition("/")[2], words[index + 1 :]
        if in_shell and word == "-n":
            return ()  # the script is only parsed
        if in_shell and " " in word:
            return invocations(word)
        in_shell |= name in SHELLS
        if not _is_wrapper(word, rest):
            return [as_line([name, *rest])]
    return ()


def _is_wrapper(word: str, rest: Sequence[str]) -> bool:
    name = word.rpartition("/")[2]
    if name in PACKAGE_MANAGERS:
        return "exec" in rest[:1] or "dlx" in rest[:1]
    if name in _MANAGERS:
        return "run" in rest[:1] or "exec" in rest[:1]
    return name in ("sudo", "xargs") or is_interpreter(name) or precedes_a_program(word, rest)
