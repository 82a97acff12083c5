"""A list of tasks with checkboxes, as spec-kit (`T001`), Kiro and OpenSpec (`1.1`) write it."""

import re
from collections.abc import Sequence

from harness.plans.contents import Contents, Item
from harness.plans.gates import headings
from harness.plans.markdown import Block, Section
from harness.system.patterns import lazy

_BOX = r"\[[ xX~/-]?\](?!\()"
_NUMBER = (
    r"[*_\[]*(?:T-?(?=\d)|(?=\d+(?:\.\d+|\.)[a-z]?[\s.*]))(\d{1,6}(?:\.\d{1,3}){0,3}[a-z]?)\b[.:*_\]]*\s*"
)
_TASK = lazy(rf"{_BOX}(?:\\?\*(?=\s))?\s*{_NUMBER}")
_OWN_NUMBER = lazy(_NUMBER + r"(?:\[(?:P|US\d+)\]\s*)*")
_HEADING = lazy(r"(?:implementation )?(?:tasks|steps|task list|to ?do)")


def numbered(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if block.kind == "item" and _TASK.match(block.words())]


def read(blocks: Sequence[Block], parts: Sequence[Section]) -> Contents | None:
    """Each task is a gate, and the commands that it says to run are its checks."""
    found = Contents()
    above: list[Section] = []
    sections = {part.heading.line: part for part in parts}
    boxes = any(block.kind == "item" and re.match(_BOX, block.words()) for block in blocks)
    heading = last = None
    for block in blocks:
        if block.kind == "heading":
            heading = block
            above = [*sections[block.line].above, sections[block.line]]
        titles = [part.heading.text for part in above]
        if block.kind == "item" and _is_task(block, titles, boxes=boxes):
            item = Item(block.line, "", story=heading)
            item.manual = any(map(headings.is_manual, titles[-1:]))
            item.optional = any(map(headings.is_optional, titles))
            last = found.add_listed(item, block, work=True)
        elif last and block.kind == "fence" and last.text.endswith(":"):
            found.sites[-1].blocks.append(block)
        else:
            last = None
    _name(found.items)
    if not found.items:
        return None
    return found


def _is_task(item: Block, titles: Sequence[str], *, boxes: bool) -> bool:
    if not item.children or any(headings.role(title) == "aside" for title in titles):
        return False
    if boxes:
        return bool(re.match(_BOX, item.words()))
    return any(_HEADING.fullmatch(headings.words(title)) for title in titles[-1:])


def _name(items: Sequence[Item]) -> None:
    """A task keeps its number. Kiro does not always indent 2.1 under 2, which is its parent all the same."""
    seen: dict[str, Item] = {}
    for item in items:
        if number := _OWN_NUMBER.match(item.text):
            reopened = "**" * (number[0].count("**") % 2)
            item.id, item.text = f"T{number[1]}", reopened + item.text[number.end() :]
            item.parent = item.parent or seen.get(item.id.rpartition(".")[0])
            item.optional |= bool(item.parent and item.parent.optional)
            if item.id in seen and seen[item.id].story is item.story:
                item.id = ""
            seen.setdefault(item.id, item)
    seen.pop("", None)
