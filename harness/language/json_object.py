"""One step as JSON: `{"prompt": "name", "args": {…}}`."""

import json
import math
import re
from collections.abc import Sequence

from harness.errors import suggest
from harness.language.errors import LanguageError, brief
from harness.language.model import Step, Workflow
from harness.language.operators import FORBIDDEN, NAME
from harness.language.tokenizer import Token

MAX_DEPTH = 32
_KEYS = ("prompt", "args")
_PROMPT = re.compile(rf"\s*(?:>>\s*)?({NAME})\s*")
_LEXEME = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*"?)(?P<colon>\s*:)?"""
    r"|(?P<open>[{\[])|(?P<close>[}\]])|(?P<number>-?(?:[0-9][-+.0-9eE]*|Infinity)|NaN)",
    re.DOTALL,
)


def parse_json(source: str, tokens: Sequence[Token]) -> Workflow | None:
    """None unless the command starts with a brace."""
    if tokens[0].kind != "word" or not tokens[0].value.startswith("{"):
        return None
    _check_limits(source)
    try:
        fields = json.loads(source)
    except json.JSONDecodeError as error:
        raise LanguageError(f"bad JSON: {error.msg.removesuffix(' at')}", source, error.pos) from None
    places = _check_strings(source)
    for key in fields:
        if key not in _KEYS:
            raise LanguageError(f"unknown key {brief(key)}", source, places[key], suggest(key[:80], _KEYS))
    if "prompt" not in fields:
        raise LanguageError('the object needs a "prompt": the name of a step', source, tokens[0].start)
    name = isinstance(fields["prompt"], str) and _PROMPT.fullmatch(fields["prompt"])
    if not name:
        raise LanguageError('"prompt" must be the name of one step', source, places["prompt"])
    args = fields.get("args", {})
    if not isinstance(args, dict):
        raise LanguageError('"args" must be an object', source, places["args"])
    return Workflow(((Step(name[1].lower(), args),),), strategy="json")


def _check_limits(source: str) -> None:
    """Refuse what would overflow the decoder, or could not be written out as JSON again."""
    depth = 0
    for lexeme in _LEXEME.finditer(source):
        depth += bool(lexeme["open"]) - bool(lexeme["close"])
        if depth > MAX_DEPTH:
            raise LanguageError(f"JSON may nest {MAX_DEPTH} levels deep at most", source, lexeme.start())
        if lexeme["number"] and not _fits(lexeme["number"]):
            hint = "Numbers must be finite and fit in 64 bits; pass others as strings."
            raise LanguageError("this number cannot be used", source, lexeme.start(), hint)


def _fits(number: str) -> bool:
    try:
        if number.lstrip("-").isdigit():
            return len(number) <= 20 and -(2**63) <= int(number) < 2**63
        return math.isfinite(float(number))
    except ValueError:
        return False


def _check_strings(source: str) -> dict[str, int]:
    """Refuse repeated keys and broken strings, which the decoder lets by. Gives the outer keys' places."""
    outer: dict[str, int] = {}
    nesting: list[dict[str, int]] = []
    for lexeme in _LEXEME.finditer(source):
        if lexeme["open"] and not nesting:
            nesting.append(outer)
        elif lexeme["open"]:
            nesting.append({})
        elif lexeme["close"]:
            nesting.pop()
        elif lexeme["string"]:
            text = json.loads(lexeme["string"])
            if FORBIDDEN.search(text):
                raise LanguageError("this string holds a NUL or a lone surrogate", source, lexeme.start())
            if lexeme["colon"] and nesting[-1].setdefault(text, lexeme.start()) != lexeme.start():
                raise LanguageError(f"key {brief(text)} is given twice", source, lexeme.start())
    return outer
