"""The shapes that a report is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from harness.stats.intervals import Rate
from harness.system.text import one_line

Tone = Literal["", "good", "bad", "warn", "faint"]
CLOSING_SECTIONS = ("origin", "setups", "live")  # on how the run was made, not on its results


class Cell(NamedTuple):
    """Its text is untrusted: each format escapes it."""

    text: str
    aside: str = ""  # an interval or a remark, shown more quietly
    tone: Tone = ""
    rate: Rate | None = None  # for formats that can draw it
    link: str = ""  # the trials behind it, as a fragment of report.html's address


@dataclass(frozen=True)
class Section:
    """Headings and paragraphs are our own words, and anything else in them goes through `code`."""

    key: str
    title: str
    intro: str = ""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    notes: Sequence[str] = ()
    command: str = ""  # a shell line, shown last


@dataclass(frozen=True)
class Report:
    title: str
    headline: str
    cautions: Sequence[str]
    sections: Sequence[Section]
    link: str = ""  # to the false DONEs that the headline counts


def trials_link(**choices: str) -> str:
    """Chooses trials by `variant`, `problem` and `result`, as report.js reads them, and opens the first."""
    return urlencode({**choices, "open": "first"})


def code(content: str) -> str:
    """Untrusted text as a code span of a paragraph."""
    return f"`{one_line(content).replace('`', chr(39))}`"


def spans(paragraph: str) -> list[tuple[str, bool]]:
    """The pieces of a paragraph, and whether each is code."""
    return [(piece, place % 2 == 1) for place, piece in enumerate(paragraph.split("`"))]
