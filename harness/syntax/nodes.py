"""Small helpers for tree-sitter's nodes.

A node finds its parent and its siblings by searching from the root, so walks go from the top down.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node


class Splice(NamedTuple):
    """Replaces the bytes from `start` to `end`."""

    start: int
    end: int
    text: bytes


def spliced(content: bytes, splices: Iterable[Splice]) -> bytes:
    """They must not overlap. Insertions at one place keep their order."""
    parts, position = [], 0
    for splice in sorted(splices, key=lambda one: (one.start, one.end)):
        parts += [content[position : splice.start], splice.text]
        position = splice.end
    return b"".join([*parts, content[position:]])


def insertion(position: int, words: str) -> Splice:
    return Splice(position, position, words.encode())


def walk(root: Node) -> Iterator[Node]:
    """The named nodes, in the order of the text."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def syntax_errors(root: Node) -> list[Node]:
    """The parts that could not be parsed, and the tokens that are missing."""
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            found.append(node)
        elif node.has_error:
            pending += node.children
    return found


def field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child, f"every {node.type} has a {name}"
    return child


def field_text(node: Node, name: str) -> str:
    """It is empty if the node has no such field."""
    return text(node.child_by_field_name(name))


def items(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    if node is None:
        return []
    return [child for child in node.named_children if not child.is_extra]


def raw(node: Node) -> bytes:
    return node.text or b""


def text(node: Node | None) -> str:
    if node is None:
        return ""
    return raw(node).decode(errors="replace")


def is_comment(node: Node) -> bool:
    return node.type in ("comment", "line_comment", "block_comment")


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    if column == 0:  # it ends with a line break
        return max(row, first_line(node))
    return row + 1
