"""Making text from other programs safe to show."""

import re
from collections.abc import Sequence

# Control characters but for tab and line feed, marks that reorder or break lines, and what XML forbids.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with every character that could steer a terminal or break XML spelled out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def excerpt(text: str, limit: int) -> str:
    """At most about `limit` characters: the start and the end, with the gap marked."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def one_line(text: str, limit: int = 200) -> str:
    """The text on one printable line of at most `limit` characters."""
    line = printable(" ".join(text[: limit * 4].split()))
    if len(line) > limit:
        return line[: limit - 1] + "…"
    return line


def count(number: int, noun: str) -> str:
    """ "1 gate", "2 gates"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def listing(names: Sequence[str], most: int = 12, joint: str = ", ") -> str:
    """The first few names, with an ellipsis for the rest."""
    if len(names) > most:
        names = [*names[:most], "…"]
    return joint.join(names)


def fenced(text: str, language: str = "") -> str:
    """A Markdown block that no run of backticks in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
