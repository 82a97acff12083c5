"""How names and quoted strings are spelled.

The patterns can match a text in one way only, which keeps backtracking, and so parsing, linear.
"""

import re

# Combining accents count as letters: macOS file names hold them, and `str.lower` can make them.
NAME = r"\w(?:[\w.\u0300-\u036f]|-(?!->))*"
KEY = r"[^\W\d](?:[\w\u0300-\u036f]|-(?!->))*"

# An apostrophe before a letter does not close a single quote, so 'it's fine' is one string.
_DOUBLE = r'''"(?:[^"\\]|\\[\s\S])*"'''
_SINGLE = r"""'(?:[^'\\]|\\\\|\\(?!\\)|'(?=\w))*'(?!\w)"""
QUOTED = f"(?:{_DOUBLE}|{_SINGLE})"

# No file can hold a lone surrogate, and no process argument a NUL.
FORBIDDEN = re.compile(r"[\x00\ud800-\udfff]")

_ESCAPE = re.compile(r'\\(["\\])')


def unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text)


def unquote(quoted: str) -> str:
    return unescape(quoted[1:-1])


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
