"""Making the syntax of Python 3.12 and later readable for an older Python, with every byte in its place.

What is covered up is never mutated anyway: type parameters, type aliases, and what is inside f-strings.
"""

import re

_START_OF_TEXT = re.compile(rb"""#[^\r\n]*|(?:\b([rbuft]{1,2}))?('''|\"\"\"|'|")""", re.IGNORECASE)
_IN_A_FIELD = re.compile(_START_OF_TEXT.pattern + rb"|[][(){}:]", re.IGNORECASE)
_NAME = rb"[\w\x80-\xff]+"
_GENERIC = re.compile(rb"(?m)^[ \t]*(?:async +)?(?:def|class|type) +%b *\[" % _NAME)
_ALIAS = re.compile(rb"(?m)^([ \t]*)(type +%b *)(\(\s*\) *)?=" % _NAME)
_SEVERAL_EXCEPTIONS = re.compile(rb"(?m)^[ \t]*except\*? +[\w.]+(?: *, *[\w.]+)+ *:")


def in_older_syntax(source: bytes) -> bytes:
    text, code = bytearray(source), bytearray(source)  # `code` is without its strings and comments
    position = 0
    while found := _START_OF_TEXT.search(source, position):
        start, position = found.start(), _end_of(source, found)
        code[start:position] = _blank(source[start:position])
        if _has_fields(found):
            text[start:position] = _empty_f_string(source[start:position], found[2])
    for found in _GENERIC.finditer(bytes(code)):
        opening, after = found.end() - 1, _after_brackets(code, found.end())
        # The brackets become those of the parameters or the bases.
        bases = re.match(rb" *\(", code[after:])
        end = after + (bases.end() if bases else 0)
        covered = b"(" + _blank(source[opening + 1 : end - 1]) + (b" " if bases else b")")
        text[opening:end] = code[opening:end] = covered
    for found in _ALIAS.finditer(code):
        rest = found[3] + b"," if found[3] else b" "
        text[found.start(2) : found.end()] = b"assert".ljust(len(found[2])) + rest
    for found in _SEVERAL_EXCEPTIONS.finditer(code):
        text[found.start() : found.end()] = found[0].replace(b",", b"|")
    return bytes(text)


def _has_fields(start: re.Match[bytes]) -> bool:
    return bool(re.search(rb"[ftFT]", start[1] or b""))


def _end_of(source: bytes, start: re.Match[bytes]) -> int:
    """Of a comment or a string."""
    if not start[2]:
        return start.end()
    field = rb"|\{\{?" if _has_fields(start) else b""
    marks, position = re.compile(rb"(?s)\\[^{]|" + start[2] + field), start.end()
    while (found := marks.search(source, position)) and found[0] != start[2]:
        position = _end_of_field(source, found.end()) if found[0] == b"{" else found.end()
    return found.end() if found else len(source)


def _end_of_field(source: bytes, position: int) -> int:
    """Of its code, which may hold strings. After a colon comes text, as in the string around it."""
    depth = 0
    while found := _IN_A_FIELD.search(source, position):
        position = _end_of(source, found)
        if not depth and found[0] in (b"}", b":"):
            break
        depth += (found[0] in (b"(", b"[", b"{")) - (found[0] in (b")", b"]", b"}"))
    return position


def _after_brackets(code: bytearray, position: int) -> int:
    depth = 1
    for found in re.compile(rb"[][]").finditer(code, position):
        depth += 1 if found[0] == b"[" else -1
        if not depth:
            return found.end()
    return len(code)


def _empty_f_string(string: bytes, quote: bytes) -> bytes:
    if len(quote) == 1 and b"\n" in string:
        return b"(" + _blank(string[1:-1]) + b")"
    return b"f" + quote + _blank(string[len(quote) + 1 : -len(quote)]) + quote


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\r\n]", b" ", text)
