from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

NAMES = ["PLUS", "MINUS", "STAR", "SLASH", "LPAREN", "RPAREN", "NUMBER", "EOF"]
Kind = StrEnum("Kind", {name: name for name in NAMES})


class LexError(Exception):
    pass


@dataclass
class Token:
    kind: Kind
    value: object = None


def tokenize(text):
    tokens = []
    for numeric, run in groupby(enumerate(text, 1), lambda pair: pair[1] in "0123456789."):
        if numeric:
            digits = "".join(character for _, character in run)
            tokens.append(Token(Kind.NUMBER, float(digits) if "." in digits else int(digits)))
        else:
            tokens += [symbol(column, character) for column, character in run if character not in " \t"]
    return (*tokens, Token(Kind.EOF))


def symbol(column, character):
    if character not in "+-*/()":
        raise LexError(f'Illegal "{character}" (column {column})')
    return Token(list(Kind)["+-*/()".index(character)], character)
