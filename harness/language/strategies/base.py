"""What a strategy is."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from harness.language.model import Workflow
from harness.language.tokenizer import Token


class Strategy(Struct, frozen=True):
    """For whatever it `claims`, `parse` gives a workflow or raises a `LanguageError`."""

    name: str
    confidence: float
    claims: Callable[[Sequence[Token]], bool]
    parse: Callable[[str, Sequence[Token]], Workflow]
