"""Reads a JSON Lines transcript that is still being appended to."""

import re
from abc import abstractmethod
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from harness.agents.counting.reader import Reader, Tally, UnknownShape

LONGEST_LINE = 48 << 20
# Something that looks like a token count, in any vendor's spelling. Text inside a string never
# matches, as its quotes are escaped.
_FIGURE = re.compile(rb'"(?:input|output|prompt|completion)(?:_tokens|Tokens|TokenCount)?": ?"?[1-9]')
_FIGURE_SPAN = 64
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]..")
_NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def _is_json(text: bytes | memoryview) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except _NOT_JSON:
        return False
    return True


class LineReader(Reader):
    def __init__(self, file: Path, tally: Tally) -> None:
        super().__init__(file, tally)
        self._offset = 0  # where the first line that is not yet complete starts
        self._lines = 0
        self._inode = 0

    @abstractmethod
    def take(self, line: bytes) -> None:
        """Count one record, decoding it with msgspec. It may be given the same one again."""

    @property
    def place(self) -> str:
        """An id for a record that has none."""
        return f"{self.file}:{self._offset}"

    def refresh(self) -> None:
        status = self.file.stat()
        if status.st_ino != self._inode or status.st_size < self._offset:
            self._inode, self._offset, self._lines = status.st_ino, 0, 0
        self.notes.pop("torn", None)
        with self.file.open("rb") as source:
            source.seek(self._offset)
            while line := source.readline(LONGEST_LINE):
                size = len(line)
                if size == LONGEST_LINE and not line.endswith(b"\n"):
                    size += self._skip_long(line, source)
                elif not line.endswith(b"\n"):
                    if not self._try(line):
                        self.notes["torn"] = "its last line is cut off, and was left out"
                    return
                elif not line.isspace():
                    self.foreign = True
                    if not self._try(line):
                        self._salvage(line)
                self._offset += size
                self._lines += 1

    def _try(self, line: bytes) -> bool:
        """Whether the line is JSON at all."""
        try:
            self.take(line)
        except UnknownShape as error:
            self._give_up(str(error))
        except msgspec.ValidationError:
            if not _is_json(line):
                return False
            if _FIGURE.search(line):
                self._give_up("its token counts are in an unknown form")
        except _NOT_JSON:
            # JavaScript writes half a surrogate pair where it has cut a string, which msgspec refuses.
            return bool(_SURROGATE.search(line)) and self._try(_SURROGATE.sub(rb"\\ufffd", line))
        if not self.spent and _FIGURE.search(line):
            self.spent = True
        return True

    def _give_up(self, why: str) -> None:
        self.fault = self.fault or f"line {self._lines + 1}: {why}"

    def _salvage(self, line: bytes) -> None:
        """A CLI that is resumed after a kill may append its next record to a torn one."""
        self.notes.setdefault("damaged", f"line {self._lines + 1} is damaged, and was left out")
        if not line.startswith(b"{"):
            return
        for start in islice(re.finditer(rb'\{"', line), 1, 1000):
            if _is_json(memoryview(line)[start.start() :]):
                self._try(line[start.start() :])
                return

    def _skip_long(self, piece: bytes, source: BinaryIO) -> int:
        """Pass over the rest of a line that is too long to hold, and return its size."""
        self.foreign, size = True, 0
        while True:
            if _FIGURE.search(piece):
                self._give_up(f"it holds token counts, but is longer than {LONGEST_LINE >> 20} MB")
            if piece.endswith(b"\n") or not (more := source.readline(1 << 20)):
                return size
            piece, size = piece[-_FIGURE_SPAN:] + more, size + len(more)
