from collections import deque
from dataclasses import dataclass

POWERS = {"+": 1, "-": 1, "*": 2, "/": 2}


class ParseError(Exception):
    pass


@dataclass
class Call:
    name: str
    arguments: list


@dataclass
class Program:
    body: object


def parse(tokens):
    queue = deque(tokens)
    body = expression(queue, 0)
    if queue[0].kind != "EOF":
        raise ParseError(f"left over: {queue[0]}")
    return Program(body)


def expression(queue, floor):
    left = prefix(queue, floor)
    while (power := POWERS.get(queue[0].value, 0)) > floor:
        left = Call(queue.popleft().value, [left, expression(queue, power)])
    return left


def prefix(queue, floor):
    token = queue.popleft()
    if token.kind == "NUMBER":
        return token.value
    if token.kind == "MINUS":
        operand = expression(queue, max(floor, 1))
        return Call("negate", [operand]) if isinstance(operand, Call) else -operand
    if token.kind == "LPAREN":
        inner = expression(queue, 0)
        if queue.popleft().kind == "RPAREN":
            return inner
    raise ParseError(f"stuck at {token}")
