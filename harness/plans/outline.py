"""Finds a plan's gates, and the places where its checks may stand."""

import re
from collections.abc import Collection, Sequence

from msgspec import Struct

from harness.plans import gate_text, headings, ids, tags
from harness.plans.contents import Contents, Item, Site
from harness.plans.markdown import BOX, Block, without_box

_LABEL = 7  # ranks below every heading


class _Scope(Struct):
    level: int
    role: headings.Role | None
    opening: Block
    tag: str = ""
    manual: bool = False
    among_gates: bool = False  # a section of checks inside a section of gates
    gate: Item | None = None  # the heading is itself a gate
    optional: bool = False
    extras: bool = False  # a caption such as "Nice to have:" stands above the list at hand
    promoted: bool = False
    listed: bool = False  # it has a list of gates
    captioned: Item | None = None  # a gate such as "**AC1: Log in**", whose details follow it
    used: bool = False
    grouped: bool = False  # its lists have bold captions


class Outline:
    """With `only`, there are no gates, and the checks are those under that heading.

    The headings and labels on the lines of `promoted` open lists of gates, whatever they say.
    """

    def __init__(
        self, blocks: Sequence[Block], only: str | None = None, promoted: Collection[int] = ()
    ) -> None:
        self.found = Contents()
        self._promoted = promoted
        self._only = only
        self._names: set[str | None] = set()
        self._scopes = [_Scope(-1, None, Block("rule", 0))]
        self._sentences: list[Block] = []  # a section's text, which is its gate if no list follows
        self._titles = [block for block in blocks if block.kind == "heading"] or [Block("rule", 0)]
        self._walk(blocks)
        self._flush()

    def _role(self, title: str) -> headings.Role | None:
        role = headings.role(title)
        role = None if role == "other" else role
        if self._only is None:
            return role
        if headings.role(self._only) == "checks":
            return None if role == "gates" else role
        return "checks" if headings.words(title) == headings.words(self._only) else "aside" if role else None

    def _walk(self, blocks: Sequence[Block]) -> None:
        for index, block in enumerate(blocks):
            scope = self._scopes[-1]
            if block.kind in ("heading", "label", "open"):
                self._open(block)
            elif block.kind == "close":
                self._close(block.text)
            elif block.kind == "rule" or self._ends_label(block, blocks[index - 1]):
                self._pop(_LABEL)
                self._content(block)
            elif scope.role != "gates" and block.kind == "item" and _has_label(block) and scope.gate is None:
                self._labelled_item(block)
            else:
                self._content(block)
                if block.kind == "item" and (index == 0 or blocks[index - 1].kind != "item"):
                    self._note_list(block)

    def _note_list(self, first: Block) -> None:
        if self._only or self._scopes[-1].role in ("gates", "checks"):
            return
        if BOX.match(first.words()) or any(scope.role == "gates" for scope in self._scopes):
            self.found.skip(first.line, "a list that is under no heading for gates")

    def _labelled_item(self, item: Block) -> None:
        outer = list(self._scopes)
        self._walk(item.children)
        self._flush()
        self._scopes = outer

    def _ends_label(self, block: Block, previous: Block) -> bool:
        """A label has no rank, so it lasts until the next line that looks like one."""
        scope = self._scopes[-1]
        if scope.level != _LABEL or scope.tag or block.kind != "text" or not scope.used:
            return False
        if tags.leading_id(block.text) or re.match(
            r"\W*(?:expect|should|output|run\b|given|when)", block.text, re.I
        ):
            return False
        if scope.role == "gates":
            caption = block.text.startswith(("**", "__"))
            return not scope.grouped if caption else previous.kind in ("item", "table")
        return block.text.startswith(("**", "__"))

    def _pop(self, level: int) -> None:
        self._flush()
        while self._scopes[-1].level >= level and not self._scopes[-1].tag:
            self._scopes.pop()

    def _close(self, tag: str) -> None:
        for depth in range(len(self._scopes) - 1, 0, -1):
            if self._scopes[depth].tag == tag.lower():
                self._flush()
                del self._scopes[depth:]
                return

    def _open(self, block: Block) -> None:
        role = "gates" if block.line in self._promoted else self._role(block.text)
        level = block.level or _LABEL
        if block.kind == "open" and (role is None or len(self._scopes) > 50):
            return
        if level < _LABEL and not any(scope.level <= level for scope in self._scopes[1:]):
            del self._scopes[1:]  # a tag that is never closed ends with the next main heading
        manual = headings.is_manual(block.text)
        # "Automated verification" and "Manual verification" divide a list of gates.
        divides = manual or "automat" in block.text.lower()
        if (role is None or divides) and self._scopes[-1].level < level:
            self._only_introduction()
        self._pop(level)
        parent = self._scopes[-1]
        if level == 1 and self._is_title(block, role):
            role = None
        scope = _Scope(level, role or parent.role, block, manual=manual or (parent.manual and not role))
        scope.tag = block.text.lower() if block.kind == "open" else ""
        scope.optional = parent.optional or headings.is_optional(block.text)
        scope.promoted = parent.promoted or block.line in self._promoted
        if role is None:
            scope.among_gates = parent.among_gates
        if parent.gate is not None and role != "aside":
            scope.gate = parent.gate
        elif parent.role == "gates" and block.kind == "heading" and gate_text.names_gate(block.text):
            scope.gate = self._gate(block, block.text, [])
            scope.gate.optional |= scope.optional
        elif parent.role == "gates" and role == "checks":
            scope.role, scope.among_gates = (
                ("gates", False) if divides or scope.promoted else ("checks", True)
            )
        self._scopes.append(scope)
        if block.info:
            # The label of a check may be part of its meaning: "Verify that it fails: `make`".
            name = "" if role == "gates" else f"{block.text.rstrip(':')}: "
            self._content(Block("text", block.line, name + block.info))
            scope.used = True

    def _is_title(self, block: Block, role: headings.Role | None) -> bool:
        """A first heading such as "Testing the parser" names the file, when a later one does the real job."""
        if role is None or block is not self._titles[0]:
            return False
        return any(
            other.level > 1 and self._role(other.text) in (role, "gates") for other in self._titles[1:]
        )

    def _content(self, block: Block) -> None:
        scope = self._scopes[-1]
        if scope.gate is not None:
            self.found.extend(scope.gate, block)
        elif scope.role == "gates":
            self._among_gates(block)
        elif (
            scope.role == "checks"
            and scope.among_gates
            and block.kind == "item"
            and self._is_criterion(block)
        ):
            self._listed_gate(block)
        elif scope.role == "checks" or block.kind == "fence":
            self._site([block], ignored=scope.role != "checks")
        scope.grouped |= not scope.used and block.kind == "text" and block.text.startswith(("**", "__"))
        scope.used |= block.kind != "text" or not block.text.rstrip("*_ ").endswith(":")

    def _among_gates(self, block: Block) -> None:
        scope = self._scopes[-1]
        if scope.captioned and gate_text.is_detail(block, scope.captioned.text):
            self.found.extend(scope.captioned, block)
            return
        scope.captioned = None
        if block.kind == "item":
            first = block.children[0] if block.children else block
            if first.kind == "label" and self._role(first.text) == "gates":
                self._labelled_item(block)
            elif block.children:
                self._listed_gate(block)
        elif block.kind == "table":
            header, *rows = block.children
            for row in rows:
                if text := gate_text.of_row(header, row):
                    self._gate(row, text, [Block("table", row.line, children=[header, row])])
        elif block.kind == "text" or block.info in ("gherkin", "feature", "cucumber"):
            self._paragraph(block)
        elif self._continues_gate(block):
            self.found.sites[-1].blocks.append(block)
        elif block.kind == "fence" and scope.promoted and not self._has_gate():
            self._gate(
                block,
                self._sentences[-1].text if self._sentences else scope.opening.text,
                [*self._take_sentences(), block],
            )
        elif block.kind == "fence":
            self._site([block])

    def _paragraph(self, block: Block) -> None:
        scope = self._scopes[-1]
        if gate_text.is_caption(block.text):
            scope.extras = headings.is_optional(block.text)
        if parts := gate_text.split(block):
            for part in parts:
                item = self._gate(part, part.text, [part])
                scope.captioned = item if gate_text.awaits_details(part.text) else None
        elif self._continues_gate(block):
            self.found.sites[-1].blocks.append(block)
        elif not scope.used or (scope.promoted and not self._has_gate() and self._sentences):
            self._sentences.append(block)
        elif scope.promoted and not scope.listed and not gate_text.is_caption(block.text, colon=False):
            self._gate(block, block.text, [block])
        else:
            self._site([block])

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
        self._only_introduction()
        self._names.add(tags.leading_id(without_box(text)))
        scope = self._scopes[-1]
        item = Item(block.line, text, manual=scope.manual, optional=scope.optional or scope.extras)
        outside = [s.opening for s in self._scopes if s.role != "gates" and s.opening.kind == "heading"]
        inside = [s.opening for s in self._scopes if s.role == "gates"]
        # "Acceptance criteria" may stand under each story, or each story under it.
        item.story = next((o for o in reversed([*outside, *inside]) if ids.story_id(o.text)), None)
        item.story = item.story or next(iter([*inside[1:][-1:], *inside[:1]]), None)
        item.scenario = any(headings.words(o.text).startswith("acceptance scenario") for o in inside)
        return item

    def _gate(self, block: Block, text: str, blocks: list[Block]) -> Item:
        return self.found.add(self._item(block, text), blocks)

    def _listed_gate(self, block: Block) -> None:
        item = self.found.add_listed(self._item(block, block.words()), block)
        self._scopes[-1].listed = True
        self._scopes[-1].captioned = item if gate_text.is_only_given(item.text) else None

    def _site(self, blocks: list[Block], ignored: bool = False) -> None:
        title = self._scopes[-1].opening.text
        last = self.found.sites[-1] if self.found.sites else None
        if last and (last.gate, last.ignored) == (None, ignored) and last.title is title:
            last.blocks += blocks
        else:
            above = tuple(scope.opening.line for scope in self._scopes)
            self.found.sites.append(Site(blocks, None, title, ignored, above))

    def _is_criterion(self, item: Block) -> bool:
        """Whether an item of a Verify section inside a list of gates is a gate itself."""
        text = item.words()
        if name := tags.leading_id(without_box(text)):
            return name not in self._names
        return bool(BOX.match(text)) or not (
            "`" in text or any(part.kind == "fence" for part in item.children)
        )

    def _only_introduction(self) -> None:
        if sentences := self._take_sentences():
            self._site(sentences)

    def _flush(self) -> None:
        """A section with no list is one gate: "Done when: it builds"."""
        if (sentences := self._sentences) and not sentences[-1].text.rstrip("*_ ").endswith(":"):
            self._sentences = []
            self._gate(sentences[0], "\n".join(block.text for block in sentences), sentences)
        self._only_introduction()


def _has_label(item: Block) -> bool:
    return any(child.kind in ("label", "open") or _has_label(child) for child in item.children)
