"""The operators that every language shares. The text is edited in place, so that diffs stay small."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from tree_sitter import Node

from harness.syntax.base import Definition, ParsedFile
from harness.syntax.nodes import items, text, walk

Operator = Literal[
    "comparison",
    "arithmetic",
    "logic",
    "constant",
    "condition",
    "dropped statement",
    "wrong exception",
    "call swap",
    "while to if",
    "swapped arguments",
    "off by one",
    "undone hunk",
]
Swaps = Mapping[str, Sequence[str]]  # what may take the place of each sign

COMPARISONS: Swaps = {
    **{"<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"]},
    **{"==": ["!="], "!=": ["=="]},
}
ARITHMETIC: Swaps = {
    **{"+": ["-"], "-": ["+"], "*": ["/"], "/": ["*"], "%": ["/"], "**": ["*"]},
    **{"&": ["|"], "|": ["&"], "^": ["&"], "<<": [">>"], ">>": ["<<"]},
}
_SIBLINGS = 2  # for each call; with all of them, a module's mutants would grow with the square of its size


class Mutation(NamedTuple):
    """Replaces the bytes from `start` to `end`."""

    start: int
    end: int
    text: str
    operator: Operator
    scope: str = ""  # the function around it; the same checks tend to catch all of its mutants


class Function(NamedTuple):
    name: str
    parameters: tuple[str, ...]  # the positional ones, without `self`
    required: int
    receiver: str  # "self." or "this." for a method
    position: int
    mentions: frozenset[str]  # the names in its body
    counters: frozenset[str]  # the names that it treats as numbers

    def takes(self, arguments: int) -> bool:
        return self.required <= arguments <= len(self.parameters)


class Signature(NamedTuple):
    parameters: list[str]
    required: int
    receiver: str = ""


class Walker:
    swaps: Mapping[Operator, Swaps]
    opposites: Mapping[str, str]  # of library functions
    truth: tuple[str, str]
    nothing: str  # a statement

    # Types of nodes.
    call: str
    member: str
    unary: tuple[str, ...]
    numbers: tuple[str, ...]
    sequences: tuple[str, ...]
    passing: tuple[str, ...]  # a name in one of these may be a function that is passed on
    loops: tuple[str, ...]

    def __init__(self, file: ParsedFile) -> None:
        self.file = file
        self.parents = {child: node for node in walk(file.root) for child in node.named_children}
        self.definitions = {definition.node: definition for definition in file.definitions}
        self.functions: dict[Definition, Function] = {}
        self.families: dict[Definition | None, dict[str, Function]] = {}  # by what holds them
        for definition in file.functions:
            self.functions[definition] = function = self._describe(definition)
            if not re.fullmatch(r"constructor|__\w+__|.*\W.*", function.name):
                self.families.setdefault(definition.owner, {})[function.name] = function

    def mutations(self) -> Iterator[Mutation]:
        finders = (self.signs, self.off_by_one, self.values, self.control, self.order, self.own_operators)
        pending = [(self.file.root, self.file.definitions[0])]
        while pending:
            node, scope = pending.pop()
            if node.is_error or self.is_inert(node):
                continue
            scope = self.definitions.get(node, scope)
            pending += [(child, scope) for child in node.named_children]
            if node.has_error:
                continue
            found = [*self.calls(node, scope), *(mutation for find in finders for mutation in find(node))]
            yield from (mutation._replace(scope=scope.qualified_name) for mutation in found)

    def is_inert(self, node: Node) -> bool:
        language = self.file.language
        return language.is_prose(node) or language.is_declaration(node) or node.type in language.marks

    def signature(self, function: Definition) -> Signature:
        raise NotImplementedError

    def condition(self, node: Node) -> Node | None:
        """Of an `if` or a conditional expression."""
        raise NotImplementedError

    def can_be_dropped(self, node: Node) -> bool:
        raise NotImplementedError

    def ordered_parts(self, node: Node) -> list[Node]:
        """The arguments of a call, or the last items of a list, if their order may matter."""
        if node.type not in self.sequences:
            return []
        last = items(node)[-2:]
        if any(part.type in (*self.numbers, "string", "true", "false", "none") for part in last):
            return []
        return last

    def own_operators(self, node: Node) -> Iterator[Mutation]:
        raise NotImplementedError

    def signs(self, node: Node) -> Iterator[Mutation]:
        if node.type in self.unary:
            sign, operand = node.children[0], node.children[1]
            if sign.type in ("not", "!"):
                yield Mutation(sign.start_byte, operand.start_byte, "", "logic")
            elif sign.type in ("-", "~"):
                yield put(sign, "", "arithmetic")
            return
        for sign in _signs_of(node):
            for operator, swaps in self.swaps.items():
                yield from (put(sign, other, operator) for other in swaps.get(sign.type, ()))

    def off_by_one(self, node: Node) -> Iterator[Mutation]:
        signs, sides = [sign.type for sign in _signs_of(node)], items(node)
        if signs not in (["+"], ["-"]) or len(sides) != 2:
            return
        left, right = sides
        if _is_one(right):
            yield put(node, text(left), "off by one")
        elif _is_one(left) and signs == ["+"]:
            yield put(node, text(right), "off by one")

    def values(self, node: Node) -> Iterator[Mutation]:
        if node.type in ("true", "false"):
            yield put(node, self.truth[node.type == "true"], "constant")
        elif node.type in self.numbers:
            yield from (put(node, number, "constant") for number in _near_numbers(text(node)))
        elif node.type == "string" and not _is_message(text(node)):
            inside = node.children[0].end_byte
            yield Mutation(inside, inside, "XX", "constant")

    def control(self, node: Node) -> Iterator[Mutation]:
        condition = self.condition(node)
        if condition:
            yield from (put(condition, word, "condition") for word in self.truth)
        # Tree-sitter takes a `break` outside a loop, which an interpreter refuses.
        if node.type == "while_statement" and not self._is_left_early(node):
            yield put(node.children[0], "if", "while to if")
        if self.can_be_dropped(node):
            yield put(node, self.nothing, "dropped statement")

    def order(self, node: Node) -> Iterator[Mutation]:
        for first, second in itertools.pairwise(self.ordered_parts(node)):
            gap = self.file.content[first.end_byte : second.start_byte].decode()
            swapped = text(second) + gap + text(first)
            yield Mutation(first.start_byte, second.end_byte, swapped, "swapped arguments")

    def calls(self, node: Node, scope: Definition) -> Iterator[Mutation]:
        """A function of this file, called or passed on, gives way to a sibling or to the one around it."""
        if node.type not in ("identifier", self.member):
            return
        parent = self.parents[node]
        called = parent.type == self.call
        if not called and (parent.type not in self.passing or node == parent.child_by_field_name("key")):
            return
        label = node if node.type == "identifier" else node.named_children[-1]
        family = self._family(node, text(label), scope)
        callee, own = family.get(text(label)), self._function_around(scope)
        arguments = items(parent.child_by_field_name("arguments"))
        if callee:
            given = len(arguments) if called else callee.required
            others = _stand_ins(callee, family, given)
            if own and family.get(own.name) == own and own.takes(given):
                others.append(own)
            yield from (put(label, other.name, "call swap") for other in others)
        elif called and text(label) in self.opposites:
            yield put(label, self.opposites[text(label)], "call swap")
        if not called or not own:
            return
        if callee == own:
            yield from _shifted_counters(own, arguments)
        elif (callee or text(node) in own.parameters) and self._is_in_a_loop(parent):
            # The function calls itself with its own arguments. Outside a loop that would seldom end.
            yield put(parent, f"{own.receiver}{own.name}({', '.join(own.parameters)})", "call swap")

    def ancestors(self, node: Node) -> Iterator[Node]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def _family(self, node: Node, name: str, scope: Definition) -> dict[str, Function]:
        """The functions that are defined beside the one that this name means."""
        is_method = node.type == self.member
        if is_method and text(node.named_children[0]) not in ("self", "cls", "this"):
            return {}
        for owner in _outwards(scope):
            holds_methods = not owner.is_function and owner.owner is not None
            if holds_methods == is_method and name in self.families.get(owner, {}):
                return self.families[owner]
        return {}

    def _function_around(self, scope: Definition) -> Function | None:
        return next((self.functions[owner] for owner in _outwards(scope) if owner.is_function), None)

    def _is_in_a_loop(self, node: Node) -> bool:
        return any(outer.type in self.loops for outer in self.ancestors(node))

    def _is_left_early(self, loop: Node) -> bool:
        return any(inner.type in ("break_statement", "continue_statement") for inner in walk(loop))

    def _describe(self, definition: Definition) -> Function:
        mentions, counters = set(), set()
        for node in walk(definition.node):
            if node.type.endswith("identifier"):
                mentions.add(text(node))
            elif any(sign.type in ("<", "<=", ">", ">=", "+", "-") for sign in _signs_of(node)):
                counters |= {text(side) for side in node.named_children if side.type == "identifier"}
        parameters, required, receiver = self.signature(definition)
        position = definition.node.start_byte
        return Function(
            definition.name,
            tuple(parameters),
            required,
            receiver,
            position,
            frozenset(mentions),
            frozenset(counters),
        )


def put(node: Node, words: str, operator: Operator) -> Mutation:
    return Mutation(node.start_byte, node.end_byte, words, operator)


def _outwards(scope: Definition | None) -> Iterator[Definition]:
    while scope:
        yield scope
        scope = scope.owner


def _signs_of(node: Node) -> list[Node]:
    return node.children_by_field_name("operator") or node.children_by_field_name("operators")


def _is_one(node: Node) -> bool:
    return text(node).strip("() ") == "1"


def _shifted_counters(function: Function, arguments: list[Node]) -> Iterator[Mutation]:
    """In a recursive call."""
    for parameter, argument in zip(function.parameters, arguments, strict=False):
        is_simple = argument.type.startswith(("identifier", "attribute", "member", "subscript"))
        if is_simple and parameter in function.counters:
            yield from (put(argument, f"{text(argument)} {sign} 1", "off by one") for sign in "+-")


def _stand_ins(callee: Function, family: Mapping[str, Function], arguments: int) -> list[Function]:
    """The siblings most easily mistaken for `callee`: its callers and callees, then the nearest."""

    def distance(other: Function) -> tuple[bool, int]:
        related = other.name in callee.mentions or callee.name in other.mentions
        return not related, abs(other.position - callee.position)

    others = (other for other in family.values() if other is not callee and other.takes(arguments))
    return sorted(others, key=distance)[:_SIBLINGS]


def _near_numbers(written: str) -> list[str]:
    """A neighbour on each side. A number that is too large to have them is halved and doubled."""
    value: float
    try:
        value = int(written, 0)
    except ValueError:
        if not re.fullmatch(r"[\d_]*\.?[\d_]*([eE][-+]?\d+)?", written):
            return []
        value = float(written)
    near = [value + 1, value - 1]
    if value + 1 == value:
        near = [value * 2, value / 2]
    return [repr(number) for number in near if 0 <= number < 1e300 and number != value]


def _is_message(string: str) -> bool:
    """Messages are left alone: few plans fix their wording, so they would bury the real survivors."""
    return bool(re.search(r"\w\S* +\S*\w", string))
