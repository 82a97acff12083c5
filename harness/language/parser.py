"""A command's text to a workflow, by the first strategy that takes it."""

from harness.language.errors import SHELL_HINT, LanguageError
from harness.language.json_object import parse_json
from harness.language.model import Workflow
from harness.language.operators import FORBIDDEN
from harness.language.symbolic import not_a_step, parse_simple, parse_symbolic
from harness.language.tokenizer import tokenize

MAX_BYTES = 64 * 1024


def parse(text: str) -> Workflow:
    """Raises `LanguageError`, and nothing else. Names are not looked up."""
    _check_text(text)
    tokens = tokenize(text)
    if not tokens:
        raise LanguageError("the command is empty", text, 0, SHELL_HINT)
    for strategy in (parse_symbolic, parse_simple, parse_json):
        if workflow := strategy(text, tokens):
            return workflow
    raise not_a_step(text, tokens[0])


def _check_text(text: str) -> None:
    head = text[: MAX_BYTES + 1].encode(errors="replace")
    if len(head) > MAX_BYTES:
        position = len(head[:MAX_BYTES].decode(errors="ignore"))
        hint = "Put long instructions in a plan or a step template."
        raise LanguageError(f"the command is longer than {MAX_BYTES // 1024} KB", text, position, hint)
    if found := FORBIDDEN.search(text):
        raise LanguageError("the command holds a NUL, or text that is not UTF-8", text, found.start())
