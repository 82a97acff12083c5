"""Markdown to a small tree of blocks."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from harness.plans import headings

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

Kind = Literal["heading", "label", "open", "close", "text", "item", "fence", "table", "row", "rule"]


class Block(Struct):
    kind: Kind
    line: int
    text: str = ""
    level: int = 0  # of a heading
    info: str = ""  # a fence's language, or the text after a label
    children: list["Block"] = []  # an item's blocks, a table's rows, a row's cells


_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)(?:\s[^<>]*)?>\s*$")
_WRAPPED = re.compile(r"<([A-Za-z][\w-]*)>(.*)</\1>\s*$")
_FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_ODD_BULLET = re.compile(
    r"^([ \t]*)(?:[‐‑‒–—―−•◦▪●·][ \t]+|[-*](?=\[[ xX]\])|(?=(?:[☐☑☒✅]|\[[ xX]\])[ \t]))"
)


def parse(text: str) -> list[Block]:
    root: list[Block] = []
    levels = [root]
    kinds: dict[str, Kind] = {"list_item_open": "item", "table_open": "table", "tr_open": "row"}
    heading = 0
    for token in _parser().parse(_plain_bullets(text)):
        line = token.map[0] + 1 if token.map else 0
        if token.type in kinds:
            levels[-1].append(block := Block(kinds[token.type], line))
            levels.append(block.children)
        elif token.type in ("list_item_close", "table_close", "tr_close"):
            levels.pop()
        elif token.type.startswith("heading_"):
            heading = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.type == "inline":
            levels[-1].append(Block("heading" if heading else "text", line, token.content, heading))
        elif token.type == "fence":
            language = re.split(r"[\s,{}:]", token.info.strip(" \t{.").lower())[0]
            levels[-1].append(Block("fence", line, token.content, info=language))
        elif token.type == "hr":
            levels[-1].append(Block("rule", line))
        elif token.type == "marker":
            levels[-1] += token.meta["blocks"]
    return root


def _plain_bullets(text: str) -> str:
    """Word processors turn a list's hyphens into dashes and dots."""
    if text.isascii() and "]" not in text:
        return text
    lines = text.split("\n")
    fence = ""
    for index, line in enumerate(lines):
        if found := _FENCE.match(line):
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence
        elif not fence:
            lines[index] = _ODD_BULLET.sub(r"\1- ", line)
    return "\n".join(lines)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable("table")
    # An indented list is still a list, an HTML block would swallow the list after `<success_criteria>`, and
    # inline parsing is slow and loses the text as written.
    parser.disable(["code", "html_block", "reference", "inline", "text_join"])
    parser.block.ruler.before("lheading", "marker", _marker, {"alt": ["paragraph", "blockquote"]})
    return parser


def _marker(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A line that is a tag, a label or an HTML comment. It ends a paragraph, as a heading does."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    number, after = start + 1, start + 1
    blocks: list[Block] = []
    if line.startswith("<!--"):
        close = state.src.find("-->", state.bMarks[start], state.bMarks[start] + 20_000)
        rest = state.src[close + 3 : state.src.find("\n", close)] if close >= 0 else "open"
        if rest.strip():
            return False
        after = min(end, after + state.src.count("\n", state.bMarks[start], close))
    elif tag := _TAG.match(line):
        blocks = [Block("close" if tag[1] else "open", number, tag[2])]
    elif tag := _WRAPPED.match(line):
        blocks = [
            Block("open", number, tag[1]),
            Block("text", number, tag[2]),
            Block("close", number, tag[1]),
        ]
    elif (label := headings.label(line)) and not _underlined(state, after, end):
        if label[1] and state.level > 0 and state.sCount[start] >= state.blkIndent and not label[2]:
            return False  # "Verify: `make`" inside an item is that item's own text
        blocks = [Block("label", number, label[0], info=label[1])]
    else:
        return False
    if not silent:
        state.push("marker", "", 0).meta = {"blocks": blocks}
        state.line = after
    return True


def _underlined(state: "StateBlock", line: int, end: int) -> bool:
    return line < end and bool(
        re.fullmatch(r"\s*(?:=+|-{2,})\s*", state.src[state.bMarks[line] : state.eMarks[line]])
    )
