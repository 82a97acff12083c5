"""Finds a plan's gates, and the places where its checks may stand."""

import re
from collections.abc import Sequence

from msgspec import Struct

from harness.plans import headings, tags
from harness.plans.markdown import BOX, Block, without_box
from harness.plans.model import Note
from harness.plans.patterns import lazy

_LABEL = 7  # ranks below every heading
_LONGEST_TEXT = 20_000
_ID_COLUMN = lazy(r"(?:id|#|no\.?|nr|ref|gate|ac|key|criterion id|ac id)?", re.I)


class Item(Struct):
    """A gate, before it has an id."""

    line: int
    text: str
    manual: bool = False


class Site(Struct):
    """Blocks that are read together, and the position of the gate that holds them."""

    blocks: list[Block]
    gate: int | None = None
    title: str = ""  # the heading above, which may be a tag
    ignored: bool = False  # outside every section of gates or checks


class _Scope(Struct):
    level: int
    role: headings.Role | None
    title: str = ""
    tag: str = ""
    manual: bool = False
    among_gates: bool = False  # a section of checks inside a section of gates
    gate: int | None = None  # the heading is itself a gate
    used: bool = False
    grouped: bool = False  # its lists have bold captions


class Outline:
    """With `only`, there are no gates, and the checks are those under that heading."""

    def __init__(self, blocks: Sequence[Block], only: str | None = None) -> None:
        self.items: list[Item] = []
        self.sites: list[Site] = []
        self.notes: list[Note] = []
        self._only = only
        self._names: set[str | None] = set()
        self._scopes = [_Scope(-1, None)]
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
            self.notes.append(Note("skipped", first.line, "a list that is under no heading for gates"))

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
        role = self._role(block.text)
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
        scope = _Scope(level, role or parent.role, block.text, manual=manual or (parent.manual and not role))
        scope.tag = block.text.lower() if block.kind == "open" else ""
        if role is None:
            scope.among_gates = parent.among_gates
        if parent.gate is not None and role != "aside":
            scope.gate = parent.gate
        elif parent.role == "gates" and block.kind == "heading" and _names_gate(block.text):
            scope.gate = self._gate(block, block.text, [])
        elif parent.role == "gates" and role == "checks":
            scope.role, scope.among_gates = ("gates", False) if divides else ("checks", True)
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
            self._site([block], scope.gate)
            if len(self.items[scope.gate].text) < _LONGEST_TEXT:
                self.items[scope.gate].text += "\n" + block.words()
        elif scope.role == "gates":
            self._among_gates(block)
        elif (
            scope.role == "checks"
            and scope.among_gates
            and block.kind == "item"
            and self._is_criterion(block)
        ):
            self._gate(block, block.words(), [block])
        elif scope.role == "checks" or block.kind == "fence":
            self._site([block], None, ignored=scope.role != "checks")
        scope.grouped |= not scope.used and block.kind == "text" and block.text.startswith(("**", "__"))
        scope.used |= block.kind != "text" or not block.text.rstrip("*_ ").endswith(":")

    def _among_gates(self, block: Block) -> None:
        if block.kind == "item":
            first = block.children[0] if block.children else block
            if first.kind == "label" and self._role(first.text) == "gates":
                self._labelled_item(block)
            elif block.children:
                self._gate(block, block.words(), [block])
        elif block.kind == "table":
            header, *rows = block.children
            for row in rows:
                if text := _row_text(header, row):
                    self._gate(row, text, [Block("table", row.line, children=[header, row])])
        elif block.kind == "text" and tags.leading_id(block.text):
            line = block.line
            for part in _split_at_ids(block.text):
                self._gate(Block("text", line), part, [Block("text", line, part)])
                line += part.count("\n") + 1
        elif self._continues_gate(block):
            self.sites[-1].blocks.append(block)
        elif block.kind == "text" and not self._scopes[-1].used:
            self._sentences.append(block)
        elif block.kind in ("fence", "text"):
            self._site([block], None)

    def _continues_gate(self, block: Block) -> bool:
        """A fence that was not indented belongs to the gate that announces it with a colon."""
        if not self.sites or (gate := self.sites[-1].gate) is None or not self._scopes[-1].used:
            return False
        if block.kind == "text":
            return re.match(r"\W*expected\b", block.text, re.I) is not None
        last = self.sites[-1].blocks[-1]
        announced = last.text if last.kind == "text" else self.items[gate].text
        return block.kind == "fence" and last.kind != "fence" and announced.rstrip("*_ ").endswith(":")

    def _gate(self, block: Block, text: str, blocks: list[Block]) -> int:
        self._only_introduction()
        text = re.sub(r"^#\d+[:.]?\s+", "", without_box(text))
        self._names.add(tags.leading_id(text))
        self.items.append(Item(block.line, text, self._scopes[-1].manual))
        self.sites.append(Site(blocks, len(self.items) - 1))
        return len(self.items) - 1

    def _site(self, blocks: list[Block], gate: int | None, ignored: bool = False) -> None:
        site = Site(blocks, gate, self._scopes[-1].title, ignored)
        last = self.sites[-1] if self.sites else None
        if (
            last
            and (last.gate, last.ignored) == (gate, ignored)
            and (gate is not None or last.title is site.title)
        ):
            last.blocks += blocks
        else:
            self.sites.append(site)

    def _is_criterion(self, item: Block) -> bool:
        """Whether an item of a Verify section inside a list of gates is a gate itself."""
        text = item.words()
        if name := tags.leading_id(without_box(text)):
            return name not in self._names
        return bool(BOX.match(text)) or not (
            "`" in text or any(part.kind == "fence" for part in item.children)
        )

    def _only_introduction(self) -> None:
        if self._sentences:
            self._site(self._sentences, None)
        self._sentences = []

    def _flush(self) -> None:
        """A section with no list is one gate: "Done when: it builds"."""
        if (sentences := self._sentences) and not sentences[-1].text.rstrip("*_ ").endswith(":"):
            self._sentences = []
            self._gate(sentences[0], "\n".join(block.text for block in sentences), sentences)
        self._only_introduction()


def _has_label(item: Block) -> bool:
    return any(child.kind in ("label", "open") or _has_label(child) for child in item.children)


def _names_gate(title: str) -> bool:
    return bool(tags.leading_id(title) or re.match(r"(?i)\W*(?:AC|scenario|criterion)(?: \d+)?:", title))


def _split_at_ids(text: str) -> list[str]:
    parts: list[list[str]] = []
    for line in text.split("\n"):
        if not parts or tags.leading_id(line.strip()):
            parts.append([])
        parts[-1].append(line.strip())
    return ["\n".join(part) for part in parts]


def _row_text(header: Block, row: Block) -> str:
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
