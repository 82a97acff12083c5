"""Turns a tree into a number.

A whole result is an `int`, so it prints without `.0`; any other is a `float`. Integers stay exact,
through division too when it leaves no remainder. A float of 1e16 or more stays a float and prints
with an exponent, because its last digits are not known.
"""

import math
import operator
from collections.abc import Callable

from calc.parser import BinOp, Neg, Node, Num

Number = int | float


class EvalError(Exception):
    """The expression has no value."""


def evaluate(node: Node) -> Number:
    """Return the value of a tree of any depth."""
    values: list[Number] = []
    try:
        for step in _operands_first(node):
            match step:
                case Num(value):
                    values.append(_settle(value))
                case Neg():
                    values.append(-values.pop())
                case BinOp(op):
                    right, left = values.pop(), values.pop()
                    values.append(_settle(_OPERATIONS[op](left, right)))
    except OverflowError:
        raise EvalError("result too large") from None
    return values.pop()


def format_number(value: Number) -> str:
    try:
        return str(value)
    except ValueError:  # Python limits the digits of an int, by default to 4,300
        raise EvalError("result too large to print") from None


def _operands_first(tree: Node) -> list[Node]:
    nodes, pending = [], [tree]
    while pending:
        node = pending.pop()
        nodes.append(node)
        match node:
            case Neg(operand):
                pending.append(operand)
            case BinOp(_, left, right):
                pending += [left, right]
    return nodes[::-1]


def _settle(value: Number) -> Number:
    if isinstance(value, int):
        return value
    if math.isinf(value):  # float arithmetic overflows silently
        raise OverflowError
    return int(value) if value.is_integer() and abs(value) < 1e16 else value


def _divide(left: Number, right: Number) -> Number:
    if right == 0:
        raise EvalError("division by zero")
    if isinstance(left, int) and isinstance(right, int) and left % right == 0:
        return left // right  # `/` would round a large quotient to 53 bits
    return left / right


_OPERATIONS: dict[str, Callable[[Number, Number], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
}
