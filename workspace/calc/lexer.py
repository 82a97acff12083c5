"""Turns text into tokens."""

import math
import re
from typing import NamedTuple

_SYMBOLS = {"+": "PLUS", "-": "MINUS", "*": "STAR", "/": "SLASH", "(": "LPAREN", ")": "RPAREN"}
# [0-9], because \d also takes the digits of other scripts. What matches neither branch is skipped.
_LEXEME = re.compile(r"(?P<number>[0-9.]+)|\S")


class LexError(Exception):
    """The text holds something that is not a token."""


class Token(NamedTuple):
    kind: str  # NUMBER, PLUS, MINUS, STAR, SLASH, LPAREN, RPAREN or EOF
    value: int | float | str  # the number, the symbol, or "" for EOF
    position: int  # of its first character, counted from 1


def tokenize(text: str) -> list[Token]:
    """Return the tokens of `text`. The last one is always EOF."""
    tokens = []
    for match in _LEXEME.finditer(text):
        lexeme, position = match.group(), match.start() + 1
        if match["number"]:
            tokens.append(Token("NUMBER", _number(lexeme, position), position))
        elif lexeme in _SYMBOLS:
            tokens.append(Token(_SYMBOLS[lexeme], lexeme, position))
        else:
            raise LexError(f"unexpected character {lexeme!r} at position {position}")
    return [*tokens, Token("EOF", "", len(text) + 1)]


def _number(lexeme: str, position: int) -> int | float:
    if lexeme == "." or lexeme.count(".") > 1:
        raise LexError(f"unexpected character '.' at position {position + lexeme.rindex('.')}")
    try:
        value = float(lexeme) if "." in lexeme else int(lexeme)
    except ValueError:  # Python limits the digits of an int, by default to 4,300
        value = math.inf
    if value == math.inf:
        raise LexError(f"number too large at position {position}")
    return value
