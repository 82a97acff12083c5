"""Text files, however an editor saved them."""

from pathlib import Path

from harness.errors import HarnessError

MEGABYTE = 1024 * 1024
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(path: Path, shown: str, limit: int = 5 * MEGABYTE) -> str:
    """The file's text. `shown` is its name in messages, and `limit` is in bytes."""
    if not path.exists():
        raise HarnessError(f"{shown}: no such file")
    if not path.is_file():
        raise HarnessError(f"{shown}: not a regular file")
    try:
        if path.stat().st_size > limit:
            raise HarnessError(f"{shown}: larger than the limit of {limit / MEGABYTE:.0f} MB")
        return decode(path.read_bytes(), shown)
    except OSError as error:
        raise HarnessError(f"{shown}: {error.strerror}") from None


def decode(data: bytes, shown: str) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with "\\n" for every kind of line end."""
    import chardet  # it takes a tenth of a second, so only a command that reads a user's file pays for it

    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise HarnessError(f"{shown}: not text, or full of control characters; save it as plain UTF-8")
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
