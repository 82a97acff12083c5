"""Words to expectations. What may be an expectation and is not understood is kept as `unclear`."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from msgspec.structs import asdict

from harness.checks.model import Expectation
from harness.plans.commands.kinds import FINDING, Kind
from harness.plans.expectations import phrases

_LONGEST = 2000  # characters; a longer text is not read clause by clause
_MOST_PARTS = 100


class Reading(NamedTuple):
    expect: Expectation = Expectation()
    understood: bool = False  # at least one clause was, if only "passes"
    holds_on_empty: bool = False
    timeout: float | None = None

    @property
    def demands(self) -> bool:
        """Whether it asks for anything more than exit 0."""
        return self.expect != Expectation()


NOTHING = Reading()


def unclear(text: str) -> Reading:
    return Reading(Expectation(unclear=" ".join(text.split())))


def combine(first: Reading, second: Reading) -> Reading:
    """Both readings at once. Where they contradict each other, the result is unclear."""
    if second == NOTHING:
        return first
    if first == NOTHING:
        return second
    parts = _Parts()
    for reading in (first, second):
        for name, value in asdict(reading.expect).items():
            if value != getattr(Expectation(), name):
                parts.add(name, value)
    if parts.conflict:
        parts.add("unclear", f"both ({first.expect.describe()}) and ({second.expect.describe()})")
    empty = first.holds_on_empty or second.holds_on_empty
    understood = first.understood or second.understood
    return Reading(Expectation(**parts.fields), understood, empty, second.timeout or first.timeout)


@lru_cache(maxsize=4096)
def read(text: str, *, prose: bool = False, strict: bool = False, kind: Kind = "other") -> Reading:
    """Read a comment, or with `prose` the words beside inline code.

    With `strict`, the text is known to be an expectation, so no part of it may pass for a description.
    `kind` is that of the command.
    """
    text = text.strip()
    if not text:
        return NOTHING
    if re.fullmatch(phrases.NUMBER, text) and not prose:
        return Reading(Expectation(stdout=text.replace("−", "-")), understood=True)
    if len(text) > _LONGEST:
        return unclear(text[:_LONGEST])
    return _Clauses(text, prose, strict, kind).read()


class _Parts:
    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.conflict = False

    def add(self, name: str, value: Any) -> None:
        old = self.fields.setdefault(name, value)
        if old == value:
            return
        if name in ("contains", "matches"):
            self.fields[name] = (old + value)[:_MOST_PARTS]
            self.conflict |= len(old) + len(value) > _MOST_PARTS
        elif name == "status" and "non-zero" in (old, value) and 0 not in (old, value):
            if old == "non-zero":  # a number is the more exact of the two
                self.fields[name] = value
        elif name != "unclear":
            self.conflict = True


@cache
def _pattern(source: str) -> re.Pattern[str]:
    # Compiled on demand: a plan with only tags and numbers needs none of them.
    return re.compile(source, re.I | re.X)


class _Clauses:
    def __init__(self, text: str, prose: bool, strict: bool, kind: Kind) -> None:
        self.text, self.prose, self.strict, self.kind = text, prose, strict, kind
        self.labelled = False  # "Expected:" came before
        self.parts = _Parts()
        self.understood = self.doubt = self.hedged = False

    def read(self) -> Reading:
        position = self._skip(phrases.GAP, 0)
        while position < len(self.text):
            position = self._skip(phrases.GAP, self._clause(position))
        fields = self.parts.fields
        if fields.pop("no_traceback", False) and fields.get("status"):
            fields["clean_error"] = True
        empty, timeout = fields.pop("holds_on_empty", False), fields.pop("timeout", None)
        if self.doubt or self.parts.conflict or (self.hedged and self.understood):
            fields["unclear"] = " ".join(self.text.split())
        return Reading(Expectation(**fields), self.understood, empty, timeout)

    def _match(self, source: str, position: int) -> re.Match[str] | None:
        return _pattern(source).match(self.text, position)

    def _skip(self, source: str, position: int) -> int:
        if found := self._match(source, position):
            return found.end()
        return position

    def _clause(self, start: int) -> int:
        """Read the clause at `start`, and return where it ends."""
        position = start
        if label := self._match(phrases.EXPECTED, start):
            self.strict = self.labelled = True
            position = label.end()
            if re.search("output|stdout", label[0], re.I) and not self.prose and not self._keyword(position):
                return self._value("stdout", position)
        position = self._skip(phrases.MODAL, position)
        end = self._known(position)
        if end is None and (self.labelled or not self.prose):
            end = self._bare_value(position, whole=bool(label))
        if end is not None:
            self.understood = True
            return end
        return self._unknown(start, position)

    def _keyword(self, position: int) -> re.Match[str] | None:
        found = self._match(phrases.KEYWORD, position)
        if self.labelled and self._match(phrases.OUTPUT_WORD, position):
            return None
        if self.labelled and not self.prose and self._match(phrases.COMMENT_WORD, position):
            return None
        return found

    def _known(self, position: int) -> int | None:
        if found := self._keyword(position):
            self._take_keyword(found)
            return found.end()
        if found := self._match(phrases.MATCHES, position):
            return self._regex(found)
        if found := self._match(phrases.CONTAINS, position):
            return self._value("contains", found.end())
        if found := self._match(phrases.PRINTS, position):
            if self.prose and (end := self._everyday(position)):
                return end
            return self._value("stdout", found.end())
        arrow = self._match(phrases.ARROW, position)
        if arrow and not self.prose:
            return self._value("stdout", arrow.end())
        return None

    def _take_keyword(self, found: re.Match[str]) -> None:
        # A search that "shows no errors" is not one that exits 0.
        self.doubt |= bool(found["harmless"]) and self.kind in ("counts", "quiet", *FINDING)
        if self.prose and self.kind in FINDING and (found["passes"] or "").lower().endswith("clean"):
            self.parts.add("no_output", True)
        if found["no_output"] and self.kind == "counts":
            self.parts.add("number", (0, 0))
            return
        for name, value in found.groupdict().items():
            if value is not None:
                self._note(name, value)

    def _note(self, name: str, value: str) -> None:
        add = self.parts.add
        if name == "code":
            add("status", int(value))
        elif name == "passes":
            add("status", 0)
        elif name == "timeout":
            add(name, float(value))
        elif name == "fails":
            add("status", "non-zero")
        elif name == "clean_error":
            add("status", "non-zero")
            add(name, True)
        elif name in ("exception", "raised"):
            add("status", "non-zero")
            add("exception", value)
        elif name != "harmless":
            add(name, True)

    def _regex(self, found: re.Match[str]) -> int | None:
        import warnings

        source, flags = found.groups()
        if flags:
            source = f"(?{flags}){source}"
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(source)
        except (re.error, OverflowError, RecursionError):
            return None
        self.parts.add("matches", (source,))
        return found.end()

    def _value(self, name: str, position: int) -> int:
        """Read the text after "prints" or "contains"."""
        quoted = self._match(phrases.QUOTED + phrases.END, position)
        if quoted and (not self.prose or name == "contains" or quoted[0][0] == "`"):
            value, end = phrases.unquote(quoted[0]), quoted.end()
            while name == "contains" and (more := self._match(phrases.AND_QUOTED, end)):
                self.parts.add(name, (value,))
                value, end = phrases.unquote(more[1]), more.end()
        else:
            end = self._free_end(position)
            value = self.text[position:end].strip()
            if self.prose or not value:
                self.doubt = True
                return end
        if name == "contains":
            self.parts.add(name, (value,))
        else:
            self.parts.add(name, value)
        self.understood = True
        return end

    def _free_end(self, position: int) -> int:
        """Unquoted text runs to the end, commas and all, unless a clause that is understood follows."""
        for gap in _pattern(phrases.JOINT).finditer(self.text, position):
            after = self._skip(phrases.MODAL, gap.end())
            more = self._match(phrases.FOLLOWS_TEXT, after)
            if more and (self._keyword(after) or more["verb"]):
                return gap.start()
        return len(self.text)

    def _bare_value(self, position: int, *, whole: bool) -> int | None:
        if found := self._match(phrases.QUOTED + phrases.END, position):
            value = phrases.unquote(found[0])
        elif found := self._match(phrases.LITERAL, position):
            value = found[0].replace("−", "-")
        elif whole and (found := self._match(phrases.ONE_WORD, position)):
            value = found[0]
        else:
            return None
        quoted_after_with = re.search(r" with +$", self.text[:position]) and value != found[0]
        if self.parts.fields.get("status") and quoted_after_with:
            # In 'FAIL with "bad input"', that is a part of the message.
            self.parts.add("contains", (value,))
            self.parts.add("transcript", True)
        else:
            self.parts.add("stdout", value)
        return found.end()

    def _unknown(self, start: int, position: int) -> int:
        stop = _pattern(phrases.CLAUSE_END).search(self.text, position + 1)
        end = stop.start() if stop else len(self.text)
        clause = self.text[start:end]
        # Whatever is joined to an expectation by "and" is one too, even in a comment.
        strict = self.strict or (self.understood and bool(re.search(r"\b(?:and|but) +$", self.text[:start])))
        if (strict and not self._is_remark(start, clause)) or looks_like_expectation(clause):
            if everyday_end := self._everyday(position):
                return everyday_end
            self.doubt = True
            # Keeps a wanted failure from being reported as FAIL. It cannot turn into a PASS.
            if self._match(phrases.STARTS_FAILING, position):
                self.parts.fields.setdefault("status", "non-zero")
        self.hedged |= bool(_pattern(phrases.HEDGE).search(clause))
        return max(end, start + 1)

    def _everyday(self, position: int) -> int | None:
        if self._match(r"prints?\s+(?:exactly\s+)?`", position):
            return None
        from harness.plans.expectations import everyday

        found = everyday.read(self.text, position, self.kind)
        if found is None:
            return None
        fields, end = found
        for name, value in fields.items():
            self.parts.add(name, value)
        self.understood = True
        if self.kind in ("counts", *FINDING) or "min_tests" in fields:
            return self._skip(phrases.WHAT_IS_COUNTED, end)  # words in brackets after a count
        return end

    def _is_remark(self, start: int, clause: str) -> bool:
        """In "passes (lint, types)" and "passes, including docs", the rest says what the command is."""
        before = self.text[:start].rstrip()
        apart = before.count("(") > before.count(")") or bool(_pattern(phrases.IN_REMARK).search(before))
        apart |= clause.lower().startswith("including ")
        apart &= not self._asks_further(clause)
        if self.kind == "judges":  # "passes, confirming the new layout" says what the tests are for
            apart |= bool(_pattern(phrases.PURPOSE).search(f"{before} {clause}"))
        apart &= not re.search(r"(?i)[(–—-]\s*(?:and|but)$", before)
        return apart and self.understood and not _pattern(phrases.FIGURE).search(clause)

    def _asks_further(self, clause: str) -> bool:
        if self.parts.fields.keys() - {"status"}:
            return False  # the remark explains a stated output
        return bool(_pattern(phrases.FURTHER).search(clause)) and not _pattern(phrases.ABOUT_TESTS).search(
            clause
        )


def looks_like_expectation(text: str) -> bool:
    return _pattern(phrases.SUSPECT).search(text) is not None
