"""What a language module provides, and the choices that are the same in every language."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

Operator = Literal[
    "comparison",
    "arithmetic",
    "logic",
    "constant",
    "condition",
    "dropped statement",
    "wrong exception",
    "call swap",
    "while to if",
    "swapped arguments",
    "off by one",
]

_SIBLINGS = 2  # for each call; with all of them, a module's mutants would grow with the square of its size


class Edit(NamedTuple):
    """Replaces the bytes from `start` to `end`."""

    start: int
    end: int
    text: str
    operator: Operator
    scope: str = ""  # the function around it; the same checks tend to catch all of its mutants


class Language(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    edits: Callable[[bytes], Iterable[Edit]]  # of a file that compiles; the results need not
    compiles: Callable[[bytes], bool]
    is_test: re.Pattern[bytes]  # finds the import of a test framework
    comment: bytes  # a line that changes nothing
    poison: bytes  # a file that fails as soon as it is loaded


class Function(NamedTuple):
    name: str
    parameters: tuple[str, ...]  # the positional ones, without `self`
    required: int
    position: int
    mentions: frozenset[str]  # the names in its body

    def takes(self, arguments: int) -> bool:
        return self.required <= arguments <= len(self.parameters)


def stand_ins(callee: Function, family: Sequence[Function], arguments: int) -> list[Function]:
    """The siblings most easily mistaken for `callee`: its callers and callees, then the nearest."""

    def distance(other: Function) -> tuple[bool, int]:
        related = other.name in callee.mentions or callee.name in other.mentions
        return not related, abs(other.position - callee.position)

    others = (other for other in family if other.name != callee.name and other.takes(arguments))
    return sorted(others, key=distance)[:_SIBLINGS]


def near_numbers(value: float) -> list[str]:
    """A neighbour on each side; a float that is too large to have them is halved and doubled."""
    near = [value + 1, value - 1] if value + 1 != value else [value * 2, value / 2]
    return [repr(number) for number in near if 0 <= number < float("inf") and number != value]


def is_prose(text: str) -> bool:
    """Messages are left alone: few plans fix their wording, so they would bury the real survivors."""
    return bool(re.search(r"\w\S* +\S*\w", text))
