"""Gathers a step from its tokens, for the simple and the symbolic strategy alike."""

import re

from harness.language.errors import SHELL_HINT, LanguageError, brief
from harness.language.lexicon import NAME
from harness.language.model import Branch, Step
from harness.language.operators import OPERATORS
from harness.language.tokenizer import Token

_MARKED_NAME = re.compile(rf">>{NAME}")


class StepDraft:
    """A step whose end has not been reached yet."""

    def __init__(self, source: str, token: Token) -> None:
        if token.kind != "step":
            raise not_a_step(source, token)
        self.source = source
        self.name = token.value
        self.args: dict[str, object] = {}
        self.prose: list[Token] = []
        self.repeat: int | None = None
        self.branch: tuple[str, StepDraft] | None = None

    def add(self, token: Token) -> None:
        """Take an argument or a piece of free text."""
        if token.key is not None:
            if token.key in self.args:
                raise LanguageError(f"argument {brief(token.key)} is given twice", self.source, token.start)
            self.args[token.key] = token.value
        elif _MARKED_NAME.match(self.source, token.start):
            # As free text, a step that the user meant to run would be dropped in silence.
            hint = 'Join steps with -->, + or ? "condition" :, or quote this if it is text.'
            raise LanguageError("no operator joins this step to the last", self.source, token.start, hint)
        else:
            self.prose.append(token)

    def finish(self) -> Step:
        branch = Branch(self.branch[0], self.branch[1].finish()) if self.branch else None
        return Step(self.name, self.args, self._text(), self.repeat or 1, branch)

    def _text(self) -> str:
        if not self.prose:
            return ""
        first = self.prose[0]
        if len(self.prose) == 1 and first.kind == "quoted":
            return first.value
        pieces = []
        end = first.start
        for token in self.prose:
            gap = self.source[end : token.start]
            pieces.append(" " if gap.strip() else gap)  # one space stands for an argument or an operator
            pieces.append(self.source[token.start : token.end] if token.kind == "quoted" else token.value)
            end = token.end
        text = "".join(pieces)
        for operator in OPERATORS:
            if operator.stub and re.fullmatch(operator.stub, text):
                raise LanguageError(operator.needs, self.source, first.start, "Quote it if it is text.")
        return text


def not_a_step(source: str, token: Token) -> LanguageError:
    """Say why a token cannot start a step, pointing at the first character that is wrong."""
    if token.kind == "argument":
        return LanguageError("a step's name must come before its arguments", source, token.start, SHELL_HINT)
    start = token.start + 2 if source.startswith(">>", token.start) else token.start
    if name := re.compile(NAME).match(source, start):
        hint = "A name holds letters, digits, _, - and dots, and a space follows it."
        return LanguageError("this cannot be part of a step's name", source, name.end(), hint)
    return LanguageError("expected a step here, as in >>name", source, start, SHELL_HINT)
