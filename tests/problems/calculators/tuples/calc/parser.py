LEVELS = [("PLUS", "MINUS"), ("STAR", "SLASH")]


class ParseError(SyntaxError):
    pass


def parse(tokens):
    return closed_by("EOF", list(tokens))


def closed_by(kind, rest):
    tree = level(0, rest)
    if rest.pop(0).kind != kind:
        raise ParseError
    return tree


def level(depth, rest):
    if depth == len(LEVELS):
        return operand(rest)
    tree = level(depth + 1, rest)
    while rest[0].kind in LEVELS[depth]:
        tree = (rest.pop(0).kind, tree, level(depth + 1, rest))
    return tree


def operand(rest):
    token = rest.pop(0)
    if token.kind == "NUMBER":
        return token.value
    if token.kind in LEVELS[0]:
        return (token.kind, 0.0, operand(rest))
    if token.kind == "LPAREN":
        return closed_by("RPAREN", rest)
    raise ParseError
