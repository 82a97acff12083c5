"""Markdown to a small tree of blocks, and the blocks grouped under their headings."""

import re
import sys
from collections.abc import Sequence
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

    def as_sentence(self) -> str:
        """A paragraph or a label as it was written, without a checkbox."""
        if self.kind == "label":
            return without_box(f"{self.text.rstrip(':')}: {self.info}")
        return without_box(self.text)


class Section(Struct, eq=False):
    heading: Block
    blocks: list[Block]  # with those of its subsections, and their headings
    above: tuple["Section", ...]

    end: int = sys.maxsize  # the line of the next heading that is not below it

    @property
    def parent_heading(self) -> Block | None:
        if not self.above:
            return None
        return self.above[-1].heading

    def holds(self, line: int) -> bool:
        return self.heading.line <= line < self.end


# Whatever a box holds is a claim about the work, so any mark or word for a state makes one.
_STATE = r"(?i:wip|todo|done|doing|blocked|skip(?:ped)?|pending|failed|in[ _-]progress|n/a)"
BRACKETS = rf"\[ *(?:[^\W\d]|[^\w\s\]]{{1,3}}|{_STATE})? *\](?!\()"
BOX = lazy(rf"(?:{BRACKETS}|[☐☑☒✅❌⬜✓✔⏳]\ufe0f?)\s*")
# Before a task's number, or beside tasks with boxes, so does anything else in brackets and any symbol.
MARK = lazy(r"(?:\[[^\]\n]{0,24}\](?!\()|[^\w\s`*_\[(\"'#$<>]{1,3}(?=\s))(?:\\?\*(?=\s))?\s*")
_DEEPEST = 60
_TAG = lazy(r"<(/?)([A-Za-z][\w-]*)(?:\s[^<>]*)?>\s*$")
_WRAPPED = lazy(r"<([A-Za-z][\w-]*)>(.*)</\1>\s*$")
_FENCE = lazy(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_ODD_BULLET = lazy(
    rf"^([ \t]*)(?:[‐‑‒–—―−•◦▪●·][ \t]+|[-*](?={BRACKETS})|(?=(?:[☐☑☒✅❌⬜✓✔⏳]\ufe0f?|{BRACKETS})[ \t]))",
    re.M,
)
_TIGHT_HEADING = lazy(r"^(#{2,6})(?=[A-Za-z])", re.M)


def parse(text: str) -> tuple[list[Block], list[Note]]:
    """The blocks, and errors for whatever would make a part of the text vanish unseen."""
    notes: list[Note] = []
    root: list[Block] = []
    levels = [root]
    kinds: dict[str, Kind] = {"list_item_open": "item", "table_open": "table", "tr_open": "row"}
    previous = None
    for token in _parser().parse(_plain_marks(text)):
        line = 0
        if token.map:
            line = token.map[0] + 1
        if problem := _problem(token):
            notes.append(Note("error", line, problem))
        if token.type in kinds:
            block = Block(kinds[token.type], line)
            levels[-1].append(block)
            levels.append(block.children)
        elif token.type in ("list_item_close", "table_close", "tr_close"):
            levels.pop()
        else:
            levels[-1] += _leaves(token, previous, line)
        previous = token
    return root, notes[:20]


def _leaves(token: "Token", previous: "Token | None", line: int) -> list[Block]:
    """The blocks of a token that holds no others."""
    if token.type == "inline" and previous and previous.type == "heading_open":
        # A sentence that happens to stand just above a `---` rule is no heading.
        if previous.markup == "-" and re.match(r"(?i)\W*expected|.*`", token.content):
            return [Block("text", line, token.content)]
        return [Block("heading", line, token.content, int(previous.tag[1]))]
    if token.type == "inline":
        return [Block("text", line, token.content)]
    if token.type == "fence":
        language = re.split(r"[\s,{}:]", token.info.strip(" \t{.").lower())[0]
        return [Block("fence", line, token.content, info=language)]
    if token.type == "hr":
        return [Block("rule", line)]
    return list(token.meta.get("blocks", ()))


def sections(blocks: Sequence[Block]) -> list[Section]:
    found: list[Section] = []
    open_ones: list[Section] = []
    for block in blocks:
        if block.kind == "heading":
            while open_ones and open_ones[-1].heading.level >= block.level:
                open_ones.pop().end = block.line
        for section in open_ones:
            section.blocks.append(block)
        if block.kind == "heading":
            found.append(Section(block, [], tuple(open_ones)))
            open_ones.append(found[-1])
    return found


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith(":")


def without_box(text: str) -> str:
    if found := BOX.match(text):
        return text[found.end() :]
    return text


def _problem(token: "Token") -> str | None:
    if token.map and token.level >= _DEEPEST - 2:
        return f"lists or quotes are nested too deep (the limit is {_DEEPEST // 2 - 1} levels)"
    if token.type != "fence" or not token.map:
        return None
    lines = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
    closed = token.map[1] - token.map[0] == lines + 2
    # A stray fence at the very end hides nothing. In a list, an empty one has lost its lines.
    emptied = token.level and not token.content
    if not closed and (emptied or re.search(r"^ *(?:##+|[-*+]|\d+[.)]|```) ?\S", token.content, re.M)):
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
            lines[index] = _TIGHT_HEADING.sub(r"\1 ", _plain_bullet(line))
    return "\n".join(lines)


def _plain_bullet(line: str) -> str:
    if not _ODD_BULLET.match(line):
        return line
    label = headings.label(line)
    if label and label.opens_gates:
        return line  # as in "✅ **Done when**:"
    return _ODD_BULLET.sub(r"\1- ", line)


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
    after: int | None = start + 1
    blocks: list[Block] = []
    if line.startswith("<!--"):
        after = _after_comment(state, start, end)
    else:
        blocks = _tag_blocks(line, start + 1) or _label_blocks(state, line, start, end)
        if not blocks:
            return False
    if after is None:
        return False
    if not silent:
        state.push("marker", "", 0).meta = {"blocks": blocks}
        state.line = after
    return True


def _after_comment(state: "StateBlock", start: int, end: int) -> int | None:
    """The line after an HTML comment, if that is closed and nothing follows it on its line."""
    opening = state.bMarks[start]
    close = state.src.find("-->", opening, opening + 20_000)
    if close < 0 or state.src[close + 3 : state.src.find("\n", close)].strip():
        return None
    return min(end, start + 1 + state.src.count("\n", opening, close))


def _tag_blocks(line: str, number: int) -> list[Block]:
    if tag := _TAG.match(line):
        return [Block("close" if tag[1] else "open", number, tag[2])]
    wrapped = _WRAPPED.match(line)
    if not wrapped:
        return []
    name, text = wrapped.groups()
    if re.fullmatch("[hH][1-6]", name):
        return [Block("heading", number, text, int(name[1]))]
    return [Block("open", number, name), Block("text", number, text), Block("close", number, name)]


def _label_blocks(state: "StateBlock", line: str, start: int, end: int) -> list[Block]:
    label = headings.label(line)
    if not label or _underlined(state, start + 1, end):
        return []
    in_item = state.level > 0 and (state.sCount[start] >= state.blkIndent or line[0].isalpha())
    if in_item and label.rest and not label.opens_gates:
        return []  # "Verify: `make`" inside an item is that item's own text
    return [Block("label", start + 1, label.name, info=label.rest)]


def _underlined(state: "StateBlock", line: int, end: int) -> bool:
    return line < end and bool(
        re.fullmatch(r"\s*(?:=+|-{2,})\s*", state.src[state.bMarks[line] : state.eMarks[line]])
    )
