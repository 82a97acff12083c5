"""The lines that hooks write. Paths in them are absolute."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from harness.checks.runners.base import TestResult


class Reported(TestResult, frozen=True):
    errors: tuple[str, ...] = ()  # the text of each of its failures


class Event(Struct):
    """A session is one run of one runner, or a process that measures."""

    session: str
    begin: str = ""  # the runner's name
    test: Reported | None = None
    finished: bool = False
    aside: bool = False  # the hook gave up, so the session's results are void
    output: str = ""  # what the runner then printed, if the hook heard it
    selected: bool = False

    measurable: dict[str, list[list[int]]] = {}  # each file with the groups of lines that run as one
    ran: dict[str, list[int]] | None = None
    pending: list[str] = []  # files that cannot be measured unless this session reports `ran` later
    unmeasured: list[str] = []
    scripts: list[str] = []  # files of the project that a measured Node.js compiled

    traced: list[str] = []  # test files whose edges are complete
    edges: dict[str, list[str]] = {}  # what each file uses; the empty name stands for all tests
    calls: dict[str, list[str]] = {}


def read_events(lines: bytes) -> list[Event]:
    decoder = msgspec.json.Decoder(Event)
    events = []
    for line in lines.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a process may be ended in mid-line
            events.append(decoder.decode(line))
    return events


def relative(path: str, checkout: str) -> str:
    if path == checkout:
        return "."
    return path.removeprefix(f"{checkout}/")
