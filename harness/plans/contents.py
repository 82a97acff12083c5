"""What was found in a plan, before gates have ids and commands are read. Every form of plan gives this."""

import re

from msgspec import Struct

from harness.plans.gates import tags
from harness.plans.markdown import BOX, BRACKETS, MARK, Block, without_box
from harness.plans.model import Note
from harness.system.patterns import lazy

_LONGEST_TEXT = 20_000
_NUMBERED = lazy(r"\(?[a-z]\) |[*_(]*(?:\d+(?:\.\d+)+|\d+[a-z])(?:[.:)*_]+\s|\s+[A-Z`*])")
_CONTINUES = lazy(r"\W*(?:expected|given|when|then|and|but)\b(?![^\n]*\bthen\b)", re.I)
_EXTRA = r"(?:optional|nice[ -]to[ -]have|stretch(?: goal)?|bonus|if time (?:permits|allows))"
_OPTIONAL = lazy(
    rf"(?:[*_]*[\w.-]*\d[.:*_ ]+)?[*_]*(?:[(\[]{_EXTRA}[)\]]|{_EXTRA}[*_]*\s*(?::|[–—]|- |$))"
    # "A phone field (optional)" says what the field is, and not that the work may be left out.
    rf"|(?!.*(?:,(?! not| non)|`\s*\(optional"
    r"|\b(?:field|param\w*|arg\w*|flag|option|column|property|input|header)s?\b))"
    rf".*(?:[(\[]{_EXTRA}(?:[,;] (?:not|non)[ -]\w+)?[)\]]|\s[–—-] [*_]*{_EXTRA})[.*_ ]*$",
    re.I | re.M,
)
_MANUAL = lazy(
    r"[(\[]\s*(?:manual|human|by hand)\b|^\W*manual(?:ly)?\b[\w ]{0,14}[:*–—]|[:|–—-]\s*manual\W*(?:$|\|)"
    r"|\b(?:verif\w+|check\w*|test\w*|confirm\w*|review\w*|inspect\w*) (?:manually|by hand)\b"
    r"|\bmanual(?:ly)? (?:verif|check|test|confirm|review|inspect|QA)|^\W*manual\W*$",
    re.I | re.M,
)
_STARRED = lazy(rf"{BRACKETS}\\?\*\s+")  # how Kiro marks an optional task


class Item(Struct, eq=False):
    """A gate."""

    line: int
    text: str
    id: str = ""  # given by the form; otherwise it comes from the text, or from the position
    manual: bool = False
    optional: bool = False
    scenario: bool = False
    parent: "Item | None" = None
    story: Block | None = None  # the heading above its list
    listed_under: str = ""  # the heading or label that made it a gate

    @property
    def is_manual(self) -> bool:
        """Whether its section or its own words leave it to a person."""
        without_id = re.sub(r"^\W*[A-Za-z-]*[\d.]+\W*", "", self.text[:4000])
        return self.manual or bool(_MANUAL.search(without_id))


class Site(Struct):
    """Blocks that are read together, and the gate that holds them."""

    blocks: list[Block]
    gate: Item | None = None
    title: str = ""  # the heading above, which may be a tag
    ignored: bool = False  # outside every section of gates or checks
    headings: tuple[int, ...] = ()  # the lines of all the headings above
    work: bool = False  # it tells what to do, so not every command in it is a check
    lenient: bool = False  # it is read as in a plan that a tool wrote: see `Contents.foreign`
    task: str = ""  # the task whose commands these are
    task_gates: tuple[Item, ...] = ()

    @property
    def gates(self) -> tuple[Item, ...]:
        """Those that its commands are meant to check."""
        if self.gate:
            return (self.gate,)
        return self.task_gates


class Contents(Struct):
    items: list[Item] = []
    sites: list[Site] = []
    notes: list[Note] = []
    # Nobody wrote it for this harness, so a command that cannot be run is passed over and not refused.
    foreign: bool = False

    def add(self, item: Item, blocks: list[Block], *, work: bool = False) -> Item:
        """Add a gate, and the blocks that may hold its checks."""
        if starred := _STARRED.match(item.text):
            item.text, item.optional = item.text[starred.end() :], True
        item.text = re.sub(r"^#\d+[:.]?\s+", "", without_box(item.text))
        item.optional |= bool(_OPTIONAL.match(item.text[:400]))
        if item.parent:
            item.optional |= item.parent.optional
            item.manual |= item.parent.manual
        self.items.append(item)
        self.sites.append(Site(blocks, item, work=work))
        return item

    def add_listed(self, item: Item, listed: Block, *, work: bool = False) -> Item:
        """Add an item of a list as a gate, and its sub-criteria after it."""
        subs: list[Block] = []
        own = _without_subs(listed, subs)
        item.text = own.words()
        self.add(item, [own], work=work)
        for sub in subs:
            self.add_listed(Item(sub.line, "", parent=item), sub, work=work)
        return item

    def extend(self, item: Item, block: Block) -> None:
        """Add a block that follows a gate's heading or caption to that gate."""
        subs: list[Block] = []
        for own in _without_subs(Block("item", block.line, children=[block]), subs).children:
            if self.sites[-1].gate is not item:
                self.sites.append(Site([], item))
            self.sites[-1].blocks.append(own)
            if len(item.text) < _LONGEST_TEXT:
                item.text += "\n" + own.words()
        for sub in subs:
            self.add_listed(Item(sub.line, "", parent=item), sub)

    def merge(self, other: "Contents") -> None:
        self.items += other.items
        self.sites += other.sites
        self.notes += other.notes

    def skip(self, line: int, message: str) -> None:
        self.notes.append(Note("skipped", line, message))


def _without_subs(block: Block, subs: list[Block]) -> Block:
    """A copy of the block, whose sub-criteria have been moved to `subs`."""
    kept = []
    has_boxes = any(child.kind == "item" and BOX.match(child.words()) for child in block.children)
    for child in block.children:
        if child.kind != "item":
            kept.append(child)
        elif _is_sub(child.words()) or (has_boxes and MARK.match(child.words())):
            subs.append(child)
        else:
            kept.append(_without_subs(child, subs))
    return Block(block.kind, block.line, block.text, block.level, block.info, kept)


def _is_sub(text: str) -> bool:
    """A sub-criterion has a checkbox or an id. Any other bullet is a detail of the item above it."""
    bare = without_box(text)
    if mark := MARK.match(bare):
        bare = bare[mark.end() :]
    marked = BOX.match(text) or _NUMBERED.match(bare) or (tags.leading_id(bare) and " " in bare)
    return bool(marked and bare) and not _CONTINUES.match(bare)
