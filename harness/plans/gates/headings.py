"""Which headings, labels and tags open a list of gates, and which a list of checks."""

import re
from typing import Literal, NamedTuple

from harness.system.patterns import lazy

Role = Literal["gates", "checks", "aside", "other"]

_GATES = lazy(
    r"\b(?<!\bnot )(?<!\bnon )"
    r"(?:definitions? of done|(?:acceptance|success|exit|completion|done) criteri(?:a|on)|done when)\b"
    r"|^acceptance scenarios?$|^acceptance (?:expectations?|requirements|conditions|standards)\b"
    r"|^(?:(?:success|completion) (?:expectations|conditions)|conditions of (?:acceptance|satisfaction))$"
    r"|^(?:dod|acceptance|acceptance (?:checklist|checks|gates?)|gates|done means|done definition"
    r"|criteria for (?:success|acceptance|done)|(?:validation|verification) (?:and )?acceptance"
    r"|acceptance (?:and )?(?:validation|verification))$"
    r"|\bcrit[eé]rios de (?:aceptación|aceitação|aceite|éxito|sucesso)|\bcritères d acceptation"
    r"|akzeptanzkriterien|критерии при[её]мки|验收标准|完成标准|受け入れ(?:基準|条件)|完了条件"
)
_CHECK_WORDS = {"verify", "verification", "verifications", "validation", "validate", "testing", "checkpoint"}
# After any other word, "validation" is a feature ("Add input validation") and not a list of checks.
_FILLER = """and or the to how a of for final manual manually automated automatic cold local quick full
    overall post implementation steps step commands command plan strategy checklist checks check instructions
    approach notes procedure criteria requirements gates gate loop unit integration e2e end smoke regression
    build ci qa quality acceptance run test tests script scripts method it with by all suggested required
    recommended"""
_CHECK_TITLE = _CHECK_WORDS | set(_FILLER.split())
_CHECKS = lazy(
    r"^(?:verify|verification|validation|testing)\b|^(?:test plan|(?:ci|test) commands?|how to test|验证)$"
)
# These hold no gates and no checks, even inside a section that does.
_ASIDE = lazy(
    r"(?:(?:dev |technical |implementation )?notes?|out of scope|not in scope|non ?goals?|open questions"
    r"|references|withdrawn)$"
)
# These end a label's section, but may name a group of gates under a heading.
_OTHER = lazy(r"(?:risks?|dependencies|files(?: \w+){0,3}|tasks|steps|rollback|estimate|effort)$")
_ABOUT_GATES = lazy(r"(?:verify|verifying|validate|testing|check|write|add|update|define|map|mapping)\s")
_OPTIONAL = lazy(
    r"(?:optional|nice to haves?|stretch|bonus|could haves?|if time (?:permits|allows)|non blocking)"
    r"(?: (?:and|or|optional|nice to haves?|stretch|goals?|items|extras|tasks|criteria|enhancements"
    r"|improvements|acceptance|success|not required|non blocking))*"
)
_DENIES = lazy(
    r"\b(?:not|no|never|aren t|isn t|outside|beyond|besides|rather than|instead|unlike|excluded|dropped)\b"
)
_LEADS_IN = lazy(
    r"done when|^(?:\w+ ){0,3}(?:definition of done|\w+ criteri)"
    r"|\b(?:following|these|here are|meets?|met|satisf\w+|below|follows)\b"
)
_NUMBERING = lazy(r"^(?:(?:phase|step|task|part|section|stage|milestone) )?(?:\d+[a-z]? ?)+|^[ivx]+ ")
_BOLD = lazy(r"[^\w\s`*]{0,3} ?(\*\*|__)([^*`]{2,80}?)\1\s*(\([^()]{0,80}\))?\s*(:?)\s*(.*)")
_ALONE = lazy(r"definition of done|acceptance(?: expectations)?|(?:acceptance|success|exit) criteria", re.I)
_PLAIN = lazy(r"([^\W\d_][^:`.]{2,60}):\s*(.*)")


class Label(NamedTuple):
    """A line that acts as a heading."""

    name: str
    rest: str  # the text after it
    opens_gates: bool


def words(title: str) -> str:
    """The title without its case, numbering, decoration and bracketed remarks."""
    title = re.sub(r"\([^()]*\)|(?<=[a-z])(?=[A-Z][a-z]{2})", " ", title[:300])
    return _NUMBERING.sub("", " ".join(re.findall(r"[^\W_]+", title.lower())))


def role(title: str) -> Role | None:
    whole = words(title)
    parts = [whole, *map(words, re.split(r":|\s[-–—]+\s|[–—]", title[:300]))]
    if _ABOUT_GATES.match(whole):
        if whole.split()[0] in (*_CHECK_WORDS, "check", "verifying") and _GATES.search(whole):
            return "checks"
    elif any(_GATES.search(part) for part in parts[:2]):
        return "gates"
    for part in parts:
        names = set(part.split())
        if names & _CHECK_WORDS and names <= _CHECK_TITLE:
            return "checks"
    if _CHECKS.search(whole):
        return "checks"
    if _ASIDE.match(whole):
        return "aside"
    if _OTHER.match(whole):
        return "other"
    return None


def label(line: str) -> Label | None:
    if found := _BOLD.fullmatch(line):
        name, rest = found[2], found[5]
        if rest and not (found[4] or name.endswith(":")):
            return None
    elif found := _PLAIN.fullmatch(line):
        name, rest = found[1], found[2]
    else:
        name, rest = line.strip(), ""
        if not _ALONE.fullmatch(name):
            return None
    kind = role(name)
    if kind is None or (rest and kind in ("aside", "other")):
        return None
    is_sentence = len(words(name).split()) > 4
    if is_sentence and (rest or (kind == "gates" and _only_mentions(name))):
        return None
    return Label(name, rest, kind == "gates")


def _only_mentions(sentence: str) -> bool:
    """Whether a sentence speaks of the criteria without saying that they follow."""
    said = words(sentence)
    return bool(_DENIES.search(said)) or not _LEADS_IN.search(said)


def is_optional(title: str) -> bool:
    marked = re.search(r"(?i)[(\[](?:optional|stretch|nice.to.have)\b", title) and role(title) != "gates"
    return bool(marked or _OPTIONAL.fullmatch(words(title)))


def is_manual(title: str) -> bool:
    return re.search(r"\b(?:manual|human)\b", title, re.I) is not None and "automat" not in title.lower()
