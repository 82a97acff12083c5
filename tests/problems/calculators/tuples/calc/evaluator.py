from operator import add, mul, sub, truediv


class EvalError(ZeroDivisionError):
    pass


def evaluate(node):
    if not isinstance(node, tuple):
        return node
    kind, left, right = node
    try:
        return {"PLUS": add, "MINUS": sub, "STAR": mul, "SLASH": truediv}[kind](*map(evaluate, (left, right)))
    except ZeroDivisionError:
        raise EvalError("zero divisor") from None
