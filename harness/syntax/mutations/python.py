"""What is particular to mutants of Python."""

from collections.abc import Iterator, Mapping
from functools import cached_property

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
from harness.syntax.nodes import field_text, items, text, walk

_ARITHMETIC: Swaps = {**ARITHMETIC, "/": ["*", "//"], "//": ["/"], "%": ["//"]}
_SWAPS: Mapping[Operator, Swaps] = {
    "comparison": {**COMPARISONS, "in": ["not in"], "not in": ["in"], "is": ["is not"], "is not": ["is"]},
    "arithmetic": {
        **_ARITHMETIC,
        **{f"{old}=": [f"{one}=" for one in new] for old, new in _ARITHMETIC.items()},
    },
    "logic": {"and": ["or"], "or": ["and"]},
}
_OPPOSITES: Mapping[str, str] = {"min": "max", "max": "min", "any": "all", "all": "any"}
_NO_ORDER = ("min", "max", "isinstance", "issubclass")  # a swap changes nothing, or only ever crashes
_UNORDERED = ("comparison_operator", "except_clause", "as_pattern", "for_statement")
_DROPPED = ("raise_statement", "delete_statement", "break_statement", "continue_statement")
_BINDING = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")


class PythonWalker(Walker):
    swaps = _SWAPS
    opposites = _OPPOSITES
    truth = ("True", "False")
    nothing = "pass"

    call = "call"
    member = "attribute"
    unary = ("unary_operator", "not_operator")
    numbers = ("integer", "float")
    sequences = ("tuple", "list", "expression_list")
    passing = ("argument_list", "list", "tuple", "pair")
    loops = ("while_statement", "for_statement")

    def is_inert(self, node: Node) -> bool:
        if node.type == "string":  # an f-string is nearly always a message
            return any(part.type == "interpolation" for part in node.children)
        if node.type == "expression_statement":
            inner = node.children[0]
            if super().is_inert(inner) or field_text(inner, "left") in ("__version__", "__slots__"):
                return True
        if node.type == "argument_list":
            return self.parents[node].type == "class_definition"
        return node.type == "assert_statement" or super().is_inert(node)

    def signature(self, function: Definition) -> Signature:
        names, required = [], 0
        for parameter in items(function.node.child_by_field_name("parameters")):
            if text(parameter).startswith("*"):
                break
            if parameter.type != "positional_separator":
                names.append(_parameter_name(parameter))
                required += not parameter.child_by_field_name("value")
        in_class = function.owner is not None and function.owner.node.type == "class_definition"
        if in_class and names and "@staticmethod" not in map(text, function.marks):
            return Signature(names[1:], required - 1, f"{names[0]}.")
        return Signature(names, required)

    def condition(self, node: Node) -> Node | None:
        if node.type in ("if_statement", "elif_clause", "if_clause"):
            return items(node)[0]
        if node.type == "conditional_expression":
            return items(node)[1]
        return None

    def can_be_dropped(self, node: Node) -> bool:
        if node.type == "return_statement":
            return text(node) != "return None"
        if node.type != "expression_statement":
            return node.type in _DROPPED
        assignment = node.children[0]
        target = assignment.child_by_field_name("left")
        if assignment.type != "assignment" or target is None or target.type in ("attribute", "subscript"):
            return True
        # A NameError would say nothing about the checks.
        first = self._first_bindings.get((self._scope(node), text(target)), node.start_byte)
        return first < node.start_byte

    def ordered_parts(self, node: Node) -> list[Node]:
        if node.type == "argument_list" and field_text(self.parents[node], "function") not in _NO_ORDER:
            return [part for part in items(node) if part.type not in ("keyword_argument", "dictionary_splat")]
        if node.type in self.sequences and self.parents[node].type in _UNORDERED:
            return []
        return super().ordered_parts(node)

    def own_operators(self, node: Node) -> Iterator[Mutation]:
        if node.type == "raise_statement" and items(node):
            raised = items(node)[0]
            kind = raised.child_by_field_name("function") or raised
            wrong = "ValueError" if text(kind) == "RuntimeError" else "RuntimeError"
            yield put(kind, wrong, "wrong exception")
        if node.type == "except_clause":
            for kind in _caught(node):
                yield put(kind, "FloatingPointError", "wrong exception")  # Python never raises it

    def _scope(self, node: Node) -> Node:
        return next(outer for outer in self.ancestors(node) if outer in self.definitions)

    @cached_property
    def _first_bindings(self) -> dict[tuple[Node, str], int]:
        """Where each name of each function first gets a value."""
        found: dict[tuple[Node, str], int] = {}
        for node in walk(self.file.root):
            for name in _bound_by(node):
                found.setdefault((self._scope(node), name), node.start_byte)
        return found


def _parameter_name(parameter: Node) -> str:
    return next((text(part) for part in walk(parameter) if part.type == "identifier"), "")


def _bound_by(node: Node) -> list[str]:
    if node.type == "parameters":
        return [_parameter_name(parameter) for parameter in items(node)]
    if node.type in ("global_statement", "nonlocal_statement"):
        return [text(name) for name in items(node)]
    target = node.child_by_field_name("left")
    if node.type not in _BINDING or target is None:
        return []
    if node.type == "assignment" and not node.child_by_field_name("right"):
        return []
    return [text(name) for name in [target, *items(target)] if name.type == "identifier"]


def _caught(clause: Node) -> Iterator[Node]:
    for value in clause.children_by_field_name("value"):
        kinds = items(value)[0] if value.type == "as_pattern" else value
        if kinds.type == "tuple":
            yield from items(kinds)
        else:
            yield kinds
