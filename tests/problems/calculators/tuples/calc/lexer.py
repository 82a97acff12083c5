import re
from types import SimpleNamespace

KINDS = dict(zip("+-*/()", ["PLUS", "MINUS", "STAR", "SLASH", "LPAREN", "RPAREN"], strict=True))


class LexError(ValueError):
    pass


def tokenize(text):
    for match in re.finditer(r"(\d+(?:\.\d+)?)|\S", text):
        if match[1]:
            yield SimpleNamespace(kind="NUMBER", value=float(match[1]))
        elif match[0] in KINDS:
            yield SimpleNamespace(kind=KINDS[match[0]], value=None)
        else:
            raise LexError(f"{match.start()}: what is {match[0]}")
    yield SimpleNamespace(kind="EOF", value=None)
