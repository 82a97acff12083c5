"""Keeping the values that the harness hands in out of logs, reports and commits."""

import base64
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from harness.system import variables
from harness.system.git.plumbing import GitError
from harness.system.git.sources import Repository
from harness.system.secret_values import SHORTEST, Secret, is_secret_name, secrets_in

_PIECE = 12  # so many bytes in a row of a secret are hidden wherever they stand
_CUT = re.compile(rb"\.\.\.+|\xe2\x80\xa6|\[\d+ chars\]")  # where test runners shorten a value
_FEW = 300  # up to so many, a search for each is quicker than a look at every position
_MOST_LOOKED_UP = 200


def keys_in(env: Mapping[str, str]) -> list[str]:
    """The names of the user's keys and addresses whose values are in `env`, under whatever name."""
    found = []
    for name, value in os.environ.items():
        may_be_secret = is_secret_name(name) or "://" in value
        if value and may_be_secret and any(value in text for text in env.values()):
            found.append(name)
    return found


class Secrets:
    """Those in the user's variables that are `passed` on, and in the addresses of proxies and mirrors.

    `further` has names and values from elsewhere. What is committed in `workspace` is no secret.
    """

    def __init__(
        self,
        passed: Iterable[str] = (),
        further: Iterable[tuple[str, str]] = (),
        workspace: Path | None = None,
    ) -> None:
        self._workspace = workspace
        self._finder = _Finder([])
        addresses = [name for name, value in variables.network().items() if "://" in value]
        self.add([*passed, *addresses], further)

    def add(self, passed: Iterable[str], further: Iterable[tuple[str, str]] = ()) -> None:
        values = [*variables.picked(passed).items(), *further]
        values.sort(key=lambda pair: not is_secret_name(pair[0]))
        found = [secret for name, value in values for secret in secrets_in(name, value)]
        self._finder = _Finder([*self._finder.secrets, *found])
        self._is_sifted = False

    def __bool__(self) -> bool:
        return bool(self._finder.secrets)

    def found_in(self, data: bytes) -> str | None:
        """The name of a secret that is in `data`, whole."""
        if not self._finder.first_whole(data):
            return None
        return self._sifted().first_whole(data)

    def redact_bytes(self, data: bytes) -> bytes:
        """With a name in place of each secret, and of each piece of one."""
        if not next(self._finder.pieces(data), None):
            return data
        kept, position = [], 0
        for start, end, name in sorted(self._sifted().pieces(data)):
            if start >= position:
                kept += [data[position:start], f"[{name}]".encode(errors="replace")]
            position = max(position, end)
        return b"".join([*kept, data[position:]])

    def redact(self, text: str) -> str:
        return self.redact_bytes(text.encode(errors="replace")).decode(errors="replace")

    def _sifted(self) -> "_Finder":
        """Without what is committed. That search is costly, so it waits until a secret has shown."""
        if self._workspace and not self._is_sifted:
            secrets = self._finder.secrets
            public = _committed(self._workspace, [secret.text for secret in secrets[:_MOST_LOOKED_UP]])
            self._finder = _Finder([secret for secret in secrets if secret.text not in public])
            self._is_sifted = True
        return self._finder


class _Finder:
    """Its work grows with the text and with the secrets, and never with their product."""

    def __init__(self, secrets: Iterable[Secret]) -> None:
        self.secrets = list(dict.fromkeys(secrets))

    def first_whole(self, data: bytes) -> str | None:
        for start, head in _occurrences(data, self._lengths):
            for length in self._lengths[head]:
                secret = self._spelled.get(data[start : start + length])
                if secret and secret.is_telling:
                    return secret.name
        return None

    def pieces(self, data: bytes) -> Iterator[tuple[int, int, str]]:
        """The start, the end and the name of each. They overlap."""
        if not self.secrets:
            return
        for start, piece in _occurrences(data, self._pieces):
            yield start, start + len(piece), self._pieces[piece]
        for cut in _CUT.finditer(data):
            for length in range(SHORTEST, _PIECE):
                for start in (cut.start() - length, cut.end()):
                    name = self._ends.get(data[start : start + length])
                    if name and start >= 0:
                        yield start, start + length, name

    @cached_property
    def _spelled(self) -> dict[bytes, Secret]:
        return {text: secret for secret in reversed(self.secrets) for text in _spellings(secret.text)}

    @cached_property
    def _lengths(self) -> dict[bytes, set[int]]:
        """Those of the secrets that start with each piece."""
        found: dict[bytes, set[int]] = {}
        for text in self._spelled:
            found.setdefault(text[:_PIECE], set()).add(len(text))
        return found

    @cached_property
    def _pieces(self) -> dict[bytes, str]:
        found = {}
        for text, secret in self._spelled.items():
            for start in range(max(len(text) - _PIECE, 0) + 1):
                found[text[start : start + _PIECE]] = secret.name
        for secret in self.secrets:  # only as many as cover it, since each costs a search
            for text in _in_base64(secret.text):
                starts = (*range(0, len(text) - _PIECE, _PIECE - 1), len(text) - _PIECE)
                found |= {text[start : start + _PIECE]: secret.name for start in starts}
        return found

    @cached_property
    def _ends(self) -> dict[bytes, str]:
        """Beside a cut, a shorter start or end of a secret is no chance."""
        found = {}
        for text, secret in self._spelled.items():
            for length in range(SHORTEST, _PIECE):
                found[text[:length]] = found[text[-length:]] = secret.name
        return found


def _occurrences(data: bytes, pieces: Collection[bytes]) -> Iterator[tuple[int, bytes]]:
    if len(pieces) <= _FEW:
        for piece in pieces:
            start = data.find(piece)
            while start >= 0:
                yield start, piece
                start = data.find(piece, start + 1)
        return
    for length in set(map(len, pieces)):
        for start in range(len(data) - length + 1):
            if data[start : start + length] in pieces:
                yield start, data[start : start + length]


def _spellings(text: str) -> set[bytes]:
    """As it is, in an address, and as transcripts hold it: in a JSON string, which may be inside another."""
    found = {text}
    if not text.isalnum() or not text.isascii():
        for _ in range(2):
            found |= {json.dumps(one, ensure_ascii=only)[1:-1] for one in found for only in (True, False)}
        found |= {quote(os.fsencode(text), safe=""), unquote(text)}
    return {os.fsencode(one) for one in found if len(one) >= SHORTEST}


def _in_base64(text: str) -> list[bytes]:
    """As in a header for Basic authentication. It reads in three ways, by what stands before it."""
    data = os.fsencode(text)
    wholes = (data[skipped:][: (len(data) - skipped) // 3 * 3] for skipped in range(3))
    return [encoded for encoded in map(base64.b64encode, wholes) if len(encoded) >= _PIECE]


def _committed(workspace: Path, texts: Collection[str]) -> set[str]:
    """Those of the texts that a file of HEAD holds."""
    with suppress(GitError):  # there is none
        repository = Repository.find(workspace)
        if repository:
            query = (
                "grep",
                "--fixed-strings",
                "--only-matching",
                "-hI",
                "--no-color",
                "-f",
                "-",
                "HEAD",
                "--",
            )
            found = os.fsdecode(repository.git.raw(*query, stdin=os.fsencode("\n".join(texts))))
            return {text for text in texts if text in found}
    return set()
