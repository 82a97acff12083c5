"""The headings that mean something in STATUS and REVIEW, such as VETO and BLOCKED."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HASHES = re.compile(r"^( {0,3}#{1,6})(?=[^#\s])", re.MULTILINE)
_AT_THE_MARGIN = re.compile(r" {0,3}#")
_MOST_BROKEN_FENCES = 20


class Heading(NamedTuple):
    start: int  # its first line, from 0
    end: int  # the line after it
    stop: int  # the line of the next heading
    word: str  # as it was written
    rest: str  # what follows the word


def find(text: str, word: str) -> list[Heading]:
    """The headings that start with the word, in any letter case and however they are dressed."""
    if word.lower() not in text.lower():
        return []
    found = list(_headings(text))
    stops = [*(start for start, *_ in found[1:]), text.count("\n") + 1]
    headings = []
    for (start, end, title), stop in zip(found, stops, strict=False):
        match = re.match(rf"[\W_]*({word})(?![^\W_])(.*)", title, re.IGNORECASE | re.DOTALL)
        if not match:
            continue
        written, rest = match.groups()
        is_sentence_above_rule = end > start + 1 and not written.isupper() and re.search(r"\w", rest)
        if not is_sentence_above_rule:
            headings.append(Heading(start, end, stop, written, rest.strip(" \t:*_`#")))
    return headings


def section(text: str, word: str) -> str | None:
    """What stands under the headings that start with the word; None if there is no such heading."""
    lines = text.split("\n")
    parts = ["\n".join([found.rest, *lines[found.end : found.stop]]).strip() for found in find(text, word)]
    if not parts:
        return None
    return "\n\n".join(filter(None, parts))


def without_section(text: str, word: str) -> str:
    lines = text.split("\n")
    for found in reversed(find(text, word)):
        del lines[found.start : found.stop]
    return "\n".join(lines)


def _headings(text: str) -> Iterator[tuple[int, int, str]]:
    """Their lines and titles. A fence that its writer forgot to close hides none."""
    lines = _HASHES.sub(r"\1 ", text.replace("\r", " ")).split("\n")
    tokens = _parser().parse("\n".join(lines))
    for attempt in range(_MOST_BROKEN_FENCES + 1):
        broken = next((token.map for token in tokens if _is_broken(token, len(tokens))), None)
        if not broken:
            break
        for number in range(broken[0] + 1, broken[1]):  # these are comments all the same
            if re.match(r" {0,3}# +[A-Z]?[a-z]", lines[number]):
                lines[number] = "comment"
        lines[broken[0]] = ""
        if attempt == _MOST_BROKEN_FENCES:
            lines = [re.sub("```|~~~", "", line) for line in lines]
        tokens = _parser().parse("\n".join(lines))
    for token, title in pairwise(tokens):
        if token.type == "heading_open" and token.map:
            start, end = token.map
            is_quoted = not _AT_THE_MARGIN.match(lines[start])
            if token.markup in "-=":  # it is underlined
                is_quoted = token.level > 0
            if not is_quoted:
                yield start, end, title.content


def _is_broken(token: "Token", blocks: int) -> bool:
    """A fence that is never closed, that runs into the next one, or that wraps the whole of a page."""
    if token.type != "fence" or not token.map:
        return False
    inner = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
    return (
        token.map[1] - token.map[0] < inner + 2
        or bool(re.search(rf"^ {{0,3}}{token.markup}+ ?\w", token.content, re.MULTILINE))
        or (blocks == 1 and token.info.strip().lower() in ("md", "markdown"))
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # An HTML block would swallow the heading after a `<details>` line.
    return MarkdownIt("commonmark").disable(["html_block", "reference", "inline", "text_join"])
