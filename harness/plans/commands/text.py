"""Whether text is a command: it starts with a known program, is valid bash, and has no blank to fill in."""

import re
from functools import cache, lru_cache
from itertools import dropwhile
from typing import TYPE_CHECKING

from harness.checks.shell_text import ShellCommand
from harness.checks.words import simple_commands
from harness.system.patterns import lazy

if TYPE_CHECKING:
    from tree_sitter import Parser

# A fixed list, never the PATH, so that a plan reads the same on every machine.
_ALONE = "make pytest tox nox mypy pyright flake8 tsc jest vitest mocha rspec rubocop phpunit ctest"
_WITH_ARGUMENTS = """python py pip pipx pipenv uv uvx poetry pdm hatch conda ruff black isort pylint coverage
    pre-commit node npm npx pnpm yarn bun bunx deno eslint prettier biome playwright cypress turbo nx ng cargo
    rustc go gofmt golangci-lint just task cmake ninja meson bazel gcc g++ clang zig mvn gradle java sbt
    dotnet swift xcodebuild flutter dart ruby bundle rake rails php composer perl mix cabal stack nix lake
    bash sh zsh shellcheck bats docker docker-compose podman kubectl helm terraform git gh curl wget grep
    egrep rg jq diff cmp test [ [[ ls cat wc find echo printf sed awk head tail sort env timeout psql sqlite3
    mkdocs sphinx-build harness mise openspec vue-tsc svelte-check swiftlint phpstan staticcheck actionlint
    yamllint markdownlint stylelint oxlint hadolint"""
_RUNS_ALONE = frozenset(_ALONE.split())
_PROGRAMS = _RUNS_ALONE | frozenset(_WITH_ARGUMENTS.split())
_NEEDS_AN_OPERAND = lazy(
    "(?:ba|z)?sh|python|node|ruby|perl|php|e?grep|rg|jq|diff|cmp|test|cat|wc|sed|awk|head|tail|shellcheck"
)
_SHELL_LINE = lazy(r"(?:\$|cd|export|source|\.|set|for|mkdir|rm|cp|mv|touch|sleep|exit) |[A-Z_]+=\S")
_ONLY_OPTIONS = lazy(r"-m (?:py_compile|json\.tool)|(?: *-(?!-?version|[vV]\b|-help)[\w-]+)+")
_VERSION = lazy(r"[=<>~^]=? ?v?\d|= |v?\d+\.[\dx.]+\+?$")  # as in `python >= 3.11`
_BEFORE_THE_PROGRAM = lazy(r"!|[A-Z_][A-Z\d_]*=.*", re.S)
_SCRIPT = lazy(r"\.\.?/\S*[^/\s]|(?:\.?venv|node_modules|vendor)/\.?bin/\S+|/(?:usr/)?bin/\w+")
_DATA = lazy(r"\.(?:md|txt|json|ya?ml|toml|ini|cfg|lock|csv|html|css|xml|env|log|tsx|jsx|png|svg)$|/\.\.\.$")
_BLANK = lazy(
    r"(?<!<)<[A-Za-z](?:[\w ./:|@-]{0,60}[\w.])?>(?![\w&])"
    r"|(?<![$@^{%])\{\{? ?[A-Za-z_][\w-]{0,60}(?:\}| ?\}\})"
    r"|(?<!\S)(?:\.\.\.|…)(?!\S)|\bYOUR_[A-Z_]+\b(?!=)|(?<![\w.])/?path/to/\S*"
    r"|\A[A-Z]+(?:_[A-Z\d]+)+(?=\s*\Z)"
)
_QUOTED_BLANK = lazy(
    r"""<(?i:your[\w -]{1,40})>|(?:Bearer |https?://[^\s'"]{0,200}?[/=])(<[A-Za-z][\w-]{0,40}>)"""
    r"""|\bcurl\b[^\n]{0,200}?https?://[^\s'"]{0,200}?/(\{[A-Za-z_]\w{0,40}\})"""
)
# Words and closed quotes cannot be wrong, and most plans hold nothing else, so they never load the parser.
_WORDS = lazy(r"[\w./=:,+@%*~$ -]+")
_STRAY = lazy(r"(?:^|[;&|\n]) *(?:! +)?(then|elif|else|fi|do|done|esac|in|\}|\]\])(?![^\s;&|])")
# Mistakes that the grammar lets pass.
_OVERLOOKED = r"""
      [<>][ ]*(?:$|[;\n]) | <[ ]*\| | [;&|][ ]*; | ;[ ]*& | ^[;&|] | \|[ ]*!  # a missing operand
    | [^\s$<>=(;&|][ ]*\((?![()]) | (?<![\w=$ ])\(\s*\)                       # print(x)
    | \b(?:then|else|do)\s+(?:fi|else|elif|done)\b | \{\s+[;}]                # an empty block
"""


def is_runner(text: str) -> bool:
    """Whether inline code starts like a command, rather than a path, a name or a value."""
    program, *args = _first_words(text)
    if _SCRIPT.fullmatch(program):
        return not _DATA.search(program)
    name = re.sub(r"(?<=python)[\d.]+$|(?<=pip)3$", "", program)
    if not args:
        return name in _RUNS_ALONE
    rest = " ".join(args)
    # `bash -n` and `grep -r` name a way to use a tool. With nothing to work on, they would pass or hang.
    if _NEEDS_AN_OPERAND.fullmatch(name) and _ONLY_OPTIONS.fullmatch(rest):
        return False
    return name in _PROGRAMS and not _VERSION.match(rest)


def _first_words(text: str) -> list[str]:
    """The words of the first command, without a prompt, a `cd`, a `!` or variables in front."""
    text = text[:2000].removeprefix("$ ").removeprefix("(")
    if not re.match(r"[\w.!/\[]", text):
        return [""]
    for command in simple_commands(text):
        words = list(dropwhile(_BEFORE_THE_PROGRAM.fullmatch, command.words))
        if words and words[0] != "cd" and not command.nested:
            return words
    return [""]


def starts_like_shell(line: str) -> bool:
    first = line.split(None, 1)[0]
    return is_runner(line) or first in ("true", "false") or bool(_SHELL_LINE.match(line))


def placeholder(command: ShellCommand) -> str | None:
    """The first blank left to be filled in. Quoted text is data, unless it is plainly a blank."""
    for found in _BLANK.finditer(command.bare):
        before = command.bare[max(0, found.start() - 1) : found.start()]
        if before != "$" and not re.search(rf"-I ?{re.escape(found[0])}", command.bare):
            return found[0]
    if "<<" not in command.bare and (quoted := _QUOTED_BLANK.search(command.text)):
        return quoted[quoted.lastindex or 0]
    return None


def syntax_error(command: ShellCommand) -> str | None:
    """What is wrong with the command, if anything."""
    if not command.closed:
        return "a quote, bracket, block, heredoc or continued line is not closed"
    if stray := _STRAY.search(command.top):
        return f"unexpected {stray[1]!r}"
    if "\0" in command.text:
        return "it holds a NUL character"
    if _WORDS.fullmatch(command.bare):
        return None
    source = command.text.encode(errors="replace") + b"\n"
    # The grammar's error recovery is slow on very long input.
    doubtful = len(source) > 20_000 or re.search(_OVERLOOKED, command.bare, re.X)
    if doubtful or _parser().parse(source).root_node.has_error:
        return _ask_bash(source)
    return None


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


@lru_cache(maxsize=1024)
def _ask_bash(source: bytes) -> str | None:
    """The grammar refuses some valid bash, so bash has the last word. With -n it runs nothing."""
    import os
    import subprocess

    env = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["bash", "-n"], input=source, capture_output=True, env=env, timeout=10, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return "it could not be parsed, and `bash -n` gave no answer"
    if done.returncode == 0:
        return None
    message = done.stderr.decode(errors="replace").partition("\n")[0]
    return re.sub(r"^.*?line \d+: (?:syntax error:? )?", "", message)[:200] or "bash refuses it"
