"""Markdown to a small tree of blocks."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from harness.plans.gates import headings
from harness.plans.model import Note
from harness.system.patterns import lazy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

Kind = Literal["heading", "label", "open", "close", "text", "item", "fence", "table", "row", "rule"]


class Block(Struct):
    kind: Kind
    line: int
    text: str = ""
    level: int = 0  # of a heading
    info: str = ""  # a fence's language, or the text after a label
    children: list["Block"] = []  # an item's blocks, a table's rows, a row's cells

    def words(self) -> str:
        """All its text, but for fences."""
        if self.kind == "fence":
            return ""
        own = f"{self.text} {self.info}".strip()
        return "\n".join(filter(None, [own, *(child.words() for child in self.children)]))


BOX = lazy(r"(?:\[[ xX~✓/-]?\](?!\()|[☐☑☒✅❌⬜✓✔⏳]\ufe0f?)\s*")
_DEEPEST = 60
_TAG = lazy(r"<(/?)([A-Za-z][\w-]*)(?:\s[^<>]*)?>\s*$")
_WRAPPED = lazy(r"<([A-Za-z][\w-]*)>(.*)</\1>\s*$")
_FENCE = lazy(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_ODD_BULLET = lazy(
    r"^([ \t]*)(?:[‐‑‒–—―−•◦▪●·][ \t]+|[-*](?=\[[ xX]\])|(?=(?:[☐☑☒✅❌⬜✓✔⏳]\ufe0f?|\[[ xX]\])[ \t]))", re.M
)
_TIGHT_HEADING = lazy(r"^(#{2,6})(?=[A-Za-z])", re.M)


def parse(text: str) -> tuple[list[Block], list[Note]]:
    """The blocks, and errors for whatever would make a part of the text vanish unseen."""
    notes: list[Note] = []
    root: list[Block] = []
    levels = [root]
    kinds: dict[str, Kind] = {"list_item_open": "item", "table_open": "table", "tr_open": "row"}
    heading, underlined = 0, False
    for token in _parser().parse(_plain_marks(text)):
        line = token.map[0] + 1 if token.map else 0
        if problem := _problem(token):
            notes.append(Note("error", line, problem))
        if token.type in kinds:
            levels[-1].append(block := Block(kinds[token.type], line))
            levels.append(block.children)
        elif token.type in ("list_item_close", "table_close", "tr_close"):
            levels.pop()
        elif token.type.startswith("heading_"):
            heading, underlined = int(token.tag[1]) if token.nesting > 0 else 0, token.markup == "-"
        elif token.type == "inline":
            # A sentence that happens to stand just above a `---` rule is no heading.
            if heading == 2 and underlined and re.match(r"(?i)\W*expected|.*`", token.content):
                heading = 0
            levels[-1].append(Block("heading" if heading else "text", line, token.content, heading))
        elif token.type == "fence":
            language = re.split(r"[\s,{}:]", token.info.strip(" \t{.").lower())[0]
            levels[-1].append(Block("fence", line, token.content, info=language))
        elif token.type == "hr":
            levels[-1].append(Block("rule", line))
        elif token.type == "marker":
            levels[-1] += token.meta["blocks"]
    return root, notes[:20]


def without_box(text: str) -> str:
    found = BOX.match(text)
    return text[found.end() :] if found else text


def _problem(token: "Token") -> str | None:
    if token.map and token.level >= _DEEPEST - 2:
        return f"lists or quotes are nested too deep (the limit is {_DEEPEST // 2 - 1} levels)"
    if token.type != "fence" or not token.map:
        return None
    lines = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
    closed = token.map[1] - token.map[0] == lines + 2
    # A stray fence at the very end hides nothing. In a list, an empty one has lost its lines.
    if not closed and (
        (token.level and not token.content)
        or re.search(r"^ *(?:##+|[-*+]|\d+[.)]|```) ?\S", token.content, re.M)
    ):
        return "this fence is not closed, so it hides what follows: close it, and indent its lines as it is"
    return None


def _plain_marks(text: str) -> str:
    """Word processors turn a list's hyphens into dashes and dots, and people leave spaces out."""
    if not _ODD_BULLET.search(text) and not _TIGHT_HEADING.search(text):
        return text
    lines = text.split("\n")
    fence = ""
    for index, line in enumerate(lines):
        found = _FENCE.match(line)
        if found and not fence:
            fence = found[1]
        elif found and found[1].startswith(fence) and not line[found.end() :].strip():
            fence = ""
        elif not fence:
            label = headings.label(line) if _ODD_BULLET.match(line) else None
            bulleted = line if label and label[2] else _ODD_BULLET.sub(r"\1- ", line)
            lines[index] = _TIGHT_HEADING.sub(r"\1 ", bulleted)
    return "\n".join(lines)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table")
    # An indented list is still a list, an HTML block would swallow the list after `<success_criteria>`, and
    # inline parsing is slow and loses the text as written.
    parser.disable(["code", "html_block", "reference", "inline", "text_join"])
    parser.block.ruler.before("lheading", "marker", _marker, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.at("list", _list, {"alt": ["paragraph", "blockquote"]})
    return parser


def _list(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """CommonMark folds the second item of a list that is indented by a tab into the first."""
    from markdown_it.rules_block import list_block

    indent, state.listIndent = state.listIndent, -1
    found = list_block(state, start, end, silent)
    state.listIndent = indent
    return found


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
    elif (tag := _WRAPPED.match(line)) and re.fullmatch("[hH][1-6]", tag[1]):
        blocks = [Block("heading", number, tag[2], int(tag[1][1]))]
    elif tag:
        blocks = [
            Block("open", number, tag[1]),
            Block("text", number, tag[2]),
            Block("close", number, tag[1]),
        ]
    elif (label := headings.label(line)) and not _underlined(state, after, end):
        indented = state.sCount[start] >= state.blkIndent
        if label[1] and state.level > 0 and (indented or line[0].isalpha()) and not label[2]:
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
