"""A plan's blocks, grouped under their headings."""

import sys
from collections.abc import Sequence

from msgspec import Struct

from harness.plans.markdown import Block


class Section(Struct, eq=False):
    heading: Block
    blocks: list[Block]  # with those of its subsections, and their headings
    above: tuple["Section", ...]

    end: int = sys.maxsize  # the line of the next heading that is not below it

    def holds(self, line: int) -> bool:
        return self.heading.line <= line < self.end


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
