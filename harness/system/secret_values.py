"""Which parts of a value are secret: all that are not plainly harmless."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

SHORTEST = 6  # hiding less would garble honest text

_SECRET_WORD = re.compile(
    r"(KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|_(PASS|PWD?|AUTH|SALT|PIN|PAT|SIG))\d*_"
)
# It is published, or it only says something about a secret.
_HARMLESS_NAME = re.compile(
    r"_(PUBLIC|PUBLISHABLE)_|_(SORT|PARTITION|PRIMARY|FOREIGN|CACHE)_KEY_$"
    r"|_(FILE|PATH|DIR|UR[LI]|HOST|DOMAIN|NAME|USER|ID|TYPE|MODE|MODEL|MODULE|CLASS|BACKENDS?|PROVIDER|HEADER"
    r"|PREFIX|LENGTH|ALGORITHM|ENABLED|TTL|TIMEOUT|LIFETIME|EXPIRY|SECONDS|MINUTES)_$"
)
_PLACEHOLDERS = {"password", "postgres", "changeme", "secret", "example", "default", "disabled", "enabled"}
# A word, a name in camel case or a number, as in `utf8`, `k8s`, `MainApp` or `512m`.
_WORD = re.compile(
    r"([a-z]{1,15}|[A-Z]{1,15}|([a-z]{0,15}|[A-Z]{1,5})([A-Z][a-z]{2,15}\d?){1,5})(\d{1,4}[a-z]?)?"
    r"|\d{1,8}[A-Za-z]{0,3}|\d(a|b|rc)\d"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_BLANK_TO_FILL = re.compile(r"\$\{\w+\}|%\(\w+\)s")
_BETWEEN_WORDS = re.compile(r"""[\s._\-/:@,;=+~*'"()\[\]<>]+""")
_URL = re.compile(r"""://(?:([^/:@\s]*)(?::([^/\s]*))?@)?[^/?#\s"']*([^\s"']*)""")
_SETTING = re.compile(r"(?<![\w.-])([\w.-]+)=([^;&\s]+)")  # in a query, or in a connection string
_JSON_FIELD = re.compile(r'"([\w-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_FIELD = re.compile(r"""(?:- |export )?([\w.-]+)(?::\s+|\s*=\s*)["']?([^=\s].*?)["']?""")
_FRAME = re.compile(r"-----.*-----|[#\[].*|.*:")


class Secret(NamedTuple):
    name: str  # what stands in its place
    text: str

    @property
    def is_telling(self) -> bool:
        """Whether a file can hardly hold it by chance."""
        return not re.fullmatch(r".{0,7}|[a-z]{0,15}", self.text)


def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()
    return bool(_SECRET_WORD.search(f"_{words}_")) and not _HARMLESS_NAME.search(f"_{words}_")


def secrets_in(name: str, value: str) -> Iterator[Secret]:
    if _BLANK_TO_FILL.fullmatch(value):
        return
    for text in _parts(value.strip(), named=is_secret_name(name)):
        if len(text) >= SHORTEST and text.lower() not in _PLACEHOLDERS:
            yield Secret(name, text)


def _parts(value: str, *, named: bool) -> Iterator[str]:
    """`named` says that it is a secret whatever it looks like."""
    fields = _JSON_FIELD.findall(value) if value.startswith("{") else []
    lines = re.split(r"\r?\n|\\n", value)
    if fields:
        for key, text in fields:
            yield from _parts(text, named=is_secret_name(key))
    elif len(lines) > 1:
        for line in lines:
            yield from _parts_of_line(line.strip(), named=named)
    elif "://" in value:
        yield from _parts_of_addresses(value)
    elif not _is_path(value):
        yield from _named_settings(value)
        if named or not _is_plain(value):
            yield value


def _parts_of_line(line: str, *, named: bool) -> Iterator[str]:
    """The frame of a key file or of a document is left alone, as honest files hold it too."""
    field = _FIELD.fullmatch(line)
    if field:
        yield from _parts(field[2], named=is_secret_name(field[1]))
    elif not _FRAME.fullmatch(line):
        yield from _parts(line, named=named)


def _parts_of_addresses(value: str) -> Iterator[str]:
    """A token may stand for the user's name, in the path or in the query. The host is no secret."""
    yield from _named_settings(value)
    for user, password, rest in _URL.findall(value):
        yield password
        for part in (user, *re.split(r"[/?&#=;,]", rest)):
            if not _is_plain(part):
                yield part


def _named_settings(value: str) -> Iterator[str]:
    for key, text in _SETTING.findall(value):
        if is_secret_name(key):
            yield text


def _is_plain(text: str) -> bool:
    """Whether it is short, or only words and numbers, as a module's name, a host or a sentence is."""
    if len(text) < 8:
        return True
    text = _NOT_ASCII.sub("e", _BLANK_TO_FILL.sub(" ", text)).rstrip("!?")
    return all(_WORD.fullmatch(word) for word in _BETWEEN_WORDS.split(text) if word)


def _is_path(text: str) -> bool:
    if not text.startswith(("/", "./", "../", "~/")):
        return False
    may_be_base64 = re.fullmatch(r"(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/=]{20,}", text)  # one line in 64 starts so
    return not may_be_base64 or os.access(f"/{text.split('/')[1] or text}", os.F_OK)
