"""What a line of the command language says, once parsed."""

from typing import Literal

from msgspec import Struct, field


class Branch(Struct, frozen=True):
    """`? "condition" : >>step`"""

    condition: str
    then: "Step"


class Step(Struct, frozen=True):
    """A phase or a step template, with what was said about it."""

    name: str  # lower case
    args: dict[str, object] = field(default_factory=dict)  # strings, except from JSON
    text: str = ""
    repeat: int = 1
    branch: Branch | None = None


class ExtraGate(Struct, frozen=True):
    """`:: "text"` for the Adversary to judge, or `:: verify:"command"` to run."""

    kind: Literal["criteria", "verify"]
    text: str
    name: str | None = None
    timeout: int | None = None
    max_rounds: int | None = None


class Workflow(Struct, frozen=True):
    """Stages run in order; the steps of one stage run side by side."""

    stages: tuple[tuple[Step, ...], ...]
    framework: str | None = None
    style: str | None = None
    gates: tuple[ExtraGate, ...] = ()
    strategy: str = "symbolic"
