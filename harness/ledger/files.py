"""A ledger file: one block that the harness owns, amid text that it leaves alone."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from harness.checks.results import Verdict
from harness.errors import HarnessError
from harness.ledger import headings
from harness.ledger.blocks import may_be_in_block
from harness.ledger.judgements import Judgement, Reproducers

FORMAT = 1
BEGIN = "<!-- harness:begin (rewritten by the harness; keep your own text outside this block) -->"
_MARKER = re.compile(r"^<!-- harness:(begin|end)\b.*$", re.MULTILINE)
_RECORD = re.compile(r"^<!-- harness:record (\{.*\}) -->$", re.MULTILINE)
_UNSEALED = "<!-- harness:end -->"
_CONFLICT = re.compile(
    r"^<{7} [^\n]*\n(.*?)(?:^\|{7} .*?)?^={7}\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL
)


class BlockRecord(msgspec.Struct, frozen=True):
    """What a block says, for machines."""

    fingerprint: str | None  # None for files that were not committed, which are never fresh
    commit: str | None
    verdict: Verdict
    gates: dict[str, Verdict]
    checks: str  # a digest of the commands and their verdicts
    format: int = FORMAT
    judgement: Judgement | None = None  # of `verify --adversary`
    open_since: str | None = None  # the commit against which findings are still open
    reproducers: tuple[Reproducers, ...] | None = None  # those that stand; None leaves that to the judgement

    def says_the_same_as(self, other: "BlockRecord | None") -> bool:
        """Another commit with the same content changes nothing."""
        if not other:
            return False
        neutral = [replace(one, commit=None, reproducers=one.reproducers or ()) for one in (self, other)]
        return neutral[0] == neutral[1]


class Page(NamedTuple):
    before: str
    block: str  # with its markers; empty if there is none
    after: str

    @classmethod
    def parse(cls, text: str) -> "Page":
        markers = list(_MARKER.finditer(text))
        if not markers:
            return cls(text, "", "")
        if [marker[1] for marker in markers] != ["begin", "end"]:
            return cls._gathered(_both_sides(text))
        start, end = markers[0].start(), markers[1].end()
        block, after = text[start:end], text[end:]
        if vetoes := headings.find(block, "VETO"):  # written in the wrong place, but meant: it moves out
            lines, first = block.split("\n"), vetoes[0].start
            rest = "\n".join(line for line in lines[first:] if not line.startswith("<!-- harness:"))
            block = "\n".join([*lines[: max(first, 1)], _UNSEALED])
            after = f"\n\n{rest.rstrip()}{after}"
        return cls(text[:start], block, after)

    @classmethod
    def _gathered(cls, text: str) -> "Page":
        """After a merge or a slip, markers do not pair. A line that no block could hold is a note."""
        lines = text.split("\n")
        ours: set[int] = set()
        for number, line in enumerate(lines):
            if line.startswith("<!-- harness:begin"):
                ours.update([number], _block_lines(lines, range(number + 1, len(lines))))
            elif _MARKER.match(line) or _RECORD.match(line):
                ours.update([number], _block_lines(lines, range(number - 1, -1, -1)))
        first = min(ours, default=len(lines))
        body = [lines[number] for number in sorted(ours) if not _MARKER.match(lines[number])]
        before = "".join(f"{line}\n" for line in lines[:first])
        after = "".join(f"\n{lines[number]}" for number in range(first, len(lines)) if number not in ours)
        return cls(before, "\n".join([BEGIN, *body, _UNSEALED]), after)

    @property
    def text(self) -> str:
        return "".join(self)

    @property
    def notes(self) -> str:
        """The text outside the block, with every line where it is in the file."""
        return self.before + "\n" * self.block.count("\n") + self.after

    def record(self, shown: str) -> BlockRecord | None:
        """None if there is no block, or if someone has edited it."""
        body, _, end = self.block.rpartition("\n")
        found = _RECORD.search(body)
        if not found or end.strip() != _end(body):
            return None
        try:
            record = msgspec.json.decode(found[1], type=BlockRecord)
        except msgspec.DecodeError:
            return None
        if record.format > FORMAT:
            raise HarnessError(
                f"{shown}: written by a newer harness (format {record.format}); upgrade this one"
            )
        return record

    @property
    def records(self) -> list[BlockRecord]:
        """Also those of a block that was edited. They can withhold DONE, and never give it."""
        found = []
        for text in _RECORD.findall(self.block):
            with suppress(msgspec.DecodeError):
                found.append(msgspec.json.decode(text, type=BlockRecord))
        return found

    def with_block(self, title: str, body: str, record: BlockRecord) -> "Page":
        data = msgspec.json.encode(record).decode().replace(">", "\\u003e")
        start = f"{BEGIN}\n\n{body.strip()}\n\n<!-- harness:record {data} -->"
        block = f"{start}\n{_end(start)}"
        if self.block:
            return Page(self.before, block, self.after or "\n")
        # The block goes first, where no open fence or heading of the notes can swallow it.
        if self.before.strip():
            return Page(f"# {title}\n\n", block, f"\n\n{self.before}")
        return Page(f"# {title}\n\n", block, "\n")

    def with_done(self, done: bool) -> "Page":
        """Only the harness says DONE, so anyone else's heading goes. Its further words stay."""
        before, after = without_done(self.before), without_done(self.after)
        if done:
            after = after.rstrip("\n") + "\n\n## DONE\n"
        elif after != self.after:
            after = after.rstrip("\n") + "\n"
        return Page(before, self.block, after)

    @property
    def says_done(self) -> bool:
        return bool(_done_headings(self.notes))

    @property
    def vetoes(self) -> bool:
        # Each side is read alone, so that a fence above the block cannot pair with one below it.
        return any(headings.find(side, "VETO") for side in (self.before, self.after))


def _both_sides(text: str) -> str:
    """Without the markers of git's conflicts, and without the common ancestor that some styles show."""
    return _CONFLICT.sub(r"\1\2", text)


def _block_lines(lines: list[str], numbers: range) -> Iterator[int]:
    return takewhile(lambda number: may_be_in_block(lines[number]), numbers)


def _done_headings(text: str) -> list[headings.Heading]:
    """Only capitals count: "## Done" is an ordinary heading of an agent's notes."""
    if "DONE" not in text:
        return []
    return [found for found in headings.find(text, "DONE") if found.word == "DONE"]


def without_done(text: str) -> str:
    while found := _done_headings(text):
        lines = text.split("\n")
        for start, end, _, _, rest in reversed(found):
            while end < len(lines) - 1 and not lines[end]:
                end += 1
            lines[start:end] = [rest, ""] if rest else []
        text = "\n".join(lines)
    # In a fence it is no heading, but a script that looks for the line must not find it either.
    return re.sub("^## DONE", r" \g<0>", text, flags=re.MULTILINE)


def own_words(text: str) -> str:
    """What an agent wrote in a ledger file, without blocks, markers or DONE, however it left them."""
    kept, position, opened = [], 0, False
    for marker in _MARKER.finditer(text):
        if not (opened and marker[1] == "end"):
            kept.append(text[position : marker.start()])
        position, opened = marker.end(), marker[1] == "begin"
    words = without_done("".join([*kept, text[position:]]))
    words = re.sub(r"\A\s*# (Status|Review): .*\n", "", words).strip()
    # Taking something out can bring a marker to the start of a line. Indenting it makes it text.
    return _MARKER.sub(r"    \g<0>", without_done(words))


def _end(start: str) -> str:
    """The end marker, whose seal shows edits. It is no signature: only a new `verify` is proof."""
    seal = hashlib.sha256(" ".join(start.split()).encode(errors="replace")).hexdigest()[:16]
    return f"<!-- harness:end {seal} -->"
