from fractions import Fraction
from operator import add, mul, neg, sub, truediv

from calc.parser import Call

FUNCTIONS = {"+": add, "-": sub, "*": mul, "/": truediv, "negate": neg}


class EvalError(Exception):
    pass


def evaluate(program):
    value = exact(program.body)
    return int(value) if value.denominator == 1 else float(value)


def exact(node):
    if not isinstance(node, Call):
        return Fraction(str(node))
    arguments = [exact(argument) for argument in node.arguments]
    if node.name == "/" and not arguments[1]:
        raise EvalError("Cannot divide by 0")
    return FUNCTIONS[node.name](*arguments)
