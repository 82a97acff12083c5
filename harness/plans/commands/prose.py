"""Commands in sentences: which code spans are checks, and what the words around them expect."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from harness.plans.commands import folders
from harness.plans.commands import text as commands
from harness.plans.expectations import reader as expect
from harness.system.patterns import lazy

SPAN = lazy(r"(?<![`\\])(`{1,3})(?!`)(.{1,4000}?)(?<!`)\1(?!`)", re.S)
# A later sentence, item or paragraph that is about the command before it.
FOLLOW_UP = lazy(
    r"""expect(?:ed|s)?\b | (?:should|must|prints|exits|fails|unless)\b
    | (?:output|stdout|result|exit\ (?:code|status))\s*(?::|should|must|is|contains)
    | (?:it|this|that|which|they|these|both|each|all|every|you|the|its)
        (?:(?:\ \w+)?\ (?:commands?|script|output|result|exit\ \w+|of\ these|of\ them))?
        \s+(?:should|must|will|prints?|exits?|fails?|returns?|outputs?|raises?|contains?|is\s+[`\d])""",
    re.I | re.X,
)
_SENTENCE_END = lazy(
    r"(?<!\be\.g)(?<!\bi\.e)[.!?](?:\s+|$)|;\s+|\n(?=\s*(?:[A-Za-z][\w ]{0,24}:|(?:Should|Must|Run)\b))"
)
_JOINT = lazy(
    r",\s*(?:and\s|then\s|but\s|or\s)?|\s(?:and(?: then)?|then|but|while|or|&&?|\+|/)\s|(?<=`)/(?=`)"
)
_VALUE_BEFORE = lazy(
    r"(?:\b(?:prints?|outputs?|contains?|expected|says|shows)\s*(?:exactly)?:?|→|[-=]>)\s*$", re.I
)
_LABEL = lazy(
    r"(?:^(?:\W?[A-Z]{0,3}-?\d+\W?)?|[:–—→|]|\s-|[-=]>"
    r"|(?:^(?:[A-Z]?[\d.]+ |\[\w+\] |\* )*|[:,] |\b(?:then|and) )(?:re-?)?(?:run|running|execute)"
    r"|\b(?:verify|verified|(?:check|test|confirm)(?:ed)?) (?:with|by|via|using)(?: running)?)\s*$",
    re.I,
)
_SHOWN_BY = lazy(
    r"\($|^no [\w ]{0,30}(?:warnings|errors) (?:from|in)$"
    r"|\b(?:verify|validate|confirm|check)\b[^`]{0,100} (?:with|via|using|by running)$",
    re.I,
)
_NOUN = lazy(
    r"(?!(?:prints|outputs|returns|shows|reports|exits|fails|passes|runs|finds)\b)"
    r"[a-z]+s (?:are|have|for|in|of)\b"
)
# "Run `pytest` to verify the export" says what the tests are for, and asks no more than that they pass.
_PURPOSE = lazy(
    r"to (?:verify|confirm|check|ensure|validate) "
    r"(?!.*(?:\b(?:and|then|no|not|red|if|only|or)\b|warn|coverage|baseline|output|[,;`])).*",
    re.I,
)
_RUN = lazy(r"\brun$", re.I)
_RUN_LABEL = lazy(r"(?<![^\n ])Run *: *$")
_PASSES_BEFORE = lazy(
    r"\b(?:pass(?:es|ing)?|succeeds?|green|clean(?:ly)?|builds|compiles|successfully|no \w* ?errors)"
    r"\s*(?:\(|(?:under|with|via|using|in|on|from|for|by running|when running|when run with)\s*)?$",
    re.I,
)
_FORBIDS = lazy(
    r"(?:\b(?:not|never|avoid|without|no longer|no need to)|n['’]t)\s+(?:\w+\s+)?"
    r"(?:run|use|call|execute|need|require)"
    r"|\b(?:instead of|rather than|replaces?|replaced|e\.g\.|for example|such as)\W*$"
    r"|^\W*(?:never|avoid|removed?|deprecated|old|example|usage|do not|don['’]t)(?: command)?\W*$",
    re.I,
)
_CONDITION = lazy(
    r"\b(?:if|unless|whenever|until|once|before|after|either|or|given|without|except|currently|previously|today"
    r"|optional(?:ly)?|when(?! running| run\b))\b",
    re.I,
)
_NEGATION = lazy(r"\b(?:not|never|no|none|neither|nor|cannot|nothing|zero)\b|n['’]t\b", re.I)
_FAILING = lazy(r"\b(?:fail(?:s|ing)?|reject(?:s|ed)|refuse[sd]|non-?zero|raises|crash(?:es)?)\b", re.I)
_CLAIMS = lazy(
    r"\b(?:prints?|outputs|returns?|exits?|shows|contains|equals|gives|reports)\b"
    r"|(?:\b(?:is|be|are)|=) [-`\d]",
    re.I,
)
_VERB = lazy(
    r"(?:(?:and|to) (?:verify|confirm|check|ensure|see|expect|fix)"
    r"|should|must|shall|will|does|do|did|can|cannot"
    r"|never|no longer|still|now|only|or|[a-z]+n['’]t|(?:is|are) (?:not|expected|rejected|refused|empty|red)"
    r"|(?!(?:is|was|as|its|this|plus|docs|scripts|commands|targets|options|flags|settings|tests|checks)\b)"
    r"[a-z]+s)\b|[-=]>|→",
    re.I,
)


class Mention(NamedTuple):
    """A code span that starts like a command."""

    code: str
    offset: int
    reading: expect.Reading | None  # None: it is no check
    words: str  # those that were read, or why it is no check
    folder: str


def plain(text: str) -> str:
    """The text without emphasis."""
    return re.sub(r"(`+).*?\1|\*\*|(?<!\w)__|__(?!\w)", lambda m: m[0] if m[1] else "  ", text, flags=re.S)


def code_of(span: re.Match[str]) -> str:
    return re.sub(r"\n\s*", " ", span[2]).strip()


def mentions(text: str) -> Iterator[Mention]:
    """Every command that the paragraph names."""
    if "`" not in text:
        return
    spans = list(SPAN.finditer(text))
    masked = SPAN.sub(lambda span: "`" * len(span[0]), text)
    masked = re.sub(r"^(\*\*[^*\n]{0,200}[^*.:\n])\*\*(?= +`)", r"\1: ", masked)  # bold words are a label
    masked = re.sub(r"\*\*|(?<!\w)__|__(?!\w)", "  ", masked)
    text = "".join(kept if mask == "`" else mask for kept, mask in zip(text, masked, strict=True))
    waiting = iter(spans)
    span = next(waiting, None)
    for start, end in _sentences(masked, text):
        found: list[re.Match[str]] = []
        while span and span.start() < end:
            value = _VALUE_BEFORE.search(masked[max(start, span.start() - 30) : span.start()])
            told = _RUN_LABEL.search(masked, start, span.start()) and re.match(
                r"[a-z.][\w./-]* \S", code_of(span)
            )
            if (told or commands.is_runner(code_of(span))) and not (
                value and (found or value[0][0].isalpha())
            ):
                found.append(span)
            span = next(waiting, None)
        yield from _sentence(text, masked, start, end, found)


def _sentences(masked: str, text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for gap in _SENTENCE_END.finditer(masked):
        rest = text[gap.end() : gap.end() + 60].lstrip()
        if FOLLOW_UP.match(rest) and masked.find("`", start, gap.start()) >= 0:
            continue
        yield start, gap.start()
        start = gap.end()
    yield start, len(masked)


def _sentence(text: str, masked: str, start: int, end: int, spans: list[re.Match[str]]) -> Iterator[Mention]:
    if not spans:
        return
    befores, afters = [text[start : spans[0].start()]], []
    for left, right in pairwise(spans):
        joints = list(_JOINT.finditer(masked, left.end(), right.start()))
        stop, resume = joints[-1].span() if joints else (right.start(), right.start())
        choice = "or " if joints and "or" in joints[-1][0] else ""
        afters.append(text[left.end() : stop] + (" or" if choice else ""))
        befores.append(choice + text[resume : right.start()])
    afters.append(text[spans[-1].end() : end])
    # In "`a`, `b` and `c` pass", the words at either end are about all three.
    listed = [
        not (after.strip() or before.strip()) for after, before in zip(afters, befores[1:], strict=False)
    ]
    for index in reversed(range(len(listed))):
        afters[index] = afters[index + 1][:2400] if listed[index] else afters[index]
    for index, joined in enumerate(listed):
        befores[index + 1] = befores[index] if joined else befores[index + 1]
    hedged = bool(_CONDITION.search(SPAN.sub("", befores[0][-400:])))
    for span, before, after in zip(spans, befores, afters, strict=True):
        code = code_of(span)
        before = " ".join(before[-400:].split())
        folder, after = folders.after(after[:2400].lstrip())
        if earlier := folders.before(before):
            before = "Run"
        yield Mention(code, span.start(), *_judge(code, before, _tidy(after), hedged), folder or earlier)


def _tidy(after: str) -> str:
    after = re.sub(
        r"(`+).*?\1|\s*\n\s*(?=[A-Z][\w ]{0,24}:)|(\s+)",
        lambda m: m[0] if m[1] else " " if m[2] else "; ",
        after,
    )
    after = re.sub(r",?\s*\(?\bcovering\s+(?:gates\s+)?[A-Z]+-?\d[^.;)`]*\)?", "", after, flags=re.I)
    # "Run `make` to verify that the tests pass" says no more than "the tests pass".
    after = re.sub(
        r"(?i)^\s*(?:and|to|[—–-]) (?:verify|confirm|check|ensure|make sure|watch|see)(?: that)? "
        r"(?=it |no |zero |0 |.*\b(?:pass|succeed|compiles?\b|builds))",
        "",
        after,
    )
    return after.strip().removeprefix(")").strip(" .,;")


def _judge(code: str, before: str, after: str, hedged: bool) -> tuple[expect.Reading | None, str]:
    bare_before = SPAN.sub("`", before)
    if _FORBIDS.search(bare_before):
        return None, "the sentence does not ask for it to be run"
    whole = " ".join(filter(None, (before, "…", after)))
    says = re.sub(r"^(?:[:–—]|-+>?|=>|→)\s*", "", after)
    kind = commands.kind(code)
    if kind == "judges" and _PURPOSE.fullmatch(says) and _is_description(says):
        says = after = "passes"
    reading = expect.read(says, prose=True, strict=True, kind=kind)
    # In "No type errors (`tsc`)", the words before the command say what the test or linter shows.
    labelled = bool(
        _LABEL.search(bare_before) or (not after and kind == "judges" and _SHOWN_BY.search(bare_before))
    )
    passes = bool(_PASSES_BEFORE.search(bare_before))
    if passes and re.fullmatch(r"(?:\w+ )?(?:validation|checks?|checking|linting|analysis)", after):
        if kind != "judges":
            return None, "it names a kind of check, and not a whole command"
        after = says = ""
    elif " " not in code and "/" not in code and not reading.understood and _NOUN.match(after):
        return None, "it names a tool, and not a command"
    remark = says != after or re.fullmatch(r"\([^()]*\)", after)
    if not after or (remark and not reading.understood and not _has_value(after)):
        if not labelled and not passes:
            if _FAILING.search(bare_before) or (before.endswith("(") and not after):
                return expect.unclear(whole), whole
            return None, "it does not stand alone, and the sentence does not say what it must do"
        reading = expect.Reading() if _is_description(says) else expect.unclear(after)
    elif not (
        reading.understood
        or passes
        or (labelled and kind == "judges" and _RUN.search(bare_before))
        or _VERB.match(after)
        or expect.looks_like_expectation(says)
        or remark
    ):
        return None, "the sentence does not say what it must do"
    if labelled and (not reading.understood or "warning" in before.lower()):
        reading = expect.combine(reading, read_label(before, code))
    elif _doubts(bare_before, labelled=labelled) or (hedged and not labelled):
        reading = expect.combine(expect.unclear(whole), reading)
    return reading, after or before.strip(" :(")


def _has_value(after: str) -> bool:
    return bool(re.match(r"→|[-=]>", after)) or "`" in after


def _is_description(words: str) -> bool:
    return not (expect.looks_like_expectation(words.strip("()")) or re.search(r"\d", words))


def _doubts(before: str, *, labelled: bool) -> bool:
    if labelled:
        return bool(
            re.match(r"\W*(?:if|unless|before|until|currently|optional|when\b|given\b)", before, re.I)
        )
    before = re.sub(r"\b(?:no|zero) \w* ?errors\b", "", before, flags=re.I)
    return bool(_NEGATION.search(before) or _CONDITION.search(before) or _FAILING.search(before))


def read_label(label: str, code: str) -> expect.Reading:
    """What the words that introduce a command expect of it: "This must fail:", "No TODO is left:"."""
    words = re.sub(r" (?:from|in)$", "", label.strip(" :–—-(|→>"))
    reading = expect.read(words, prose=True, strict=True)
    if not reading.expect.unclear and (
        reading.expect.no_warnings or not re.match(r"(?i)no(?:thing)?\b", words)
    ):
        return reading
    if _doubts(words, labelled=True) or re.search(r"(?i)\b(?:must|should|to|will) (?:still )?fail", words):
        return expect.unclear(words)
    if commands.judges_itself(code):
        # "Rejects bad input: `pytest`" describes the tests, not the status of the run.
        failing = re.search(r"(?i)\b(?:tests?|it|build|suite|this) fails?\b|\bnot pass", words)
        return expect.unclear(words) if failing else expect.Reading()
    searches = re.search(r"\b(?:e?grep|rg|find|ls|status|diff)\b", code) and _NEGATION.search(words)
    claims = _CLAIMS.search(words)
    return expect.unclear(words) if searches or claims or _FAILING.search(words) else expect.Reading()
