"""Mutants of Python source. The tree says where; the text is edited in place, so that diffs stay small."""

import ast
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence

from harness.syntax.mutations.base import (
    Edit,
    Function,
    Language,
    Operator,
    is_prose,
    near_numbers,
    stand_ins,
)
from harness.syntax.mutations.python_tree import Definition, Tree, parse

_COMPARISONS = {
    **{"<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"], "==": ["!="], "!=": ["=="]},
    **{"in": ["not in"], "not in": ["in"], "is": ["is not"], "is not": ["is"]},
}
_ARITHMETIC = {
    **{"+": ["-"], "-": ["+"], "*": ["/"], "/": ["*", "//"], "//": ["/"], "%": ["//"], "**": ["*"]},
    **{"&": ["|"], "|": ["&"], "^": ["&"], "<<": [">>"], ">>": ["<<"]},
}
_LOGIC = {"and": ["or"], "or": ["and"]}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_NO_ORDER = {"min", "max", "isinstance", "issubclass"}  # a swap changes nothing, or only ever crashes
_TOKEN = re.compile(rb"#[^\r\n]*|((?:not[\s\\]+in|is[\s\\]+not)\b|[a-z]+|[-+*/%&|^<>=!@]+)")
_NO_BEHAVIOUR = {"annotation", "returns", "type_params", "bases", "decorator_list"}


def compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(parse(source), "mutant", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


class _Module(Tree):
    def edits(self) -> Iterator[Edit]:
        pending: list[ast.AST] = [self.tree]
        while pending:
            node = pending.pop()
            if _is_inert(node):
                continue
            for field, value in ast.iter_fields(node):
                if field not in _NO_BEHAVIOUR:
                    children = value if isinstance(value, list) else [value]
                    pending += [child for child in children if isinstance(child, ast.AST)]
            around = self.around(node)
            for find in (self.operators, self.values, self.control, self.statements, self.order, self.calls):
                yield from (edit._replace(scope=around.name if around else "") for edit in find(node))

    def operators(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.Compare(left, _, others):
                for pair in itertools.pairwise([left, *others]):
                    yield from self.between(*pair, _COMPARISONS, "comparison")
            case ast.BoolOp(_, values):
                for pair in itertools.pairwise(values):
                    yield from self.between(*pair, _LOGIC, "logic")
            case ast.BinOp(left, op, right):
                edits = list(self.between(left, right, _ARITHMETIC, "arithmetic"))
                yield from edits
                if isinstance(op, ast.Add | ast.Sub) and self.text(right) == "1":
                    start = len(self.source[: edits[0].start].rstrip(b" "))
                    yield Edit(start, self.span(node)[1], "", "off by one")
                elif isinstance(op, ast.Add) and self.text(left) == "1":
                    rest = self.source[edits[0].end : self.span(node)[1]]
                    yield self.put(node, rest.decode().lstrip(" "), "off by one")
            case ast.AugAssign(target, _, value):
                table = {f"{old}=": [f"{one}=" for one in new] for old, new in _ARITHMETIC.items()}
                yield from self.between(target, value, table, "arithmetic")
            case ast.UnaryOp(ast.Not()):
                yield self.put(node, self.text(node)[3:].lstrip(" "), "logic")
            case ast.UnaryOp(ast.USub() | ast.Invert()):
                yield self.put(node, self.text(node)[1:], "arithmetic")

    def values(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.Constant(bool(value)):
                yield self.put(node, str(not value), "constant")
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e300:
                yield from (self.put(node, text, "constant") for text in near_numbers(value))
            case ast.Constant(str(value)) if not is_prose(value):
                if quote := re.match(r"\w*('''|\"\"\"|'|\")", self.text(node)):
                    start = self.span(node)[0] + quote.end()
                    yield Edit(start, start, "XX", "constant")
            case ast.Call(ast.Name(name) as callee) if name in _OPPOSITES:
                yield self.put(callee, _OPPOSITES[name], "call swap")

    def control(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.If(test) | ast.IfExp(test) | ast.comprehension(ifs=[test, *_]):
                yield from (self.put(test, word, "condition") for word in ("True", "False"))
            case ast.While():
                start = self.span(node)[0]
                yield Edit(start, start + len("while"), "if", "while to if")
            case ast.Raise(ast.Call(kind) | (ast.Name() as kind)):
                wrong = "ValueError" if self.text(kind) == "RuntimeError" else "RuntimeError"
                yield self.put(kind, wrong, "wrong exception")
            case ast.ExceptHandler(ast.expr() as caught):
                for kind in caught.elts if isinstance(caught, ast.Tuple) else [caught]:
                    yield self.put(kind, "FloatingPointError", "wrong exception")  # Python never raises it

    def statements(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.Assign([ast.Name(name)]) if not self._is_bound_before(name, node):
                pass  # a NameError says nothing about the checks
            case ast.Assign([ast.Tuple()]) | ast.Return(ast.Constant(None)):
                pass
            case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Return() | ast.Raise() | ast.Delete():
                yield self.put(node, "pass", "dropped statement")
            case ast.Break() | ast.Continue():
                yield self.put(node, "pass", "dropped statement")

    def order(self, node: ast.AST) -> Iterator[Edit]:
        parts: Sequence[ast.expr] = ()
        match node:
            case ast.Call(callee, arguments) if self.text(callee) not in _NO_ORDER:
                parts = arguments
            case ast.Tuple(items) | ast.List(items):
                unordered = isinstance(self.parents[node], ast.Compare | ast.ExceptHandler | ast.For)
                if not unordered and not any(isinstance(item, ast.Constant) for item in items[-2:]):
                    parts = items[-2:]
        for first, second in itertools.pairwise(parts):
            (start, left), (right, end) = self.span(first), self.span(second)
            text = self.text(second) + self.source[left:right].decode() + self.text(first)
            yield Edit(start, end, text, "swapped arguments")

    def calls(self, node: ast.AST) -> Iterator[Edit]:
        """A function of this file, called or passed on, gives way to a sibling or to the one around it."""
        if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
            return
        parent, around = self.parents[node], self.around(node)
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        name = node.id if isinstance(node, ast.Name) else node.attr
        family = self.family(node, name)
        if callee := next((function for function in family if function.name == name), None):
            given = len(call.args) + len(call.keywords) if call else callee.required
            end = self.span(node)[1]
            others = stand_ins(callee, family, given)
            others += [
                own for own in family if own == self.functions.get(around or node) and own.takes(given)
            ]
            yield from (Edit(end - len(name.encode()), end, other.name, "call swap") for other in others)
        if call and around and (callee or name in self.functions[around].parameters):
            yield from self._recursion(call, around, callee)

    def _recursion(self, call: ast.Call, around: Definition, callee: Function | None) -> Iterator[Edit]:
        own = self.functions[around]
        if callee == own:
            for parameter, argument in zip(own.parameters, call.args, strict=False):
                if _is_counter(parameter, around) and isinstance(
                    argument, ast.Name | ast.Subscript | ast.Attribute
                ):
                    yield from (
                        self.put(argument, f"{self.text(argument)} {by} 1", "off by one") for by in "+-"
                    )
        in_loop = any(isinstance(outer, ast.While | ast.For) for outer in self.ancestors(call))
        if in_loop and callee != own:
            # The function calls itself with its own arguments. Outside a loop that would seldom end.
            receiver = f"{around.args.args[0].arg}." if self.has_receiver(around) else ""
            yield self.put(call, f"{receiver}{own.name}({', '.join(own.parameters)})", "call swap")

    def _is_bound_before(self, name: str, node: ast.stmt) -> bool:
        for other in ast.walk(self.scopes(node)[0]):
            match other:
                case ast.Name(found, ast.Store()) | ast.arg(found) if (
                    found == name and other.lineno < node.lineno
                ):
                    return True
                case ast.Global(names) | ast.Nonlocal(names) if name in names and self.around(node):
                    return True
        return False

    def between(
        self, left: ast.expr, right: ast.expr, table: dict[str, list[str]], operator: Operator
    ) -> Iterator[Edit]:
        """The tree does not place operators, so look for one among the brackets and comments in the gap."""
        for found in _TOKEN.finditer(self.source, self.span(left)[1], self.span(right)[0]):
            for text in table.get(" ".join((found[1] or b"").decode().split()), ()):
                yield Edit(*found.span(), text, operator)


def _is_inert(node: ast.AST) -> bool:
    """Docstrings, names for tools, and f-strings, whose parts Python 3.11 places wrongly."""
    match node:
        case ast.JoinedStr() | ast.Expr(ast.Constant()) | ast.Assert():
            return True
        case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            return True
        case ast.Assign([ast.Name("__all__" | "__version__" | "__slots__")]):
            return True
    return False


def _is_counter(name: str, function: Definition) -> bool:
    """Whether the function treats this parameter as a number."""
    for node in ast.walk(function):
        match node:
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]) | ast.BinOp(
                left, ast.Add() | ast.Sub(), right
            ):
                if any(isinstance(side, ast.Name) and side.id == name for side in (left, right)):
                    return True
    return False


LANGUAGE = Language(
    name="Python",
    suffixes=(".py",),
    edits=lambda source: _Module(source).edits(),
    compiles=compiles,
    is_test=re.compile(rb"^(import|from) +(unittest|pytest|hypothesis)\b", re.MULTILINE),
    comment=b"# A comment.",
    poison=b'raise RuntimeError("this file was loaded")\n',
)
