"""Gate ids, and the tags that name them: `D1`, `D1/D3`, `D1-D4`, `parse/D2`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.system.patterns import lazy
from harness.system.text import listing

DASHES = "-‐‑‒–—―−"
_ID = r"[A-Za-z]{1,8}(?:[-‐‑‒–—−_][A-Z]{1,8})?[-‐‑‒–—−_]?\d{1,6}(?:\.\d{1,3}){0,3}[a-z]?"
_OWN = lazy(
    rf"(\*\*|__|[`\[(*])?({_ID})(?![\w/])(\*\*|__|[`\])*]|\s*[:.)|](?!\w)|\s*[–—―]|\s+[{DASHES}]+\s|$)?"
)
_USUAL = {"D", "AC", "SC", "DOD", "EC", "FR", "NFR", "REQ", "G"}
_NEVER = {"UTF", "SHA", "ISO", "RFC", "HTTP", "IPV", "PYTHON", "ES", "TLS", "CVE", "BASE", "P"}
_PLAIN_DASH = str.maketrans(dict.fromkeys(DASHES, "-"))


def prefix(name: str) -> str:
    return re.split(r"[^A-Za-z]", name, maxsplit=1)[0].upper()


def key(name: str) -> str:
    """`ac1`, `AC-1` and `AC-01` are the same id."""
    return re.sub(rf"[{DASHES}_]|(?<![\d.])0+(?=\d)", "", name).upper()


def _tight(text: str) -> str:
    return re.sub(r"^(\W{0,3}[AS]C) (?=\d)", r"\1", text)


def leading_id(text: str) -> str | None:
    """The id that opens the text, when nobody could take it for a word."""
    found = _OWN.match(_tight(text))
    if not found or prefix(found[2]) not in _USUAL:
        return None
    is_marked = found[1] or found[3] is not None
    if is_marked or len(prefix(found[2])) > 1:
        return found[2]
    return None


def assign_ids(texts: Sequence[str], letter: str = "D") -> list[tuple[str, str]]:
    """For each gate's text, its id and the text after it. Ids that the author repeated stay so."""
    texts = [_tight(text) for text in texts]
    found = [_OWN.match(text) for text in texts]
    names = Counter(key(match[2]) for match in found if match)
    # An unusual prefix makes ids when it numbers a series (T1, T2), not when it is a word (S3, UTF-8).
    series = Counter(prefix(name) for name in {match[2].upper() for match in found if match})
    own: dict[int, tuple[str, str]] = {}
    for index, (text, match) in enumerate(zip(texts, found, strict=True)):
        if not match or prefix(match[2]) in _NEVER:
            continue
        start = prefix(match[2])
        marked = match[3] is not None and names[key(match[2])] == 1 and not match[2].isalnum()
        if leading_id(text) or marked or series[start] > 1 or (start == "D" and len(texts) == 1):
            own[index] = _split_id(match)
    taken = {key(name) for name, _ in own.values()}
    number = 0
    for index, text in enumerate(texts):
        if index not in own:
            number = max(number, index) + 1
            while f"{letter}{number}" in taken:
                number += 1
            own[index] = f"{letter}{number}", text
    return [own[index] for index in range(len(texts))]


def _split_id(found: re.Match[str]) -> tuple[str, str]:
    name = re.sub(r"^[a-z]+", lambda letters: letters[0].upper(), found[2].translate(_PLAIN_DASH))
    rest = found.string[found.end() :].lstrip(f"{DASHES}:.) \t")
    if found[1] in ("**", "__") and found[3] != found[1]:
        rest = found[1] + rest  # the bold text goes on after the id
    return name, rest


class Tagged(NamedTuple):
    gates: tuple[str, ...] = ()
    rest: str = ""
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def found(self) -> bool:
        return bool(self.gates or self.errors)


_LEAD = lazy(r"(?:(?:gates?|for|covers|covering|verify|check)\s+)?[\[(*`]{0,2}", re.I)
_STORY = rf"(?:{_ID}\.(?=[A-Za-z]))?"
_ITEM = lazy(
    rf"(?P<first>{_STORY}{_ID}?)(?:(?:\s*(?:[{DASHES}]{{1,2}}|\.\.\.?|…)\s*|\s+(?:to|through)\s+)"
    rf"(?P<last>{_STORY}{_ID})"
    rf"|[{DASHES}](?P<number>\d{{1,6}})|(?P<joined>[A-Za-z]{{1,3}}-?\d{{1,6}}))?(?!\w|\.\w)"
)
_JOIN = lazy(r"\s*(?:[/&+]|,\s*and\b|,|and\b)\s*|\s+", re.I)
_AFTER = lazy(rf"[\])*`]{{0,2}}\s*(?:[:,;]|\.(?!\d)|[{DASHES}]{{1,2}}(?=\s|$)|[–—](?![\d>]))?[*]{{0,2}}\s*")
_BRACKETED = lazy(r"[(\[]([^()\[\]]{2,80})[)\]]\s*$")
_COVERING = lazy(r"(\b(?:not|never|without|no)\b[^.,;]{0,30})?\b(covering\s+)", re.I)


class Tags:
    """Reads tags against the gates of one phase."""

    def __init__(self, phase: str, gates: Sequence[str], subs: Collection[str] = ()) -> None:
        self.gates = list(gates)
        self._subs = subs
        self._story = ""
        self._index = {key(gate): index for index, gate in enumerate(gates)}
        parts = [part for gate in gates for part in gate.split(".")]
        self._prefixes = {"D", "AC", "SC", *filter(None, map(prefix, parts))}
        self._phase = re.compile(rf"(?:{re.escape(phase)}/)?", re.I)
        self._seen: dict[str, Tagged] = {}

    def enter(self, story: str) -> None:
        """From now on `AC1` may stand for that story's `US2.AC1`."""
        if story != self._story:
            self._story, self._seen = story, {}

    def repeats(self) -> list[int]:
        """Positions of the gates whose id an earlier one has."""
        first: dict[str, int] = {}
        return [at for at, gate in enumerate(self.gates) if first.setdefault(key(gate), at) != at]

    def read(self, comment: str) -> Tagged:
        """The tag that opens the comment, or closes it in brackets, and the rest of the comment."""
        if comment not in self._seen:
            tagged = self.leading(comment)
            if not tagged.found and (last := _BRACKETED.search(comment)):
                inner = self.leading(last[1])
                if inner.found and not inner.rest:
                    tagged = inner._replace(rest=comment[: last.start()].strip())
            self._seen[comment] = tagged
        return self._seen[comment]

    def leading(self, text: str) -> Tagged:
        position = end = _skip(_LEAD, text, 0)
        gates: list[str] = []
        errors: list[str] = []
        warnings: list[str] = []
        while item := _ITEM.match(text, _skip(self._phase, text, position)):
            if prefix(item["first"]) not in self._prefixes:
                break
            gates += self._expand(item, errors, warnings)
            end = item.end()
            position = _skip(_JOIN, text, end)
            if position == end:
                break
        if not gates and not errors:
            if other := re.match(r"[\w.-]+/(D\d+)(?:$|[\s:])", text):
                errors.append(f"the tag {other[0].strip(': ')} is of another phase")
            return Tagged((), text, tuple(errors))
        rest = text[_skip(_AFTER, text, end) :]
        return Tagged(tuple(dict.fromkeys(gates)), rest, tuple(errors), tuple(warnings))

    def covering(self, text: str) -> Tagged:
        """The gates that a gate's text says it is "covering"."""
        for found in _COVERING.finditer(text):
            tagged = self.leading(text[found.end() : found.end() + 400])
            if not tagged.found or found[1]:
                continue
            if re.match(
                r"\(?(?:except|but|apart|other than|excluding|partly|in part|only)\b", tagged.rest, re.I
            ):
                return Tagged(
                    warnings=('"covering" has an exception, so no checks are lent: list the gates',)
                )
            return tagged
        return Tagged()

    def _expand(self, item: re.Match[str], errors: list[str], warnings: list[str]) -> list[str]:
        first = item["first"]
        last = item["last"] or item["joined"] or first
        if item["number"]:
            last = first.rstrip("0123456789") + item["number"]
        if key(f"{self._story}.{first}") in self._index:
            first, last = f"{self._story}.{first}", f"{self._story}.{last}"
        if unknown := [name for name in (first, last) if key(name) not in self._index]:
            shown = listing(self.gates)
            errors.append(f"the tag {unknown[0]} names no gate (the gates are: {shown or 'none'})")
            return []
        start, stop = self._index[key(first)], self._index[key(last)]
        if start > stop:
            errors.append(f"the range {item[0]} runs backwards")
        elif item["joined"]:
            warnings.append(f"{item[0]} is read as {first}–{last}: put the dash back")
        named = self.gates[start : stop + 1]
        if named and named[0] not in self._subs:
            return [name for name in named if name not in self._subs or name == named[-1]]
        return named


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    if found := pattern.match(text, position):
        return found.end()
    return position
