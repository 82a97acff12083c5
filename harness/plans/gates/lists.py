"""Turns the blocks in a section of gates into gates."""

import re

from msgspec import Struct

from harness.plans.contents import Contents, Item, Site
from harness.plans.gates import headings, ids, tags
from harness.plans.markdown import BOX, Block, ends_in_colon, without_box
from harness.system.patterns import lazy

_ID_COLUMN = lazy(r"(?:id|#|no\.?|nr|ref|gate|ac|key|criterion id|ac id)?", re.I)
_GIVEN = lazy(r"[*_]*given\b(?=[*_]|.*\n\W*(?:when|and|then)\b|.*\bthen\b)", re.I)
_NEXT_STEP = lazy(r"[*_]*(?:when|then|and|but)\b", re.I)
_SCENARIO = lazy(r"[*_]*scenario(?: outline| \d+)?[*_]*:", re.I)


class Scope(Struct):
    """What a heading, label or tag says of the blocks under it."""

    level: int
    role: headings.Role | None
    opening: Block
    tag: str = ""
    manual: bool = False
    among_gates: bool = False  # a section of checks inside a section of gates
    gate: Item | None = None  # the heading is itself a gate
    optional: bool = False
    caption: Block | None = None  # such as "Nice to have:", above the list at hand
    promoted: bool = False  # it is Verification, where a paragraph or a fence is an item too
    listed: bool = False  # it has a list of gates
    captioned: Item | None = None  # a gate such as "**AC1: Log in**", whose details follow it
    used: bool = False
    grouped: bool = False  # its lists have bold captions


class GateLists:
    """`scopes` is the outline's own stack, with the innermost last."""

    def __init__(self, found: Contents, scopes: list[Scope]) -> None:
        self.found, self._scopes = found, scopes
        self._names: set[str | None] = set()
        self._sentences: list[Block] = []  # a section's text, which is its gate if no list follows

    def add(self, block: Block) -> None:
        scope = self._scopes[-1]
        if scope.captioned and _is_detail(block, scope.captioned.text):
            self.found.extend(scope.captioned, block)
            return
        scope.captioned = None
        if block.kind == "item":
            if block.children:
                self.listed_gate(block)
        elif block.kind == "table":
            header, *rows = block.children
            for row in rows:
                if text := _of_row(header, row):
                    self.gate(row, text, [Block("table", row.line, children=[header, row])])
        elif block.kind == "text" or block.info in ("gherkin", "feature", "cucumber"):
            self._paragraph(block)
        elif self._continues_gate(block):
            self.found.sites[-1].blocks.append(block)
        elif block.kind == "fence" and scope.promoted and not self._has_gate():
            self._first_fence(block)
        elif block.kind == "fence":
            self.site([block])

    def _first_fence(self, fence: Block) -> None:
        """Under Verification it is a gate with the paragraph above it. Earlier paragraphs are gates too."""
        sentences = self._take_sentences()
        for block in sentences[:-1]:
            self.gate(block, block.text, [block])
        if sentences:
            self.gate(sentences[-1], sentences[-1].text, [sentences[-1], fence])
        else:
            self.gate(fence, self._scopes[-1].opening.text, [fence])

    def _paragraph(self, block: Block) -> None:
        scope = self._scopes[-1]
        if _is_caption(block.text) and not names_gate(block.text):
            scope.caption = block
        elif scope.listed:
            scope.caption = None
        if parts := _split(block):
            for part in parts:
                item = self.gate(part, part.text, [part])
                scope.captioned = None
                if _awaits_details(part.text):
                    scope.captioned = item
        elif self._continues_gate(block):
            self.found.sites[-1].blocks.append(block)
        elif not scope.used or (scope.promoted and not self._has_gate() and self._sentences):
            self._sentences.append(block)
        elif scope.promoted and not scope.listed and not _is_caption(block.text, colon=False):
            self.gate(block, block.text, [block])
        else:
            self.site([block])

    def _has_gate(self) -> bool:
        """Whether the section at hand has one."""
        return bool(self.found.items) and self.found.items[-1].line >= self._scopes[-1].opening.line

    def _take_sentences(self) -> list[Block]:
        sentences, self._sentences = self._sentences, []
        return sentences

    def _continues_gate(self, block: Block) -> bool:
        """A fence that was not indented belongs to the gate that announces it with a colon."""
        scope, sites = self._scopes[-1], self.found.sites
        if not sites or not scope.used:
            return False
        gate = sites[-1].gate
        if gate is None or not sites[-1].blocks:
            return False
        if block.kind == "text":
            return re.match(r"\W*expected\b", block.text, re.I) is not None
        last = sites[-1].blocks[-1]
        if block.kind == "fence" and scope.promoted and not scope.listed and self._has_gate():
            return True
        if block.kind != "fence" or last.kind == "fence":
            return False
        if last.kind == "text":
            return ends_in_colon(last.text)
        return ends_in_colon(gate.text)

    def _item(self, block: Block, text: str) -> Item:
        self.only_introduction()
        self._names.add(tags.leading_id(without_box(text)))
        scope = self._scopes[-1]
        item = Item(block.line, text, manual=scope.manual, optional=scope.optional)
        item.optional |= bool(scope.caption and headings.is_optional(scope.caption.text))
        outside = [s.opening for s in self._scopes if s.role != "gates" and s.opening.level > 1]
        inside = [s.opening for s in self._scopes if s.role == "gates"]
        # "Acceptance criteria" may stand under each story, or each story under it.
        nearest = [*filter(None, [scope.caption]), *inside[:0:-1], *outside[::-1], *inside[:1]]
        numbered = [opening for opening in nearest if ids.story_id(opening.text)]
        item.story = next(iter(numbered or nearest), None)
        item.listed_under = next((o.text for o in inside if headings.role(o.text) == "gates"), "")
        item.scenario = any(headings.words(o.text).startswith("acceptance scenario") for o in inside)
        return item

    def gate(self, block: Block, text: str, blocks: list[Block]) -> Item:
        return self.found.add(self._item(block, text), blocks)

    def listed_gate(self, block: Block) -> None:
        item = self.found.add_listed(self._item(block, block.words()), block)
        self._scopes[-1].listed = True
        self._scopes[-1].captioned = None
        if _is_only_given(item.text):
            self._scopes[-1].captioned = item

    def site(self, blocks: list[Block], ignored: bool = False) -> None:
        title = self._scopes[-1].opening.text
        last = next(reversed(self.found.sites), None)
        if last and (last.gate, last.ignored) == (None, ignored) and last.title is title:
            last.blocks += blocks
        else:
            above = tuple(scope.opening.line for scope in self._scopes)
            self.found.sites.append(Site(blocks, None, title, ignored, above))

    def is_criterion(self, item: Block) -> bool:
        """Whether an item of a Verify section inside a list of gates is a gate itself."""
        text = item.words()
        if name := tags.leading_id(without_box(text)):
            return name not in self._names
        return bool(BOX.match(text)) or not (
            "`" in text or any(part.kind == "fence" for part in item.children)
        )

    def only_introduction(self) -> None:
        if sentences := self._take_sentences():
            self.site(sentences)

    def flush(self) -> None:
        """A section with no list is one gate: "Done when: it builds"."""
        if self._sentences and not ends_in_colon(self._sentences[-1].text):
            sentences = self._take_sentences()
            self.gate(sentences[0], "\n".join(block.text for block in sentences), sentences)
        self.only_introduction()


def names_gate(title: str) -> bool:
    return bool(tags.leading_id(title) or re.match(r"(?i)\W*(?:AC|scenario|criterion)(?: \d+)?:", title))


def _is_caption(text: str, *, colon: bool = True) -> bool:
    """A line in bold, or with `colon` also one that ends in a colon."""
    return bool(re.fullmatch(r"\W{0,3}(\*\*|__)[^*\n]+\1:?", text)) or (colon and text.endswith(":"))


def _split(block: Block) -> list[Block]:
    """The gates in a paragraph that starts with an id or a scenario, or in a fence of Gherkin."""
    parts: list[Block] = []
    in_fence = block.kind == "fence"
    lines = [line.strip() for line in block.text.split("\n")]
    for index, line in enumerate(lines):
        given = _GIVEN.match("\n".join(lines[index : index + 2])) and (not parts or _has_then(parts[-1].text))
        named = parts and not _GIVEN.match(parts[-1].text)
        if tags.leading_id(line) or _SCENARIO.match(line) or (given and not named):
            parts.append(Block("text", block.line + in_fence + index, line))
        elif parts and line:
            parts[-1].text += f"\n{line}"
        elif not parts and not in_fence:
            break
    return parts


def _awaits_details(text: str) -> bool:
    """Whether a gate that is a paragraph goes on in the blocks after it."""
    first = text.partition("\n")[0]
    return bool(_GIVEN.match(text) or _SCENARIO.match(text)) or ("`" not in first and _is_caption(first))


def _is_only_given(text: str) -> bool:
    return bool(re.match(r"(?i)[*_]*given\b", text)) and not _has_then(text)


def _is_detail(block: Block, gate: str) -> bool:
    """Whether the block belongs to the gate with that text."""
    text = without_box(block.words())
    if re.match(r"(?i)[*_]*given\b", gate):
        return bool(_NEXT_STEP.match(text)) and not (_has_then(gate) and re.match(r"(?i)\W*when", text))
    if block.kind == "item":
        name = tags.leading_id(text)
        return name is None or name.startswith(f"{tags.leading_id(gate)}.")
    return block.kind == "text" and bool(_NEXT_STEP.match(text) or _GIVEN.match(text))


def _has_then(text: str) -> bool:
    return re.search(r"(?i)\bthen\b", text) is not None


def _of_row(header: Block, row: Block) -> str:
    """The row as one text, with its id first."""
    cells = [without_box(cell.text) for cell in row.children]
    names = [cell.text.strip("*_ ") for cell in header.children]
    for index, (name, cell) in enumerate(zip(names, cells, strict=False)):
        if cell and _ID_COLUMN.fullmatch(name) and " " not in cell:
            del cells[index]
            if not re.fullmatch(r"\W*\d+\W*", cell):
                cells.insert(0, cell)
            break
    return " | ".join(filter(None, cells))
