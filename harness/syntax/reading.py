"""What can be told about a source file without running it. Lines count from 1."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from harness.syntax.base import Language, ParsedFile, TestDefinition
from harness.syntax.go import GO
from harness.syntax.javascript import JAVASCRIPT, TSX, TYPESCRIPT
from harness.syntax.nodes import first_line, is_comment, last_line, raw, spliced
from harness.syntax.python import PYTHON
from harness.syntax.rust import RUST

_LANGUAGES: dict[str, Language] = {
    **dict.fromkeys([".py", ".pyi"], PYTHON),
    **dict.fromkeys([".js", ".mjs", ".cjs", ".jsx"], JAVASCRIPT),
    **dict.fromkeys([".ts", ".mts", ".cts"], TYPESCRIPT),
    ".tsx": TSX,
    ".go": GO,
    ".rs": RUST,
}
_QUOTED = re.compile(rb"""(?s)(\w*)('''|\"\"\"|'|")(.*)\2""")
_ONE_COMMA_COUNTS = ("subscript", "tuple_pattern", "token_tree")  # `(a,)` is not `(a)` there
_WORDS_THAT_DO_NOT_RUN = ("else", "finally")
_HEADS_THAT_DO_NOT_RUN = ("mod_item", "impl_item", "trait_item")


def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def has_parser(path: str) -> bool:
    return language_of(path) is not None


@functools.lru_cache(maxsize=4)  # several questions about one file tend to come together
def parse(path: str, content: bytes) -> ParsedFile | None:
    language = language_of(path)
    if language is None:
        return None
    return ParsedFile(language, content)


def same_code(path: str, old: bytes, new: bytes) -> bool:
    """Whether they differ only in comments, docstrings, layout or inner tests. An empty side has no file."""
    before, after = parse(path, old), parse(path, new)
    if before is None or after is None:
        return False
    return list(tokens(before, _parts(before, before.root))) == list(tokens(after, _parts(after, after.root)))


def statement_lines(path: str, content: bytes) -> set[int]:
    """The lines with code that runs. A statement of several lines has all of them, but for lone brackets."""
    file = parse(path, content)
    if file is None:
        return set()
    language = file.language
    lines: set[int] = set()
    pending = language.code_in(file.root)
    while pending:
        node = pending.pop()
        if is_comment(node) or (node.is_named and language.is_declaration(node)):
            continue
        if node.type in _HEADS_THAT_DO_NOT_RUN:
            pending += node.children_by_field_name("body")
        elif node.child_count and node.type not in language.strings:
            pending += language.code_in(node)
        elif _runs(node):
            lines.update(range(first_line(node), last_line(node) + 1))
    return lines


def function_at(path: str, content: bytes) -> Callable[[int], str | None]:
    """Gives the qualified name of the innermost function around a line."""
    file = parse(path, content)
    names: dict[int, str] = {}
    for function in file.functions if file else []:
        lines = range(function.first_line, function.last_line + 1)
        names.update(dict.fromkeys(lines, function.qualified_name))
    return names.get


def test_definitions(path: str, content: bytes) -> list[TestDefinition]:
    file = parse(path, content)
    if file is None:
        return []
    return list(file.language.tests(file))


def with_inner_tests(path: str, code: bytes, tests: bytes) -> bytes:
    """The file `code`, with the tests that lie inside `tests`, another version of it, in place of its own.

    Examples whose function or class is not in `code` are left out.
    """
    ours, theirs = parse(path, code), parse(path, tests)
    if ours is None or theirs is None:
        return code
    return spliced(code, ours.language.taking_tests(ours, theirs))


def tokens(file: ParsedFile, nodes: list[Node]) -> Iterator[bytes]:
    """The code in these nodes, and its structure, in a form that prose and layout do not change."""
    pending: list[Node | bytes] = [*reversed(nodes)]
    while pending:
        node = pending.pop()
        if isinstance(node, bytes):
            yield node
        elif node.type in file.language.strings:
            yield _unquoted(node)
        elif node.type == "jsx_text":
            yield re.sub(rb"\s*\n\s*", b" ", raw(node))
        elif not node.child_count:
            yield raw(node).rstrip()
        elif node.type == "parenthesized_expression":  # the tree keeps the grouping
            pending += reversed(_parts(file, node)[1:-1])
        else:
            yield node.type.encode()
            pending += [b"", *reversed(_parts(file, node))]


def _parts(file: ParsedFile, node: Node) -> list[Node]:
    """Without a comma before the closing bracket."""
    parts = [part for part in file.language.code_in(node) if part.type != "line_continuation"]
    if len(parts) < 4 or parts[-2].type != "," or parts[-1].type not in (")", "]", "}"):
        return parts
    if node.type in _ONE_COMMA_COUNTS and all(part.type != "," for part in parts[:-2]):
        return parts
    if parts[-3].type == ",":  # a hole in an array
        return parts
    return [*parts[:-2], parts[-1]]


def _unquoted(string: Node) -> bytes:
    written = raw(string).replace(b"\r\n", b"\n")
    quoted = _QUOTED.fullmatch(written)
    if quoted is None:
        return written
    return quoted[1].lower() + b'"' + quoted[3]


def _runs(leaf: Node) -> bool:
    if leaf.is_named:
        return bool(raw(leaf).strip(b" \t\r\n\\;"))
    return leaf.type.isalpha() and leaf.type not in _WORDS_THAT_DO_NOT_RUN
