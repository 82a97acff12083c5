"""Mutants of JavaScript source, placed with tree-sitter."""

import functools
import itertools
import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_javascript
from tree_sitter import Node

from harness.syntax.mutations.base import (
    Edit,
    Function,
    Language,
    Operator,
    is_prose,
    near_numbers,
    stand_ins,
)

_BINARY: dict[Operator, dict[str, list[str]]] = {
    "comparison": {
        **{"<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"]},
        **{"==": ["!="], "!=": ["=="], "===": ["!=="], "!==": ["==="]},
    },
    "arithmetic": {
        **{
            "+": ["-"],
            "-": ["+"],
            "*": ["/"],
            "/": ["*"],
            "%": ["/"],
            "**": ["*"],
            "++": ["--"],
            "--": ["++"],
        },
        **{"&": ["|"], "|": ["&"], "^": ["&"], "<<": [">>"], ">>": ["<<"]},
        **{"+=": ["-="], "-=": ["+="], "*=": ["/="], "/=": ["*="]},
    },
    "logic": {"&&": ["||"], "||": ["&&"]},
}
_OPPOSITES = {"min": "max", "max": "min", "some": "every", "every": "some", "floor": "ceil", "ceil": "floor"}
_FUNCTIONS = {"function_declaration", "function_expression", "arrow_function", "method_definition"}
_FUNCTIONS |= {"generator_function_declaration", "generator_function"}
_LOOPS = {"while_statement", "do_statement", "for_statement", "for_in_statement"}
_DROPPED = {f"{kind}_statement" for kind in ("expression", "return", "throw", "break", "continue")}
_INERT = re.compile(
    r"""require\(\s*["'][^"']*["']\s*\)|["']use strict["'];?|module\.exports = \{[\w\s,]*\};?"""
)


@functools.cache
def _grammar() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_javascript.language())


def _parse(source: bytes) -> Node:
    return tree_sitter.Parser(_grammar()).parse(source).root_node


class _Script:
    def __init__(self, source: bytes) -> None:
        self.root = _parse(source)
        self.functions: dict[Node, Function] = {}
        self.families: dict[Node, list[Function]] = {}  # by the block, class or object that holds them
        for node in _walk(self.root):
            if node.type in _FUNCTIONS and (function := _describe(node)):
                self.functions[node] = function
                kinds = ("program", "statement_block", "class_body", "object")
                holder = next(outer for outer in _ancestors(node) if outer.type in kinds)
                self.families.setdefault(holder, []).append(function)

    def edits(self) -> Iterator[Edit]:
        pending = [self.root]
        while pending:
            node = pending.pop()
            exported_from = node.type == "export_statement" and node.child_by_field_name("source")
            if node.type == "import_statement" or exported_from or _INERT.fullmatch(_text(node)):
                continue
            pending += node.named_children
            around = self._around(node)
            scope = self.functions[around].name if around else ""
            for find in (_operators, _values, _control, _order, self._calls):
                yield from (edit._replace(scope=scope) for edit in find(node))

    def _around(self, node: Node) -> Node | None:
        return next((outer for outer in _ancestors(node) if outer in self.functions), None)

    def _calls(self, node: Node) -> Iterator[Edit]:
        """A function of this file, called or passed on, gives way to a sibling or to the one around it."""
        method = node.type == "member_expression" and _text(_field(node, "object")) == "this"
        if not node.parent or not (method or node.type == "identifier"):
            return
        called = node.parent.type == "call_expression"
        if not called and node.parent.type not in ("arguments", "array", "pair"):
            return
        label = _field(node, "property") if method else node
        arguments = _items(_field(node.parent, "arguments")) if called else []
        holders = (outer for outer in _ancestors(node) if (outer.type in ("class_body", "object")) == method)
        families = (self.families.get(holder, []) for holder in holders)
        callee, family = next(
            ((one, family) for family in families for one in family if one.name == _text(label)), (None, [])
        )
        around = self._around(node)
        own = self.functions[around] if around else None
        if callee:
            given = len(arguments) if called else callee.required
            others = stand_ins(callee, family, given) + [f for f in family if f == own and f.takes(given)]
            yield from (_put(label, other.name, "call swap") for other in others)
        if called and around and own and (callee or _text(node) in own.parameters):
            yield from _recursion(node.parent, around, own, callee)


def _recursion(call: Node, around: Node, own: Function, callee: Function | None) -> Iterator[Edit]:
    arguments = _items(_field(call, "arguments"))
    if callee == own:
        for parameter, argument in zip(own.parameters, arguments, strict=False):
            simple = argument.type in ("identifier", "member_expression", "subscript_expression")
            if simple and _is_counter(parameter, around):
                yield from (_put(argument, f"{_text(argument)} {by} 1", "off by one") for by in "+-")
    elif any(outer.type in _LOOPS for outer in _ancestors(call)):
        # The function calls itself with its own arguments. Outside a loop that would seldom end.
        receiver = "this." if around.type == "method_definition" else ""
        yield _put(call, f"{receiver}{own.name}({', '.join(own.parameters)})", "call swap")


def _operators(node: Node) -> Iterator[Edit]:
    if not (sign := node.child_by_field_name("operator")):
        return
    if node.type == "unary_expression":
        if sign.type in ("!", "-", "~"):
            yield _put(sign, "", "logic" if sign.type == "!" else "arithmetic")
        return
    for operator, table in _BINARY.items():
        yield from (_put(sign, text, operator) for text in table.get(sign.type, ()))
    if node.type == "binary_expression" and sign.type in ("+", "-"):
        left, right = _field(node, "left"), _field(node, "right")
        if _text(right) == "1":
            yield _put(node, _text(left), "off by one")
        elif _text(left) == "1" and sign.type == "+":
            yield _put(node, _text(right), "off by one")


def _values(node: Node) -> Iterator[Edit]:
    text = _text(node)
    if node.type in ("true", "false"):
        yield _put(node, "false" if node.type == "true" else "true", "constant")
    elif node.type == "number" and re.fullmatch(r"(0|[1-9]\d{0,14})(\.\d+)?", text):
        value = float(text) if "." in text else int(text)
        yield from (_put(node, number, "constant") for number in near_numbers(value))
    elif node.type == "string" and not is_prose(text):
        yield Edit(node.start_byte + 1, node.start_byte + 1, "XX", "constant")
    elif node.type == "regex_pattern":
        if text.startswith("^") and len(text) > 1:
            yield _put(node, text[1:], "constant")
        if re.search(r"[^\\]\$$", text):
            yield _put(node, text[:-1], "constant")
    elif node.type == "call_expression":
        method = _field(node, "function").child_by_field_name("property")
        if method and _text(method) in _OPPOSITES:
            yield _put(method, _OPPOSITES[_text(method)], "call swap")


def _control(node: Node) -> Iterator[Edit]:
    if node.type in ("if_statement", "ternary_expression"):
        shape = "({})" if node.type == "if_statement" else "{}"
        yield from (_put(_field(node, "condition"), shape.format(w), "condition") for w in ("true", "false"))
    # Tree-sitter takes a `break` outside a loop, which an engine refuses.
    if node.type == "while_statement" and not any(
        inner.type in ("break_statement", "continue_statement") for inner in _walk(node)
    ):
        yield _put(node.children[0], "if", "while to if")
    if node.type in _DROPPED:
        yield _put(node, ";", "dropped statement")
    if node.type == "throw_statement" and (thrown := _items(node)[0]).type == "new_expression":
        kind = _field(thrown, "constructor")
        if _text(kind) != "Error":  # any other error is one too
            yield _put(kind, "Error", "wrong exception")


def _order(node: Node) -> Iterator[Edit]:
    parts = _items(node) if node.type in ("arguments", "array") else []
    if node.type == "array":
        parts = [] if any(part.type in ("string", "number") for part in parts[-2:]) else parts[-2:]
    elif parts and node.parent and _text(node.parent).startswith(("Math.min(", "Math.max(")):
        return
    for first, second in itertools.pairwise(parts):
        gap = (node.text or b"")[first.end_byte - node.start_byte : second.start_byte - node.start_byte]
        text = _text(second) + gap.decode() + _text(first)
        yield Edit(first.start_byte, second.end_byte, text, "swapped arguments")


def _describe(node: Node) -> Function | None:
    named = node.parent if node.parent and node.parent.type == "variable_declarator" else node
    name = named.child_by_field_name("name")
    if not name or _text(name) == "constructor":
        return None
    lone = node.child_by_field_name("parameter")
    parameters = [lone] if lone else _items(_field(node, "parameters"))
    return Function(
        _text(name),
        tuple(_text(parameter.child_by_field_name("left") or parameter) for parameter in parameters),
        sum(parameter.type not in ("assignment_pattern", "rest_pattern") for parameter in parameters),
        node.start_byte,
        frozenset(_text(inner) for inner in _walk(node) if inner.type.endswith("identifier")),
    )


def _is_counter(name: str, function: Node) -> bool:
    """Whether the function treats this parameter as a number."""
    return any(
        node.type == "binary_expression"
        and _field(node, "operator").type in ("<", "<=", ">", ">=", "+", "-")
        and name in map(_text, node.named_children)
        for node in _walk(function)
    )


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child, f"every {node.type} has a {name}"
    return child


def _items(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _put(node: Node, text: str, operator: Operator) -> Edit:
    return Edit(node.start_byte, node.end_byte, text, operator)


LANGUAGE = Language(
    name="JavaScript",
    suffixes=(".js", ".mjs", ".cjs", ".jsx"),
    edits=lambda source: _Script(source).edits(),
    compiles=lambda source: not _parse(source).has_error,
    is_test=re.compile(
        rb"""(require\(|from) *["'](node:test|vitest|mocha|chai|ava|tape?|@jest/globals)["']"""
    ),
    comment=b"// A comment.",
    poison=b'throw new Error("this file was loaded");\n',
)
