"""Stores each distinct piece of the timelines once. Trials repeat most of their prompts and output."""

from collections.abc import Iterator

import msgspec

from harness.system.text import excerpt, printable

_SHORT = 600  # characters of each text, once there is no room for all of it


def embeddable(encoded: bytes) -> bytes:
    """JSON that can neither end its script element nor open a comment in it."""
    return encoded.replace(b"<", b"\\u003c")


class Pool:
    def __init__(self) -> None:
        self.size = 0
        self.shorten = False
        self.shortened = 0  # how many texts lost their middle
        self._places: dict[bytes, int] = {}
        self._encode = msgspec.json.Encoder().encode

    def add(self, *piece: str | int | list[int]) -> int:
        """The piece's place. Most are known already, so cleaning comes after looking."""
        place = self._places.get(self._encode(piece))
        if place is not None:
            return place
        encoded = self._encode([self._clean(part) if isinstance(part, str) else part for part in piece])
        if encoded not in self._places:
            self._places[encoded] = len(self._places)
            self.size += len(encoded) + 5 * encoded.count(b"<")
        return self._places[encoded]

    def json(self) -> Iterator[bytes]:
        yield b"["
        for encoded, place in self._places.items():
            yield b"," if place else b""
            yield embeddable(encoded)
        yield b"]"

    def _clean(self, content: str) -> str:
        if self.shorten and len(content) > _SHORT:
            self.shortened += 1
            content = excerpt(content, _SHORT)
        return printable(content)
