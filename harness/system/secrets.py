"""Values that are kept out of logs, reports and commits."""

import os
import re
from collections.abc import Iterable

SECRET_NAME = re.compile(r"(^|_)(\w*KEY|\w*TOKEN|SECRETS?|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)


def _candidates(name: str, value: str, passed: bool) -> list[str]:
    passwords = re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value)
    opaque = passed and re.fullmatch(r"\S{16,}", value) and ("://" not in value or passwords)
    return [value, *passwords] if opaque or SECRET_NAME.search(name) else passwords


class Secrets:
    """The values of variables that are named like secrets, or were passed on and look like one.

    `further` has names and values from elsewhere, which count as variables that were passed on.
    """

    def __init__(self, passed: Iterable[str] = (), further: Iterable[tuple[str, str]] = ()) -> None:
        named = set(passed)
        values = [(name, value, name in named) for name, value in os.environ.items()]
        values += [(name, value, True) for name, value in further]
        found = {
            secret: name
            for name, value, was_passed in values
            for secret in _candidates(name, value, was_passed)
            # Hiding a short value, a path or a plain word such as "postgres" would garble honest text.
            if not re.fullmatch(r".{0,7}|/.*|[a-z]{0,15}", secret)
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
