"""Whether a command is valid bash."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from harness.checks.shell_text import Command
from harness.system.patterns import lazy

if TYPE_CHECKING:
    from tree_sitter import Parser

# Words and closed quotes cannot be wrong, and most plans hold nothing else, so they never load the parser.
_WORDS = lazy(r"[\w./=:,+@%*~$ -]+")
_STRAY = lazy(r"(?:^|[;&|\n]) *(?:! +)?(then|elif|else|fi|do|done|esac|in|\}|\]\])(?![^\s;&|])")
# Mistakes that the grammar lets pass.
_OVERLOOKED = r"""
      [<>][ ]*(?:$|[;\n]) | <[ ]*\| | [;&|][ ]*; | ;[ ]*& | ^[;&|] | \|[ ]*!  # a missing operand
    | [^\s$<>=(;&|][ ]*\((?![()]) | (?<![\w=$ ])\(\s*\)                       # print(x)
    | \b(?:then|else|do)\s+(?:fi|else|elif|done)\b | \{\s+[;}]                # an empty block
"""


def syntax_error(command: Command) -> str | None:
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
