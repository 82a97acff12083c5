"""The one pass over a command's text. Only this module decides what is quoted and what is an operator."""

import re
from typing import Literal

from msgspec import Struct

from harness.language.errors import LanguageError
from harness.language.operators import KEY, NAME, OPERATORS, QUOTED, Operator

Kind = Literal["step", "argument", "word", "quoted", "operator", "broken"]


class Token(Struct, frozen=True):
    kind: Kind
    start: int
    end: int
    value: str = ""  # without its quotes and escapes
    key: str | None = None  # of an argument or a named gate
    operator: Operator | None = None  # of the kinds "operator" and "broken"


_PATTERNS = [(operator, re.compile(operator.pattern)) for operator in OPERATORS]
_BROKEN = [(operator, re.compile(operator.broken)) for operator in OPERATORS if operator.broken]
_VISIBLE = re.compile(r"\S")
_STEP = re.compile(rf"(?:>>\s*)?({NAME})")
_ARGUMENT = re.compile(rf"""({KEY})(?:=(?!=)|:(?=["']))""")
_QUOTED = re.compile(QUOTED)
_URL = re.compile(r"[(<]?[a-zA-Z][a-zA-Z0-9]*://")
_ESCAPE = re.compile(r'\\(["\\])')
_NUMBER = re.compile(r"[-+*/(.0-9)]*[0-9)]")

# Inside a word, an apostrophe opens a quote only where code would have one: f('x'), ['a','b'].
_PIECES = r"""(?P<escape>\\["\\])|(?P<quote>"|(?<![^\s(\[{=:,])')|\s"""
_TO_SPACE = re.compile(_PIECES)
_TO_OPERATOR = re.compile("|".join([_PIECES, *(op.in_word for op in OPERATORS if op.in_word)]))


def tokenize(source: str) -> list[Token]:
    """Only an unclosed quote is an error here; what is out of place is for a strategy to explain."""
    tokens: list[Token] = []
    previous = None
    wants_step = True
    position = 0
    while found := _VISIBLE.search(source, position):
        token = _token(source, found.start(), previous, wants_step)
        # `@name`, `#name` and gates may stand where a step is awaited, and the wait goes on.
        wants_step = token.operator is not None and (wants_step or token.operator.opens_step)
        tokens.append(token)
        previous, position = token, token.end
    return tokens


def _token(source: str, start: int, previous: Token | None, wants_step: bool) -> Token:
    token = None
    if not _is_product(source, start, previous):
        token = _operator(source, start)
    if token is None:
        token = _argument(source, start)
    if token is None and wants_step:
        token = _step(source, start)
    return token or _prose(source, start, previous)


def _is_product(source: str, start: int, previous: Token | None) -> bool:
    """`2 * 3` in free text is arithmetic, although `>>step * 3` is a repeat."""
    if previous is None or previous.kind != "word" or not source.startswith("* ", start):
        return False
    return _NUMBER.fullmatch(previous.value) is not None


def _operator(source: str, start: int) -> Token | None:
    for operator, pattern in _PATTERNS:
        if match := pattern.match(source, start):
            parts = match.groupdict()
            value = parts.get("value", "")
            if "quoted" in parts:
                value = _unquote(parts["quoted"])
            return Token("operator", start, match.end(), value, parts.get("key"), operator)
    for operator, pattern in _BROKEN:
        if match := pattern.match(source, start):
            return Token("broken", start, match.end(), operator=operator)
    return None


def _step(source: str, start: int) -> Token | None:
    match = _STEP.match(source, start)
    if match and _ends_token(source, match.end()):
        return Token("step", start, match.end(), match[1].lower())
    return None


def _argument(source: str, start: int) -> Token | None:
    match = _ARGUMENT.match(source, start)
    if match is None:
        return None
    if source.startswith(('"', "'"), match.end()):
        end = _quote_end(source, match.end())
        value = _unquote(source[match.end() : end])
    else:
        end, value = _word(source, match.end(), _TO_SPACE)
    return Token("argument", start, end, value, match[1])


def _prose(source: str, start: int, previous: Token | None) -> Token:
    after_quote = start
    if source[start] in "\"'":
        after_quote = _quote_end(source, start)
        # Only a quote that starts the free text stands alone: in `is "ab"*3 right`, the star is prose.
        if (previous is None or previous.kind != "word") and _ends_token(source, after_quote):
            return Token("quoted", start, after_quote, _unquote(source[start:after_quote]))
    stops = _TO_OPERATOR
    if _URL.match(source, start):
        stops = _TO_SPACE
    end, rest = _word(source, after_quote, stops, may_be_empty=after_quote > start)
    return Token("word", start, end, source[start:after_quote] + rest)


def _word(source: str, start: int, stops: re.Pattern[str], *, may_be_empty: bool = True) -> tuple[int, str]:
    """Where the word ends, and its text. Quoted parts of it stay as they were typed."""
    pieces = []
    position = start
    end = len(source)
    while stop := stops.search(source, position):
        if stop.lastgroup is None and (may_be_empty or stop.start() > start):
            end = stop.start()
            break
        pieces.append(source[position : stop.start()])
        if stop.lastgroup == "escape":
            position = stop.end()
            pieces.append(stop[0][1:])
        elif stop.lastgroup == "quote":
            position = _quote_end(source, stop.start())
            pieces.append(source[stop.start() : position])
        else:
            position = stop.start() + 1
            pieces.append(source[stop.start()])
    return end, "".join(pieces) + source[position:end]


def _ends_token(source: str, position: int) -> bool:
    return position == len(source) or source[position].isspace() or _operator(source, position) is not None


def _quote_end(source: str, start: int) -> int:
    if match := _QUOTED.match(source, start):
        return match.end()
    hint = "Close it, or put the text in double quotes."
    if source[start] == '"':
        hint = 'Close it, or write \\" for the mark itself.'
    raise LanguageError("this quote is never closed", source, start, hint)


def _unquote(quoted: str) -> str:
    return _ESCAPE.sub(r"\1", quoted[1:-1])
