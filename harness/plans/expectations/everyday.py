"""Everyday expectations: "with no warnings", "returns empty", "at least 2 matches", "all 12 tests pass".

They are tried on a clause that would otherwise not be understood. What they mean may depend on the command:
"returns 1" is the output of `grep -c`, but could be the status of another program.
"""

import re
from collections.abc import Callable
from typing import Any

from harness.checks.model import Bounds
from harness.plans.commands.kinds import FINDING, Kind
from harness.plans.expectations.phrases import END, QUOTED, unquote

Fields = dict[str, Any]  # of an Expectation

_GIVES = r"""(?:(?:(?:the\s+)?(?:output|result|count)\s+(?:is|should\s+be)|returns?|gives?|produces?
    |prints?|outputs?|shows?|finds?|yields?|lists?|reports?|emits?|has|have|is|be|comes?\s+(?:back|up)|there\s+(?:is|are))\s+)?"""
_NO = r"(?:no|0|zero|without(?:\s+any)?)\s+"
# Faults of any other sort or place ("in Safari", "accessibility issues") may be ones that no status shows.
_TOOL = r"""(?:lint(?:er|ing)?|compil(?:er?|ation)|build|type(?:[ -]?check(?:er|ing)?)?|typescript|ts|tsc
    |eslint|clippy|mypy|pyright|ruff|vet|shellcheck|format(?:ter|ting)
    |syntax|import|tests?|static\s+analysis)"""
_FAULT = rf"""(?:(?:new(?!\s+\w*\s*warn)|remaining|{_TOOL})[\s/]+){{0,3}}?
    (?:errors?|warnings?|failures?|issues?|violations?|problems?|regressions?
    |findings|diagnostics|offen[cs]es)"""
_FROM = rf"""(?:\s+(?:found|reported|emitted|printed|(?:from|by)\s+(?:(?:the|either|any)\s+)?(?:{_TOOL}|tool)
    |(?:in|across|for)\s+(?:the|all|any|touched|changed)\s+(?:\w+\s+)?
        (?:output|files?|modules?|packages?|crates?|code|project))){{0,3}}"""
_FOUND = r"""(?:match(?:es|ing\s+lines?)?|results?|hits?|lines?|occurrences?|references?|files?|entries
    |changes|diff(?:erences)?)"""
_HEDGES = r"""no|not|none|some|most|few|only|one|if|when|unless|until|before|after|except|or
    |manual|other|fail\w*|is|are|was|were|\d\S*"""
_SUBJECT = rf"(?:(?!(?:{_HEDGES})\s)[\w'`/.:-]+\s+){{0,9}}?"
_TESTS = r"""(?:tests?|suites?|specs?|checks?|cases|builds?|targets|assertions|compilation|lint(?:ing)?
    |type-?\s?check)"""
_PASS = r"""(?:(?:should|must|still|all|now|also|continues?\s+to|is|are|be|stays?|remains?)\s+)*
    (?:pass(?:es|ed|ing)?|green|succeeds?|successful|clean|ok|completes?(?:\s+successfully)?)"""
_COUNT = r"(?:all\s+|at\s+least\s+|≥\s*)?(?P<n>\d{1,6})(?:\+|/(?P=n))?"
_COUNTED = rf"{_COUNT}\s+(?:(?!{_HEDGES}|skip)[\w-]+\s+){{0,3}}?tests?"
_VALUES = rf"(?P<values>{QUOTED}(?:\s*(?:,\s*and|,|and|\+)\s*{QUOTED})*)"
_FILE = r"[\w/-]+(?:\.[a-z]\w*)+"


def _no_faults(found: re.Match[str], kind: Kind) -> Fields | None:
    if kind in ("counts", "quiet", *FINDING):
        return None  # "no errors" may be what is searched for
    if kind != "judges" and not re.search("error|warning|failure", found[0], re.I):
        return None
    if "warning" in found[0].lower():
        return {"no_warnings": True}
    return {}


def _nothing(found: re.Match[str], kind: Kind) -> Fields | None:
    if kind == "counts":
        return {"number": (0, 0)}
    plain = re.search("empty|nothing|silent|output|match|hit|result|line", found[0], re.I)
    if kind in FINDING or (plain and kind not in ("quiet", "fetches")):
        return {"no_output": True}
    return None


def _something(found: re.Match[str], kind: Kind) -> Fields | None:
    meanings: dict[Kind, Fields] = {
        "counts": {"number": (1, None)},
        "searches": {"lines": (1, None)},
        "lists": {"lines": (1, None)},
        "quiet": {},
    }
    return meanings.get(kind)


def _amount(found: re.Match[str], kind: Kind) -> Fields | None:
    bounds = _bounds(found)
    if kind == "counts":
        return {"number": bounds}
    if kind in FINDING and (found["unit"] or bounds[0] != bounds[1]):
        return {"lines": bounds}
    if kind in ("judges", "quiet") and re.fullmatch(r"returns?\s+`?0`?", found[0], re.I):
        return {}
    return None


def _bounds(found: re.Match[str]) -> Bounds:
    number = {"one": 1, "two": 2, "three": 3}.get(found["n"].lower()) or int(found["n"])
    if found["above"]:
        return number + 1, None
    if found["least"] or found["plus"]:
        return number, None
    if found["below"]:
        return 0, number - 1
    if found["most"]:
        return 0, number
    return number, number


def _tests(found: re.Match[str], kind: Kind) -> Fields | None:
    if kind != "judges":
        return None
    return {"min_tests": int(found["n"])}


def _passes(found: re.Match[str], kind: Kind) -> Fields | None:
    if kind != "judges":
        return None
    return {}


def _shows(found: re.Match[str], kind: Kind) -> Fields | None:
    values = tuple(map(unquote, re.findall(QUOTED, found["values"])))
    # A number is a part of too many others, and nobody has said what status goes with an error message.
    if any(re.search(r"^[\W\d]*$|<.*>|\.\.\.|…|(?i:error|fail|invalid|usage|not found)", v) for v in values):
        return None
    if kind in ("quiet", "fetches"):
        return None
    return {"contains": values, "transcript": True}


def _names_files(found: re.Match[str], kind: Kind) -> Fields | None:
    if kind not in ("other", *FINDING):
        return None
    return {"contains": tuple(re.findall(_FILE, found["files"]))}


def _prints(found: re.Match[str], kind: Kind) -> Fields | None:
    value = unquote(found["value"])
    if kind in ("quiet", "fetches") or re.search(r"<.*>|\.\.\.|…", value):
        return None
    may_be_a_file = re.search(r"^\S*[/.][a-z]\S*$|/$", value)
    may_be_a_status = found["returns"] and kind != "counts" and value.isdigit()
    if may_be_a_file or may_be_a_status:
        return None
    return {"stdout": value}


_MEANINGS: list[tuple[str, Callable[[re.Match[str], Kind], Fields | None]]] = [
    (
        rf"{_GIVES}{_NO}{_FAULT}(?:(?:\s*[,/]\s*|\s+(?:or|and|nor)\s+)(?:{_NO})?{_FAULT}){{0,3}}{_FROM}",
        _no_faults,
    ),
    (rf"{_GIVES}(?:warning|error)-free", _no_faults),
    (
        rf"(?:fix|resolve|address)\s+(?:any\s+|all\s+)?{_FAULT}{_FROM}(?:\s+introduced(?:\s+by\s[\w ]+)?)?",
        _no_faults,
    ),
    (
        rf"{_GIVES}(?:(?:an\s+)?empty(?:\s+(?:output|results?))?|nothing|silent|{_NO}(?:{_FOUND}|output)(?:\s+found)?)",
        _nothing,
    ),
    (r"(?:returns?|finds?)\s+(?:zero|none)", _nothing),
    (
        rf"{_GIVES}(?:(?:an?|some)\s+)?(?:match(?:es)?|hits?|results|non-?empty(?:\s+output)?)(?:\s+found)?",
        _something,
    ),
    (
        rf"""{_GIVES}(?:(?:a\s+)?count\s+(?:of\s+)?)?(?:(?P<least>at\s+least|>=|≥)|(?P<above>more\s+than|>)
        |(?P<most>at\s+most|<=|≤)|(?P<below>(?:less|fewer)\s+than|<)|exactly|equals?|==?)?
        \s*`?(?P<n>\d{{1,9}}|one|two|three)`?(?P<plus>\+|\s+or\s+more)?(?P<unit>\s+{_FOUND})?""",
        _amount,
    ),
    (rf"{_GIVES}{_COUNTED}(?:\s+{_PASS})?", _tests),
    (rf"{_GIVES}{_COUNT}\s+{_PASS}", _tests),
    (rf"{_PASS}\s+{_COUNT}(?:\s+(?:[\w-]+\s+)?tests?)?", _tests),
    (rf"{_GIVES}{_SUBJECT}(?:{_TESTS}|everything|both|all)\s+{_PASS}", _passes),
    (
        rf"(?:pass(?:es)?|runs?)\s+{_SUBJECT}{_TESTS}(?:\s+successfully)?|(?:a\s+)?(?:clean|successful)\s+(?:build|run|compile)",
        _passes,
    ),
    (rf"{_SUBJECT}(?:type-?\s?checks|lints|compiles?|builds)(?:\s+(?:clean(?:ly)?|successfully))?", _passes),
    (
        r"(?:produces?|generates?|creates?)\s+(?:an?\s+|the\s+)?(?:production\s+)?(?:build|bundle|static\s+files)",
        _passes,
    ),
    (r"(?<=with\s)the\s+(?:new|updated|added)\s+(?:[\w-]+\s+){0,2}(?:specs?|tests?)", _passes),
    (r"all\s+tests|(?:full|clean)\s+compilation", _passes),
    (
        rf"{_GIVES}{_NO}(?:test\s+)?regressions?\s+in\s+(?:the\s+)?(?:(?:existing|other|full)\s+)?(?:test\s+)?{_TESTS}",
        _passes,
    ),
    (
        r"(?:is|be|was)\s+successful|returns?\s+success(?:fully)?|runs?\s+(?:fine|ok|to\s+completion)"
        r"|continues?\s+to\s+pass|without\s+crashing",
        lambda *_: {},
    ),
    (
        r"(?:exits?|fails?)\s+with\s+an\s+error(?:\s+(?:code|status))?|errors\s+out",
        lambda *_: {"status": "non-zero"},
    ),
    (
        rf"""(?:(?:the\s+)?output\s+)?(?:shows?|lists?|includes?|reports?|displays?|mentions?|says?)\s+(?:the\s+|both\s+)?
        {_VALUES}(?:\s+(?:(?:sub)?commands?|options?|flags?|in\s+(?:the|its)\s+output))?""",
        _shows,
    ),
    (rf"(?:shows?|lists?)\s+(?P<files>{_FILE}(?:(?:,|,?\s+and)\s+{_FILE})*)", _names_files),
    (
        rf"(?:prints?|outputs?|(?P<returns>returns?|gives?|yields?))\s+(?:exactly\s+)?(?P<value>{QUOTED})",
        _prints,
    ),
]


def read(text: str, position: int, kind: Kind) -> tuple[Fields, int] | None:
    """What the clause at `position` asks of a command of that kind, and where it ends."""
    for source, meaning in _MEANINGS:
        found = re.compile(f"(?:{source}){END}", re.I | re.X).match(text, position)
        if found and (fields := meaning(found, kind)) is not None:
            return fields, found.end()
    return None
