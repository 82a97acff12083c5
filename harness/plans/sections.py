"""A plan's blocks, grouped under their headings."""

from collections.abc import Sequence

from msgspec import Struct

from harness.plans.markdown import Block


class Section(Struct, eq=False):
    heading: Block
    blocks: list[Block]  # with those of its subsections, and their headings
    above: tuple["Section", ...]

    def holds(self, line: int) -> bool:
        last = self.blocks[-1] if self.blocks else self.heading
        while last.children:
            last = last.children[-1]
        return self.heading.line <= line <= last.line + last.text.count("\n")


def sections(blocks: Sequence[Block]) -> list[Section]:
    found: list[Section] = []
    open_ones: list[Section] = []
    for block in blocks:
        if block.kind == "heading":
            open_ones = [section for section in open_ones if section.heading.level < block.level]
        for section in open_ones:
            section.blocks.append(block)
        if block.kind == "heading":
            found.append(Section(block, [], tuple(open_ones)))
            open_ones.append(found[-1])
    return found
