"""Any command that has an operator."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from harness.language import operators
from harness.language.errors import SHELL_HINT, LanguageError, brief
from harness.language.model import ExtraGate, Workflow
from harness.language.operators import MAX_REPEAT, Operator
from harness.language.steps import StepDraft
from harness.language.strategies.base import Strategy
from harness.language.tokenizer import Token

# Each option of a verify gate, with the field that it sets and its largest value.
GATE_OPTIONS = {"timeout": ("timeout", 1_000_000), "max": ("max_rounds", 1_000_000)}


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
        return Workflow(stages, framework, style, tuple(self.gates), STRATEGY.name)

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
        if (value := _count(number, most)) is None:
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
    return int(digits) if re.fullmatch("[0-9]{1,18}", digits) and 1 <= int(digits) <= most else None


def claims(tokens: Sequence[Token]) -> bool:
    return any(token.operator for token in tokens)


def parse(source: str, tokens: Sequence[Token]) -> Workflow:
    reader = _Reader(source)
    for token in tokens:
        reader.take(token)
    return reader.finish()


STRATEGY: Strategy = Strategy("symbolic", 0.97, claims, parse)
