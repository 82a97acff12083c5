"""How names, quoted strings and operators are spelled. Parsing and the help text both come from here.

The patterns can match a text in one way only, which keeps backtracking, and so parsing, linear.
"""

import re
import textwrap

from msgspec import Struct

from harness.language.errors import SHELL_HINT

# Combining accents count as letters: macOS file names hold them, and `str.lower` can make them.
NAME = r"\w(?:[\w.\u0300-\u036f]|-(?!->))*"
KEY = r"[^\W\d](?:[\w\u0300-\u036f]|-(?!->))*"

# An apostrophe before a letter does not close a single quote, so 'it's fine' is one string.
_DOUBLE = r'''"(?:[^"\\]|\\[\s\S])*"'''
_SINGLE = r"""'(?:[^'\\]|\\\\|\\(?!\\)|'(?=\w))*'(?!\w)"""
QUOTED = f"(?:{_DOUBLE}|{_SINGLE})"

# No file can hold a lone surrogate, and no process argument a NUL.
FORBIDDEN = re.compile(r"[\x00\ud800-\udfff]")

MAX_REPEAT = 100

# What may follow a count or a name. Anything else makes it prose: `*3x`, `@docs/plan.md`.
END = r"""(?=\s|\Z|>>|-->|::|\+\s*>>|\?\s*["'])"""
_APART = r"""(?<![\w"'])"""


class Operator(Struct, frozen=True):
    """A row of the table. The patterns are regular expressions, and are tried only outside quotes."""

    name: str
    usage: tuple[tuple[str, str], ...]  # each form, and what it means
    pattern: str  # at the start of a token; may capture `value`, `quoted` and `key`
    needs: str  # what to say when it is incomplete
    opens_step: bool = False  # a step's name comes next
    in_word: str | None = None  # where it ends a word of prose without a space
    broken: str | None = None  # an incomplete form that is never prose
    stub: str | None = None  # an incomplete form, if it is all the free text that its step has


CHAIN = Operator(
    name="chain",
    usage=(("a --> b", "In order; stop at a stage that fails."),),
    pattern="-->",
    needs="--> needs a step on each side",
    opens_step=True,
    in_word="-->",
)
PARALLEL = Operator(
    name="parallel",
    usage=((">>a + >>b", "Side by side, then merged and verified again."),),
    pattern=r"\+(?=\s*>>)",
    needs="+ needs a step on each side, as in >>a + >>b",
    opens_step=True,
    in_word=r"(?<!\+)\+>>",
    stub=r"\+",
)
REPEAT = Operator(
    name="repeat",
    usage=(("a *N", f"N times in a row (1 to {MAX_REPEAT})."),),
    pattern=rf"\*\s*(?P<value>[0-9]+){END}",
    needs=f"* needs a step before it and a whole number from 1 to {MAX_REPEAT} after it",
    stub=r"\*[-+*.0-9\s]*",
)
BRANCH = Operator(
    name="branch",
    usage=(
        (
            'a ? "cond" : >>b',
            "If cond holds, run b and verify a again. cond is pass, fail, veto, D2 passes, D2 fails, "
            "or a question for the Adversary.",
        ),
    ),
    pattern=rf"\?\s*(?P<quoted>{QUOTED})\s*:(?!:)",
    needs='? needs the form: step ? "condition" : >>step',
    opens_step=True,
    broken=r"""\?(?=\s*["'])""",
    stub=r"\?",
)
GATE = Operator(
    name="gate",
    usage=(
        (':: "text"', "One more gate, for the Adversary to judge."),
        (':: name:"text"', "The same, with a name."),
        (
            ':: verify:"cmd"',
            "One more gate with its check; timeout:N (seconds) and max:N (rounds) may follow.",
        ),
    ),
    pattern=rf"::\s*(?:(?P<key>{NAME})[:=])?(?P<quoted>{QUOTED})",
    needs=':: needs "text", name:"text" or verify:"command" after it',
    in_word=r"""::(?:verify:)?["']""",
    broken=r"::(?=\s|\Z|verify:)",
)
CRITERIA = Operator(
    name="criteria",
    usage=(('= "text"', 'Short for :: "text".'),),
    pattern=rf"=\s*(?P<quoted>{QUOTED})",
    needs='= needs "text" after it',
    stub="=",
)
FRAMEWORK = Operator(
    name="framework",
    usage=(("@name", "The protocol (solo, checked, adversarial), or a framework of your own."),),
    pattern=rf"{_APART}@(?P<value>{KEY}){END}",
    needs="@ needs a framework's name straight after it",
    stub="@",
)
STYLE = Operator(
    name="style",
    usage=(("#name", "A prompt style: terse, thorough, or your own."),),
    pattern=rf"{_APART}#(?P<value>{KEY}){END}",
    needs="# needs a style's name straight after it",
    stub="#",
)

OPERATORS = (CHAIN, PARALLEL, REPEAT, BRANCH, GATE, CRITERIA, FRAMEWORK, STYLE)

_STEP_USAGE = (">>name key=value", "A phase or a step template, with arguments and free text.")


def help_text() -> str:
    """An epilog for click, which does not reflow a paragraph that starts with a backspace."""
    rows = [_STEP_USAGE, *(row for operator in OPERATORS for row in operator.usage)]
    indent = max(len(form) for form, _ in rows) + 4
    table = "\n".join(
        textwrap.fill(meaning, 76, initial_indent=f"  {form}".ljust(indent), subsequent_indent=" " * indent)
        for form, meaning in rows
    )
    json_form = 'One step may also be JSON: {"prompt": "name", "args": {"key": "value"}}'
    return f"\b\nThe command language:\n{table}\n\n\b\n{json_form}\n{SHELL_HINT}"
