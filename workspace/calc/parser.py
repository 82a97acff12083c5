"""Turns tokens into a tree, by recursive descent.

    expression = term (("+" | "-") term)*
    term       = factor (("*" | "/") factor)*
    factor     = NUMBER | "-" factor | "(" expression ")"

A tree is made of `Num(value)`, `Neg(operand)` and `BinOp(op, left, right)`, where `op` is one of
"+", "-", "*" and "/". Parentheses leave no node, so `8-3-2` and `(8-3)-2` both give

    BinOp('-', BinOp('-', Num(8), Num(3)), Num(2))

A long sum is a tree as deep as the sum is long, so code that walks a tree must not recurse.
"""

from collections.abc import Iterable

from calc.lexer import Token


class ParseError(Exception):
    """The tokens do not form an expression."""


class Node:
    """A tree. Two trees are equal when their reprs are."""

    def __repr__(self) -> str:
        pieces = []
        pending: list[Node | str] = [self]
        while pending:
            match pending.pop():
                case Num(value):
                    pieces.append(f"Num({value!r})")
                case Neg(operand):
                    pending += [")", operand, "Neg("]
                case BinOp(op, left, right):
                    pending += [")", right, ", ", left, f"BinOp({op!r}, "]
                case str(text):
                    pieces.append(text)
        return "".join(pieces)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and repr(self) == repr(other)


class Num(Node):
    __match_args__ = ("value",)

    def __init__(self, value: float) -> None:
        self.value = value


class Neg(Node):
    __match_args__ = ("operand",)

    def __init__(self, operand: Node) -> None:
        self.operand = operand


class BinOp(Node):
    __match_args__ = ("op", "left", "right")

    def __init__(self, op: str, left: Node, right: Node) -> None:
        self.op, self.left, self.right = op, left, right


def parse(tokens: Iterable[Token]) -> Node:
    """Return the tree of the one expression that `tokens` hold."""
    parser = _Parser(tokens)
    try:
        tree = parser.expression()
    except RecursionError:
        raise ParseError("expression nested too deeply") from None
    parser.expect("EOF", "an operator")
    return tree


class _Parser:
    def __init__(self, tokens: Iterable[Token]) -> None:
        self.tokens = iter(tokens)
        self.token = next(self.tokens)

    def expression(self) -> Node:
        tree = self.term()
        while self.token.kind in ("PLUS", "MINUS"):
            tree = BinOp(str(self.take().value), tree, self.term())
        return tree

    def term(self) -> Node:
        tree = self.factor()
        while self.token.kind in ("STAR", "SLASH"):
            tree = BinOp(str(self.take().value), tree, self.factor())
        return tree

    def factor(self) -> Node:
        token = self.take()
        if isinstance(token.value, int | float):
            return Num(token.value)
        if token.kind == "MINUS":
            return Neg(self.factor())
        if token.kind == "LPAREN":
            tree = self.expression()
            self.expect("RPAREN", "')'")
            return tree
        raise _unexpected(token, "a number")

    def take(self) -> Token:
        """Return the current token and move on. Past the end, EOF repeats."""
        token = self.token
        self.token = next(self.tokens, token)
        return token

    def expect(self, kind: str, wanted: str) -> None:
        token = self.take()
        if token.kind != kind:
            raise _unexpected(token, wanted)


def _unexpected(token: Token, wanted: str) -> ParseError:
    found = "the end" if token.kind == "EOF" else repr(token.value)
    return ParseError(f"expected {wanted} at position {token.position}, found {found}")
