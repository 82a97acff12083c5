"""Values that are kept out of logs, reports and commits."""

import json
import os
import re
from collections.abc import Iterable, Iterator

SECRET_NAME = re.compile(r"(^|_)(\w*KEY|\w*TOKEN|SECRETS?|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_JSON_FIELD = re.compile(r'"([\w-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_FIELD = re.compile(r"""(?:- |export )?([\w.-]+)(?::\s+|\s*=\s*)["']?([^=\s].*?)["']?""")
_FRAME = re.compile(r"-----.*-----|[#\[].*|.*:")


def _candidates(name: str, value: str, passed: bool) -> list[str]:
    passwords = re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value)
    named = bool(SECRET_NAME.search(name))
    opaque = passed and re.fullmatch(r"\S{16,}", value) and ("://" not in value or passwords)
    whole = [value] if named or opaque else []
    return [*whole, *passwords, *(_parts(value, named) if named or passed else ())]


def _parts(value: str, named: bool) -> Iterator[str]:
    """What is secret in a value of several lines or fields, since output is redacted line by line.

    The frame of a key file or a JSON document is left alone, as honest files hold it too.
    """
    fields = _JSON_FIELD.findall(value) if value.lstrip().startswith("{") else []
    if not fields and len(lines := re.split(r"\r?\n|\\n", value)) > 1:
        for line in map(str.strip, lines):
            if field := _FIELD.fullmatch(line):
                fields.append((field[1], field[2]))
            elif not _FRAME.fullmatch(line) and (named or re.fullmatch(r"\S{16,}", line)):
                yield line
    for key, text in fields:
        if "://" not in text and (SECRET_NAME.search(key) or re.fullmatch(r"(?=.*\d)\S{16,}", text)):
            yield from [text, *_parts(text, named=True)]


def _is_harmless(text: str) -> bool:
    """Hiding a short value, a path or a plain word such as "postgres" would garble honest text."""
    if text.startswith("/"):  # as one in 64 lines of base64 does
        encoded = re.fullmatch(r"(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/=]{20,}", text)
        return not encoded or os.access(f"/{text.split('/')[1] or text}", os.F_OK)
    return bool(re.fullmatch(r".{0,7}|[a-z]{0,15}", text))


def _spellings(text: str) -> set[str]:
    """As it is, and as transcripts hold it: in a JSON string, which may itself be inside one."""
    found = {text}
    for _ in range(2):
        found |= {json.dumps(one, ensure_ascii=only)[1:-1] for one in found for only in (True, False)}
    return found


class Secrets:
    """The values of variables that are named like secrets, or were passed on and look like one.

    `further` has names and values from elsewhere, which count as variables that were passed on.
    """

    def __init__(self, passed: Iterable[str] = (), further: Iterable[tuple[str, str]] = ()) -> None:
        named = set(passed)
        values = [(name, value, name in named) for name, value in os.environ.items()]
        values += [(name, value, True) for name, value in further]
        found = {
            spelling: name
            for name, value, was_passed in values
            for secret in _candidates(name, value, was_passed)
            if not _is_harmless(secret)
            for spelling in _spellings(secret)
        }
        self._names = {os.fsencode(value): found[value] for value in sorted(found, key=len, reverse=True)}

    def __bool__(self) -> bool:
        return bool(self._names)

    def found_in(self, data: bytes) -> str | None:
        """The name of a variable whose value is in `data`."""
        return next((name for value, name in self._names.items() if value in data), None)

    def redact_bytes(self, data: bytes) -> bytes:
        for value, name in self._names.items():
            data = data.replace(value, f"[{name}]".encode())
        return data

    def redact(self, text: str) -> str:
        return self.redact_bytes(text.encode(errors="replace")).decode(errors="replace")
