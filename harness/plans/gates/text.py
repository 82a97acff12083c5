"""Where one gate ends and the next begins, when they are not the items of a list."""

import re

from harness.plans.gates import tags
from harness.plans.markdown import Block, without_box
from harness.system.patterns import lazy

_ID_COLUMN = lazy(r"(?:id|#|no\.?|nr|ref|gate|ac|key|criterion id|ac id)?", re.I)
_GIVEN = lazy(r"[*_]*given\b(?=[*_]|.*\n\W*(?:when|and|then)\b|.*\bthen\b)", re.I)
_NEXT_STEP = lazy(r"[*_]*(?:when|then|and|but)\b", re.I)
_SCENARIO = lazy(r"[*_]*scenario(?: outline| \d+)?[*_]*:", re.I)


def names_gate(title: str) -> bool:
    return bool(tags.leading_id(title) or re.match(r"(?i)\W*(?:AC|scenario|criterion)(?: \d+)?:", title))


def is_caption(text: str, *, colon: bool = True) -> bool:
    """A line in bold, or with `colon` also one that ends in a colon."""
    return bool(re.fullmatch(r"\W{0,3}(\*\*|__)[^*\n]+\1:?", text)) or (colon and text.endswith(":"))


def split(block: Block) -> list[Block]:
    """The gates in a paragraph that starts with an id or a scenario, or in a fence of Gherkin."""
    parts: list[Block] = []
    in_fence = block.kind == "fence"
    lines = [line.strip() for line in block.text.split("\n")]
    for index, line in enumerate(lines):
        given = _GIVEN.match("\n".join(lines[index : index + 2])) and (not parts or _has_then(parts[-1].text))
        named = parts and not _GIVEN.match(parts[-1].text)
        if tags.leading_id(line) or _SCENARIO.match(line) or (given and not named):
            parts.append(Block("text", block.line + in_fence + index, line))
        elif parts:
            parts[-1].text += f"\n{line}" * bool(line)
        elif not in_fence:
            break
    return parts


def awaits_details(text: str) -> bool:
    """Whether a gate that is a paragraph goes on in the blocks after it."""
    first = text.partition("\n")[0]
    return bool(_GIVEN.match(text) or _SCENARIO.match(text)) or ("`" not in first and is_caption(first))


def is_only_given(text: str) -> bool:
    return bool(re.match(r"(?i)[*_]*given\b", text)) and not _has_then(text)


def is_detail(block: Block, gate: str) -> bool:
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


def of_row(header: Block, row: Block) -> str:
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
