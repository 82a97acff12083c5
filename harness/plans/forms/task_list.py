"""A list of tasks with checkboxes, as spec-kit (`T001`), Kiro and OpenSpec (`1.1`) write it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from harness.plans.contents import Contents, Item
from harness.plans.gates import headings
from harness.plans.markdown import BOX, BRACKETS, MARK, Block, Section
from harness.system.patterns import lazy

_NUMBER = (
    r"[*_\[]*(?:T-?(?=\d)|(?=\d+(?:\.\d+|\.)[a-z]?[\s.*]))(\d{1,6}(?:\.\d{1,3}){0,3}[a-z]?)\b[.:*_\]]*\s*"
)
_OWN_NUMBER = lazy(_NUMBER + r"(?:\[(?:P|US\d+)\]\s*)*")
_HEADING = lazy(r"(?:implementation )?(?:tasks|steps|task list|to ?do)")


def numbered(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if block.kind == "item" and _is_numbered(block.words())]


def tasks(blocks: Sequence[Block], parts: Sequence[Section]) -> Iterator[tuple[Block, list[Block]]]:
    """Each task, with the headings above it. A fence that it announces has become one of its children."""
    sections = {part.heading.line: part for part in parts}
    boxed = _boxed(blocks)
    above: list[Block] = []
    for index, block in enumerate(blocks):
        if block.kind == "heading":
            above = [*(part.heading for part in sections[block.line].above), block]
        elif block.kind == "item" and _is_task(block, above, boxed):
            yield replace(block, children=block.children + _announced(block, blocks, index + 1)), above


def read(blocks: Sequence[Block], parts: Sequence[Section]) -> Contents | None:
    """Each task is a gate, and the commands that it says to run are its checks."""
    return gates_of(tasks(blocks, parts))


def gates_of(listed: Iterable[tuple[Block, list[Block]]]) -> Contents | None:
    found = Contents()
    for block, above in listed:
        item = Item(block.line, "", optional=any(headings.is_optional(heading.text) for heading in above))
        if above:
            item.story, item.manual = above[-1], headings.is_manual(above[-1].text)
        found.add_listed(item, block, work=True)
    _name(found.items)
    if not found.items:
        return None
    return found


def _boxed(blocks: Sequence[Block]) -> set[int]:
    """The lines of the tasks that have a box. Among such tasks, any mark in front of an item is one."""
    lines: set[int] = set()
    for is_list, run in groupby(blocks, lambda block: block.kind == "item"):
        texts = {block.line: block.words() for block in run if is_list}
        if any(re.match(BRACKETS, text) or _is_numbered(text) for text in texts.values()):
            lines |= {line for line, text in texts.items() if _is_marked(text)}
    return lines


def _is_numbered(text: str) -> bool:
    """Whether it starts with some box and a task's number."""
    mark = MARK.match(text)
    return mark is not None and _OWN_NUMBER.match(text, mark.end()) is not None


def _is_marked(text: str) -> bool:
    return bool(BOX.match(text) or MARK.match(text) or _OWN_NUMBER.match(text))


def _is_task(item: Block, above: Sequence[Block], boxed: set[int]) -> bool:
    if not item.children or any(headings.role(heading.text) == "aside" for heading in above):
        return False
    if boxed:
        return item.line in boxed
    return any(_HEADING.fullmatch(headings.words(heading.text)) for heading in above[-1:])


def _announced(task: Block, blocks: Sequence[Block], start: int) -> list[Block]:
    """The fences that follow a task which ends in a colon, and were not indented."""
    end = start
    while end < len(blocks) and blocks[end].kind == "fence" and task.words().endswith(":"):
        end += 1
    return list(blocks[start:end])


def _name(items: Sequence[Item]) -> None:
    """A task keeps its number. Kiro does not always indent 2.1 under 2, which is its parent all the same."""
    seen: dict[str, Item] = {}
    for item in items:
        if _is_numbered(item.text):
            item.text = MARK.sub("", item.text, count=1)
        if number := _OWN_NUMBER.match(item.text):
            reopened = "**" * (number[0].count("**") % 2)
            item.id, item.text = f"T{number[1]}", reopened + item.text[number.end() :]
            item.parent = item.parent or seen.get(item.id.rpartition(".")[0])
            item.optional |= bool(item.parent and item.parent.optional)
            if item.id in seen and seen[item.id].story is item.story:
                item.id = ""
            seen.setdefault(item.id, item)
    seen.pop("", None)
