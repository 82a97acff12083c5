"""Text files, however an editor saved them."""

import codecs
from pathlib import Path

from harness.errors import HarnessError

MEGABYTE = 1024 * 1024

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_text(path: Path, shown: str, limit: int = 5 * MEGABYTE) -> str:
    """The file's text. `shown` is its name in messages, and `limit` is in bytes."""
    if not path.is_file():
        raise HarnessError(f"{shown}: {'not a regular file' if path.exists() else 'no such file'}")
    try:
        if path.stat().st_size > limit:
            raise HarnessError(f"{shown}: larger than the limit of {limit / MEGABYTE:.0f} MB")
        return decode(path.read_bytes(), shown)
    except OSError as error:
        raise HarnessError(f"{shown}: {error.strerror}") from None


def decode(data: bytes, shown: str) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with "\\n" for every kind of line end."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HarnessError(f"{shown}:{line}: not valid {encoding} text; save it as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise HarnessError(f"{shown}:{line}: holds a NUL byte, so it is not text")
    return text


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:2000]
    if head.count(0) > len(head) // 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    # A file with any well-formed multi-byte character is UTF-8, damaged or not: reading it as
    # Windows-1252 would garble that character silently.
    if data.isascii() or not data.decode("utf-8", "ignore").isascii():
        return "utf-8"
    return "cp1252"
