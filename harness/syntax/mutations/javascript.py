"""What is particular to mutants of JavaScript and TypeScript."""

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from harness.syntax.base import Definition
from harness.syntax.mutations.walker import (
    ARITHMETIC,
    COMPARISONS,
    Mutation,
    Operator,
    Signature,
    Swaps,
    Walker,
    put,
)
from harness.syntax.nodes import field, field_text, items, text

_SWAPS: Mapping[Operator, Swaps] = {
    "comparison": {**COMPARISONS, "===": ["!=="], "!==": ["==="]},
    "arithmetic": {
        **ARITHMETIC,
        "++": ["--"],
        "--": ["++"],
        "+=": ["-="],
        "-=": ["+="],
        "*=": ["/="],
        "/=": ["*="],
    },
    "logic": {"&&": ["||"], "||": ["&&"]},
}
_OPPOSITES: Mapping[str, str] = {
    "min": "max",
    "max": "min",
    "some": "every",
    "every": "some",
    "floor": "ceil",
    "ceil": "floor",
}
_DROPPED = tuple(f"{kind}_statement" for kind in ("expression", "return", "throw", "break", "continue"))


class JavaScriptWalker(Walker):
    swaps = _SWAPS
    opposites = _OPPOSITES
    truth = ("true", "false")
    nothing = ";"

    call = "call_expression"
    member = "member_expression"
    unary = ("unary_expression",)
    numbers = ("number",)
    sequences = ("array",)
    passing = ("arguments", "array", "pair")
    loops = ("while_statement", "do_statement", "for_statement", "for_in_statement")

    def is_inert(self, node: Node) -> bool:
        if node.type == "call_expression":
            return field_text(node, "function") in ("require", "import")
        return node.type.endswith("_type") or super().is_inert(node)

    def signature(self, function: Definition) -> Signature:
        node = function.node
        parameters = node.children_by_field_name("parameter") or items(node.child_by_field_name("parameters"))
        names = [field_text(one, "left") or field_text(one, "pattern") or text(one) for one in parameters]
        receiver = "this." if node.type == "method_definition" else ""
        return Signature(names, sum(map(_is_required, parameters)), receiver)

    def condition(self, node: Node) -> Node | None:
        if node.type == "if_statement":
            return items(field(node, "condition"))[0]
        if node.type == "ternary_expression":
            return field(node, "condition")
        return None

    def can_be_dropped(self, node: Node) -> bool:
        return node.type in _DROPPED

    def ordered_parts(self, node: Node) -> list[Node]:
        if node.type == "arguments" and field_text(self.parents[node], "function") not in (
            "Math.min",
            "Math.max",
        ):
            return items(node)
        return super().ordered_parts(node)

    def own_operators(self, node: Node) -> Iterator[Mutation]:
        if node.type == "regex_pattern":
            pattern = text(node)
            if pattern.startswith("^") and len(pattern) > 1:
                yield put(node, pattern[1:], "constant")
            if re.search(r"[^\\]\$$", pattern):
                yield put(node, pattern[:-1], "constant")
        if node.type == "throw_statement":
            kind = items(node)[0].child_by_field_name("constructor")
            if kind and text(kind) != "Error":  # any other error is one too
                yield put(kind, "Error", "wrong exception")


def _is_required(parameter: Node) -> bool:
    if parameter.type in ("assignment_pattern", "optional_parameter") or text(parameter).startswith("..."):
        return False
    return not parameter.child_by_field_name("value")
