"""Reads a transcript that is one JSON object, without holding all of it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

_CHUNK = 1 << 20
_LARGEST_VALUE = 32 << 20
_SPACE = re.compile(r"\s*")
_decode = json.JSONDecoder().raw_decode


def members(file: Path) -> Iterator[tuple[str, Any]]:
    """Each key with its value, and a key whose value is a list once for each item.

    Raises ValueError where the file stops being such an object.
    """
    with file.open(encoding="utf-8-sig", errors="replace") as source:
        window = _Window(source)
        for _ in window.items("{", "}"):
            key = str(window.value())
            window.expect(":")
            if window.peek() == "[":
                for _ in window.items("[", "]"):
                    yield key, window.value()
            else:
                yield key, window.value()
        if window.peek():
            raise ValueError("more follows the JSON object")


class _Window:
    def __init__(self, source: TextIO) -> None:
        self._source = source
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._grow():
                return self._text[self._at : self._at + 1]

    def expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise ValueError("it is not a complete JSON object")
        self._at += 1

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each item, which the caller then consumes."""
        self.expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self.expect(",")
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except (ValueError, RecursionError):
                if not self._grow():
                    raise ValueError("it is not a complete JSON object") from None
                continue
            # A number near the window's edge may go on beyond it: "1." and "1e-" both read as 1.
            if end + 2 < len(self._text) or not self._grow():
                self._at = end
                return value

    def _grow(self) -> bool:
        held = len(self._text) - self._at
        if held >= _LARGEST_VALUE:
            raise ValueError(f"it is damaged, or one message is longer than {_LARGEST_VALUE >> 20} MB")
        if more := self._source.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
