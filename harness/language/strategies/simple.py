"""One step and no operator: `>>name args` or `name args`."""

from collections.abc import Sequence

from harness.language.model import Workflow
from harness.language.steps import StepDraft
from harness.language.strategies.base import Strategy
from harness.language.tokenizer import Token


def claims(tokens: Sequence[Token]) -> bool:
    return bool(tokens) and tokens[0].kind == "step" and not any(token.operator for token in tokens)


def parse(source: str, tokens: Sequence[Token]) -> Workflow:
    step = StepDraft(source, tokens[0])
    for token in tokens[1:]:
        step.add(token)
    return Workflow(((step.finish(),),), strategy=STRATEGY.name)


STRATEGY: Strategy = Strategy("simple", 0.95, claims, parse)
