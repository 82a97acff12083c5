"""Commands made of steps: `>>name args` alone, or several that operators join."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from harness.language import operators
from harness.language.errors import SHELL_HINT, LanguageError, brief
from harness.language.model import Branch, ExtraGate, Step, Workflow
from harness.language.operators import MAX_REPEAT, NAME, OPERATORS, Operator
from harness.language.tokenizer import Token

# Each option of a verify gate, with the field that it sets and its largest value.
GATE_OPTIONS = {"timeout": ("timeout", 1_000_000), "max": ("max_rounds", 1_000_000)}
_MARKED_NAME = re.compile(rf">>{NAME}")


def parse_symbolic(source: str, tokens: Sequence[Token]) -> Workflow | None:
    """None unless the command has an operator."""
    if not any(token.operator for token in tokens):
        return None
    reader = _Reader(source)
    for token in tokens:
        reader.take(token)
    return reader.finish()


def parse_simple(source: str, tokens: Sequence[Token]) -> Workflow | None:
    """None unless the command is one step without an operator."""
    if tokens[0].kind != "step" or any(token.operator for token in tokens):
        return None
    step = StepDraft(source, tokens[0])
    for token in tokens[1:]:
        step.add(token)
    return Workflow(((step.finish(),),), strategy="simple")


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
        branch = None
        if self.branch:
            condition, then = self.branch
            branch = Branch(condition, then.finish())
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
            if gap.strip():
                gap = " "  # one space stands for an argument or an operator
            pieces.append(gap)
            if token.kind == "quoted":
                pieces.append(self.source[token.start : token.end])
            else:
                pieces.append(token.value)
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
    start = token.start
    if source.startswith(">>", start):
        start += 2
    if name := re.compile(NAME).match(source, start):
        hint = "A name holds letters, digits, _, - and dots, and a space follows it."
        return LanguageError("this cannot be part of a step's name", source, name.end(), hint)
    return LanguageError("expected a step here, as in >>name", source, start, SHELL_HINT)


class _Reader:
    """Takes the tokens from left to right."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.stages: list[list[StepDraft]] = [[]]
        self.step: StepDraft | None = None  # None while one is awaited
        self.opener: Token | None = None  # the operator that the latest step follows
        self.names: dict[str, str] = {}  # the framework and the style
        self.gates: list[ExtraGate] = []
        self.gate_is_open = False  # to timeout:N and max:N

    def take(self, token: Token) -> None:
        if token.operator is None:
            self._take_plain(token)
        elif token.kind == "broken":
            raise self._incomplete(token)
        else:
            HANDLERS[token.operator](self, token)
            if token.operator.opens_step:
                self.step, self.opener = None, token

    def finish(self) -> Workflow:
        if self.step is None:
            if self.opener:
                raise self._incomplete(self.opener, SHELL_HINT)
            raise LanguageError("the command names no step", self.source, len(self.source), SHELL_HINT)
        stages = tuple(tuple(step.finish() for step in stage) for stage in self.stages)
        framework, style = self.names.get("framework"), self.names.get("style")
        return Workflow(stages, framework, style, tuple(self.gates), "symbolic")

    def chain(self, token: Token) -> None:
        self._step_before(token)
        self.stages.append([])

    def parallel(self, token: Token) -> None:
        self._step_before(token)

    def repeat(self, token: Token) -> None:
        step = self._step_before(token)
        if step.repeat is not None:
            raise self._error("this step already has a *N", token)
        step.repeat = _count(token.value, MAX_REPEAT)
        if step.repeat is None:
            raise self._error(f"a step can be repeated from 1 to {MAX_REPEAT} times", token)

    def branch(self, token: Token) -> None:
        self._step_before(token)
        if self.stages[-1][-1].branch:
            raise self._error("a step takes one condition, and a condition's step takes none", token)
        if not token.value.strip():
            raise self._error("the condition is empty", token)

    def gate(self, token: Token) -> None:
        if not token.value.strip():
            raise self._error("the gate is empty", token)
        if token.key and token.key.lower() == "verify":
            self.gates.append(ExtraGate("verify", token.value))
        else:
            self.gates.append(ExtraGate("criteria", token.value, token.key))
        self.gate_is_open = True

    def choose(self, token: Token) -> None:
        assert token.operator
        what = token.operator.name
        if what in self.names:
            raise self._error(f"a command takes one {what}, and has {brief(self.names[what])} already", token)
        self.names[what] = token.value.lower()

    def _take_plain(self, token: Token) -> None:
        option, colon, number = token.value.partition(":")
        if self.gate_is_open and token.kind == "word" and colon and option.lower() in GATE_OPTIONS:
            self._set_gate_option(option.lower(), number, token)
            return
        self.gate_is_open = False
        if self.step:
            self.step.add(token)
            return
        self.step = StepDraft(self.source, token)
        if self.opener and self.opener.operator is operators.BRANCH:
            self.stages[-1][-1].branch = (self.opener.value, self.step)
        else:
            self.stages[-1].append(self.step)

    def _set_gate_option(self, option: str, number: str, token: Token) -> None:
        field, most = GATE_OPTIONS[option]
        gate = self.gates[-1]
        if gate.kind != "verify":
            raise self._error(f'{option}:N can only follow :: verify:"command"', token)
        if getattr(gate, field) is not None:
            raise self._error(f"{option}:N is given twice for this gate", token)
        value = _count(number, most)
        if value is None:
            raise self._error(f"{option}:N needs a whole number from 1 to {most:,}", token)
        self.gates[-1] = replace(gate, **{field: value})

    def _step_before(self, token: Token) -> StepDraft:
        if self.step is None:
            raise self._incomplete(token)
        return self.step

    def _incomplete(self, token: Token, hint: str = "") -> LanguageError:
        assert token.operator
        return LanguageError(token.operator.needs, self.source, token.start, hint)

    def _error(self, reason: str, token: Token) -> LanguageError:
        return LanguageError(reason, self.source, token.start)


HANDLERS: dict[Operator, Callable[[_Reader, Token], None]] = {
    operators.CHAIN: _Reader.chain,
    operators.PARALLEL: _Reader.parallel,
    operators.REPEAT: _Reader.repeat,
    operators.BRANCH: _Reader.branch,
    operators.GATE: _Reader.gate,
    operators.CRITERIA: _Reader.gate,
    operators.FRAMEWORK: _Reader.choose,
    operators.STYLE: _Reader.choose,
}


def _count(digits: str, most: int) -> int | None:
    # The length is checked first because `int` is quadratic, and refuses very long numbers.
    if re.fullmatch("[0-9]{1,18}", digits) and 1 <= int(digits) <= most:
        return int(digits)
    return None
