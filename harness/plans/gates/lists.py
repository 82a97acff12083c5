"""Turns the blocks in a section of gates into gates."""

import re

from msgspec import Struct

from harness.plans.contents import Contents, Item, Site
from harness.plans.gates import headings, ids, tags
from harness.plans.gates import text as gate_text
from harness.plans.markdown import BOX, Block, without_box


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
        if scope.captioned and gate_text.is_detail(block, scope.captioned.text):
            self.found.extend(scope.captioned, block)
            return
        scope.captioned = None
        if block.kind == "item":
            if block.children:
                self.listed_gate(block)
        elif block.kind == "table":
            header, *rows = block.children
            for row in rows:
                if text := gate_text.of_row(header, row):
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
        title = sentences[-1] if sentences else self._scopes[-1].opening
        self.gate(sentences[-1] if sentences else fence, title.text, [*sentences[-1:], fence])

    def _paragraph(self, block: Block) -> None:
        scope = self._scopes[-1]
        if gate_text.is_caption(block.text) and not gate_text.names_gate(block.text):
            scope.caption = block
        elif scope.listed:
            scope.caption = None
        if parts := gate_text.split(block):
            for part in parts:
                item = self.gate(part, part.text, [part])
                scope.captioned = item if gate_text.awaits_details(part.text) else None
        elif self._continues_gate(block):
            self.found.sites[-1].blocks.append(block)
        elif not scope.used or (scope.promoted and not self._has_gate() and self._sentences):
            self._sentences.append(block)
        elif scope.promoted and not scope.listed and not gate_text.is_caption(block.text, colon=False):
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
        if not sites or (gate := sites[-1].gate) is None or not scope.used or not sites[-1].blocks:
            return False
        if block.kind == "text":
            return re.match(r"\W*expected\b", block.text, re.I) is not None
        last = sites[-1].blocks[-1]
        if block.kind == "fence" and scope.promoted and not scope.listed and self._has_gate():
            return True
        announced = last.text if last.kind == "text" else gate.text
        return block.kind == "fence" and last.kind != "fence" and announced.rstrip("*_ ").endswith(":")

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
        item.story = next((o for o in nearest if ids.story_id(o.text)), nearest[0] if nearest else None)
        item.scenario = any(headings.words(o.text).startswith("acceptance scenario") for o in inside)
        return item

    def gate(self, block: Block, text: str, blocks: list[Block]) -> Item:
        return self.found.add(self._item(block, text), blocks)

    def listed_gate(self, block: Block) -> None:
        item = self.found.add_listed(self._item(block, block.words()), block)
        self._scopes[-1].listed = True
        self._scopes[-1].captioned = item if gate_text.is_only_given(item.text) else None

    def site(self, blocks: list[Block], ignored: bool = False) -> None:
        title = self._scopes[-1].opening.text
        last = self.found.sites[-1] if self.found.sites else None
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
        if (sentences := self._sentences) and not sentences[-1].text.rstrip("*_ ").endswith(":"):
            self._sentences = []
            self.gate(sentences[0], "\n".join(block.text for block in sentences), sentences)
        self.only_introduction()
