"""Commands in sentences: which code spans are checks, and what the words around them expect."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from harness.checks.commands import invocations
from harness.plans.commands import kinds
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
    r",\s*(?:and\s|then\s|but\s|or\s)?|\s(?:and(?: then)?|then|but|while|or|&&?|\+|/)\s|(?<=`)/(?=`)",
    re.I,
)
_VALUE_BEFORE = lazy(
    r"(?:\b(?:prints?|outputs?|contains?|expected|says|shows)\s*(?:exactly)?:?|→|[-=]>)\s*$", re.I
)
_LABEL = lazy(
    r"(?:^(?:\W?[A-Z]{0,3}-?\d+\W?)?|[:–—→|]|\s-|[-=]>"
    r"|(?:^(?:[A-Z]?[\d.]+ |\[[^\]]{1,24}\] |[^\w\s]{1,3} )*"
    r"|[:,] |\b(?:then|and) )(?:re-?)?(?:run|running|execute)"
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
_NAMES_A_CHECK = lazy(r"(?:\w+ )?(?:validation|checks?|checking|linting|analysis)")
_SEARCHES = lazy(r"(?:git )?(?:e?grep|rg|find|ls|ls-files|status|diff)\b")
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
# The folder in which a sentence says to run a command: "`npm test` in `web/`", "Run from `web/`:".
_FOLDER_NAME = r"(?:\./)?\w[\w./-]*?"
_FOLDER_WORD = r"\s+(?:dir(?:ectory)?|folder)\b"
_PLACE = (
    r"(?:in|from|inside|within)\s+(?:the\s+)?"
    rf"(?:`(?P<slashed>{_FOLDER_NAME})/`(?:{_FOLDER_WORD})?|`(?P<called>{_FOLDER_NAME})`{_FOLDER_WORD})"
)
# Anywhere else it may be what the command looks at or writes: "finds no errors in `src/`".
_FOLDER_AFTER = lazy(
    rf"(?P<verb>(?:pass(?:es)?|succeeds?)\s+)?(?P<open>\()?(?:run\s+)?{_PLACE}(?(open)\))", re.I
)
_FOLDER_BEFORE = lazy(
    rf"\W*(?:(?:run|execute)(?:\s+(?:these|this|the\s+following)(?:\s+commands?)?)?\s+)?{_PLACE}"
    r"(?:,?\s+(?:run|execute))?\s*[:,]?",
    re.I,
)


class Sentence(NamedTuple):
    start: int
    text: str  # without emphasis
    masked: str  # the same, with nothing but backticks in each code span


class Mention(NamedTuple):
    """A code span that starts like a command."""

    code: str
    offset: int
    reading: expect.Reading | None  # None: it is no check
    words: str  # those that were read, or why it is no check
    folder: str
    before: str  # the words of its sentence that lead up to it


def plain(text: str) -> str:
    """The text without emphasis."""
    return _outside_code(r"\*\*|(?<!\w)__|__(?!\w)", "  ", text)


def _outside_code(pattern: str, new: str, text: str) -> str:
    def replaced(found: re.Match[str]) -> str:
        return found[0] if found[1] else new

    return re.sub(rf"(`+).*?\1|{pattern}", replaced, text, flags=re.S)


def code_of(span: re.Match[str]) -> str:
    return re.sub(r"\n\s*", " ", span[2]).strip()


def folder_before(words: str) -> str:
    """The folder, if that is all that the words before a command or a fence say."""
    found = _FOLDER_BEFORE.fullmatch(words.strip())
    if not found:
        return ""
    return _folder(found)


def _folder_after(words: str) -> tuple[str, str]:
    """The folder that the words after a command name, and the words without that."""
    found = _FOLDER_AFTER.match(words)
    if not found:
        return "", words
    return _folder(found), f"{found['verb'] or ''}{words[found.end() :].lstrip()}".strip(" ,")


def _folder(found: re.Match[str]) -> str:
    return (found["slashed"] or found["called"]).removeprefix("./")


def mentions(text: str) -> Iterator[Mention]:
    """Every command that the paragraph names."""
    if "`" in text:
        for sentence in sentences(text):
            yield from mentions_in(sentence)


def sentences(text: str) -> Iterator[Sentence]:
    """A sentence that only says more of the command before it stays with that command."""
    masked = SPAN.sub(lambda span: "`" * len(span[0]), text)
    masked = re.sub(r"^(\*\*[^*\n]{0,200}[^*.:\n])\*\*(?= +`)", r"\1: ", masked)  # bold words are a label
    masked = re.sub(r"\*\*|(?<!\w)__|__(?!\w)", "  ", masked)
    text = "".join(kept if mask == "`" else mask for kept, mask in zip(text, masked, strict=True))
    start = 0
    for gap in _SENTENCE_END.finditer(masked):
        rest = text[gap.end() : gap.end() + 60].lstrip()
        if FOLLOW_UP.match(rest) and masked.find("`", start, gap.start()) >= 0:
            continue
        yield Sentence(start, text[start : gap.start()], masked[start : gap.start()])
        start = gap.end()
    yield Sentence(start, text[start:], masked[start:])


def mentions_in(sentence: Sentence) -> Iterator[Mention]:
    spans = _command_spans(sentence)
    if not spans:
        return
    befores, afters = _words_around(spans, sentence)
    hedged = bool(_CONDITION.search(SPAN.sub("", befores[0][-400:])))
    for span, before, after in zip(spans, befores, afters, strict=True):
        code = code_of(span)
        before = " ".join(before[-400:].split())
        folder, after = _folder_after(after[:2400].lstrip())
        if earlier := folder_before(before):
            before = "Run"
        reading, words = _read(code, before, _tidy(after), hedged)
        yield Mention(code, sentence.start + span.start(), reading, words, folder or earlier, before)


def _command_spans(sentence: Sentence) -> list[re.Match[str]]:
    found: list[re.Match[str]] = []
    for span in SPAN.finditer(sentence.text):
        before, code = sentence.masked[max(0, span.start() - 30) : span.start()], code_of(span)
        value = _VALUE_BEFORE.search(before)
        if value and (found or value[0][0].isalpha()):
            continue  # it is what a command prints
        told = _RUN_LABEL.search(before) and re.match(r"[a-z.][\w./-]* \S", code)
        if told or commands.is_runner(code):
            found.append(span)
    return found


def _words_around(spans: list[re.Match[str]], sentence: Sentence) -> tuple[list[str], list[str]]:
    """For each command, the words before it and the words after it that are its own."""
    text = sentence.text
    befores, afters = [text[: spans[0].start()]], []
    for left, right in pairwise(spans):
        joints = list(_JOINT.finditer(sentence.masked, left.end(), right.start()))
        stop = resume = right.start()
        if joints:
            stop, resume = joints[-1].span()
        after, before = text[left.end() : stop], text[resume : right.start()]
        if "or" in text[stop:resume].lower():
            after, before = f"{after} or", f"or {before}"
        afters.append(after)
        befores.append(before)
    afters.append(text[spans[-1].end() :])
    # In "`a`, `b` and `c` pass", the words at either end are about all three.
    listed = [at for at in range(len(spans) - 1) if not (afters[at] + befores[at + 1]).strip()]
    for at in reversed(listed):
        afters[at] = afters[at + 1][:2400]
    for at in listed:
        befores[at + 1] = befores[at]
    return befores, afters


def _tidy(after: str) -> str:
    after = _outside_code(r"\s*\n\s*(?=[A-Z][\w ]{0,24}:)", "; ", after)
    after = _outside_code(r"\s+", " ", after)
    after = re.sub(r",?\s*\(?\bcovering\s+(?:gates\s+)?[A-Z]+-?\d[^.;)`]*\)?", "", after, flags=re.I)
    # "Run `make` to verify that the tests pass" says no more than "the tests pass".
    after = re.sub(
        r"(?i)^\s*(?:and|to|[—–-]) (?:verify|confirm|check|ensure|make sure|watch|see)(?: that)? "
        r"(?=it |no |zero |0 |.*\b(?:pass|succeed|compiles?\b|builds))",
        "",
        after,
    )
    return after.strip().removeprefix(")").strip(" .,;")


def _read(code: str, before: str, after: str, hedged: bool) -> tuple[expect.Reading | None, str]:
    """What the sentence expects of the command and from which words, or None and why it is no check."""
    bare_before = SPAN.sub("`", before)
    if _FORBIDS.search(bare_before):
        return None, "the sentence does not ask for it to be run"
    whole = " ".join(filter(None, (before, "…", after)))
    kind = kinds.kind(code)
    if kind == "judges" and _PURPOSE.fullmatch(_said(after)) and _is_description(_said(after)):
        after = "passes"
    labelled = bool(_LABEL.search(bare_before))
    # In "No type errors (`tsc`)", the words before the command say what the test or linter shows.
    labelled |= not after and kind == "judges" and bool(_SHOWN_BY.search(bare_before))
    passes = bool(_PASSES_BEFORE.search(bare_before))
    reading = expect.read(_said(after), prose=True, strict=True, kind=kind)
    if passes and _NAMES_A_CHECK.fullmatch(after):
        if kind != "judges":
            return None, "it names a kind of check, and not a whole command"
        after = ""
    elif " " not in code and "/" not in code and not reading.understood and _NOUN.match(after):
        return None, "it names a tool, and not a command"
    if not after or _only_remarks(after, reading):
        if not labelled and not passes:
            return _unasked(bare_before, after, whole)
        reading = _read_remark(after)
    else:
        told = passes or (labelled and kind == "judges" and _RUN.search(bare_before))
        if not (told or reading.understood or _says_something(after)):
            return None, "the sentence does not say what it must do"
    if labelled and (not reading.understood or "warning" in before.lower()):
        reading = expect.combine(reading, read_label(before, code))
    elif _doubts(bare_before, labelled=labelled) or (hedged and not labelled):
        reading = expect.combine(expect.unclear(whole), reading)
    return reading, after or before.strip(" :(")


def _said(after: str) -> str:
    """The words after a command, without a colon, dash or arrow in front."""
    return re.sub(r"^(?:[:–—]|-+>?|=>|→)\s*", "", after)


def _is_set_apart(after: str) -> bool:
    return _said(after) != after or re.fullmatch(r"\([^()]*\)", after) is not None


def _only_remarks(after: str, reading: expect.Reading) -> bool:
    return _is_set_apart(after) and not reading.understood and not _has_value(after)


def _read_remark(after: str) -> expect.Reading:
    if _is_description(_said(after)):
        return expect.NOTHING
    return expect.unclear(after)


def _says_something(after: str) -> bool:
    return bool(_VERB.match(after)) or expect.looks_like_expectation(_said(after)) or _is_set_apart(after)


def _unasked(before: str, after: str, whole: str) -> tuple[expect.Reading | None, str]:
    """For a command that has no label, and of which nothing is said."""
    if _FAILING.search(before) or (before.endswith("(") and not after):
        return expect.unclear(whole), whole
    return None, "it does not stand alone, and the sentence does not say what it must do"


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
    denies = re.match(r"(?i)no(?:thing)?\b", words) and not reading.expect.no_warnings
    if not reading.expect.unclear and not denies:
        return reading
    if _label_demands(words, code):
        return expect.unclear(words)
    return expect.NOTHING


def _label_demands(words: str, code: str) -> bool:
    """Whether a label that is not understood may ask for more than exit 0."""
    if _doubts(words, labelled=True) or re.search(r"(?i)\b(?:must|should|to|will) (?:still )?fail", words):
        return True
    if kinds.judges_itself(code):
        # "Rejects bad input: `pytest`" describes the tests, not the status of the run.
        return bool(re.search(r"(?i)\b(?:tests?|it|build|suite|this) fails?\b|\bnot pass", words))
    searches = any(map(_SEARCHES.match, invocations(code)))
    return bool((searches and _NEGATION.search(words)) or _CLAIMS.search(words) or _FAILING.search(words))
