"""Reads a transcript that is one JSON object, without holding all of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import ijson  # type: ignore[import-untyped]

# JavaScript leaves half a surrogate pair where it has cut a string, and ijson refuses a second half.
_SECOND_HALF = re.compile(r"\\u[dD][c-fC-F](?<!\\u[dD][89abAB]..\\u..)..")


def values(file: Path, place: str) -> Iterator[Any]:
    """What stands at a key such as "info", or each item of a list for "messages.item".

    Raises ValueError where the file stops being JSON.
    """
    with file.open(encoding="utf-8-sig", errors="replace") as source:
        try:
            yield from ijson.items(_Utf8(source), place)
        except ijson.JSONError:
            raise ValueError("it is not a complete JSON object") from None


class _Utf8:
    def __init__(self, source: TextIO) -> None:
        self._source = source

    def read(self, size: int) -> bytes:
        pieces = [self._source.read(size)]
        while "\\" in pieces[-1][-12:]:  # so that no escape, and no pair of them, is split
            pieces.append(self._source.read(64))
        return _SECOND_HALF.sub(r"\\ufffd", "".join(pieces)).encode()
