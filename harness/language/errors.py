"""A mistake in a command, shown with a caret under its place."""

import unicodedata

from harness.errors import HarnessError

SHELL_HINT = "Put the whole command in single quotes: to the shell, >> is a redirection."

# Columns on each side of the caret. With the indent and two ellipses, an excerpt fits in 80.
_BEFORE, _WIDTH = 46, 72


class LanguageError(HarnessError):
    """`position` counts characters of `source` from 0; it is `len(source)` when something is missing."""

    def __init__(self, reason: str, source: str, position: int, hint: str = "") -> None:
        super().__init__(reason, source, position, hint)  # all of them, so that the error can be pickled
        self.reason = reason
        self.source = source
        self.position = position
        self.hint = hint

    def __str__(self) -> str:
        parts = (self.reason, _excerpt(self.source, self.position), self.hint)
        return "\n".join(part for part in parts if part)


def brief(word: str) -> str:
    """A word of the user's, cut to a length that suits a message."""
    if len(word) > 24:
        word = word[:24] + "…"
    return repr(word)


def _excerpt(source: str, position: int) -> str:
    if not source.strip():
        return ""
    before = _visible(source[max(0, position - 2 * _WIDTH) : position].rpartition("\n")[2])
    after = _visible(source[position : position + 2 * _WIDTH].partition("\n")[0])
    left = _clip(before[::-1], max(_BEFORE, _WIDTH - _columns(after)))[::-1]
    right = _clip(after, _WIDTH - _columns(left))
    return f"  {left}{right}\n  {' ' * _columns(left)}^"


def _visible(text: str) -> str:
    """Tabs and control characters would move the caret off its place."""
    shown = []
    for char in text:
        if char.isspace():
            shown.append(" ")
        elif char.isprintable():
            shown.append(char)
        else:
            shown.append("\ufffd")
    return "".join(shown)


def _clip(text: str, room: int) -> str:
    for index, char in enumerate(text):
        room -= _columns(char)
        if room < 0:
            return text[:index] + "…"
    return text


def _columns(text: str) -> int:
    spacing = [char for char in text if not unicodedata.combining(char)]
    wide = [char for char in spacing if unicodedata.east_asian_width(char) in "WF"]
    return len(spacing) + len(wide)
