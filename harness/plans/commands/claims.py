"""What a gate claims, and whether its commands can show that.

An author who offers a command for a claim ("It greets: `./check.sh`") is believed. A command that is a claim
itself ("`make test` passes") shows nothing else that the gate says.
"""

import re
from collections.abc import Iterator, Sequence

from harness.plans.commands import kinds, prose
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block, ends_in_colon
from harness.system.patterns import lazy

_SUBJECTS = {
    "tests": r"(?:(?:existing|current|full|entire|new and existing) )?(?:tests|(?:test )?suite)",
    "types": r"type[ -]?check(?:s|ing|er)?|typescript(?: compilation| type)?|type",
    "lint": r"lint(?:ing|er| checks?)?",
    "build": r"(?:(?:project|app|application|code|production) )?(?:builds?|compiles)|compilation",
}
_SUBJECT = "|".join(f"(?P<{name}>{said})" for name, said in _SUBJECTS.items())
_LIST = r"(?:(?:all|the|and|or) )*(?:{0})(?: (?:(?:all|the|and|or) )*(?:{0})){{0,3}}".format(
    "|".join(_SUBJECTS.values())
)
_CLEANLY = r"(?:successfully|cleanly|(?:with no|with zero|without(?: any)?) (?:errors?|failures|regressions))"
_CLAIM = (
    rf"(?:no|zero) {_LIST} errors|{_LIST}(?: (?:still|all|must|should|continues? to|is|are|stays?|remains?))*"
    rf"(?: (?:pass(?:es|ing)?|succeeds?|successful|green|clean|compiles)(?: {_CLEANLY})?|(?<=s) {_CLEANLY})"
)
_ABOUT_FORM = lazy(r"\b(?:build|compil|type|lint|tsc|mypy|clippy|vet\b)", re.I)
_AND = r",?\s(?:and|but|plus|while|so(?: that)?|as well as|&|\+)\s"
_JOINT = lazy(rf"{_AND}|,\s", re.I)
# After a first word, a verb is what tells a claim from a part of one, as in "Unit and system tests pass".
_HAS_A_VERB = lazy(
    r"(?!\W*(?:in|on|for|from|with|at)\s)\W*\w.*\s"
    r"(?:is|are|was|were|has|have|must|should|shall|can|will|exist|work|\w{2,}e[dn]"
    r"|(?!tests|checks|specs|types|this)\w{2,}[^\Ws]s)\b",
    re.I | re.S,
)
_OFFERS = lazy(r"\b(?:verif|validat|confirm|check|run|execute|command|proof|evidence|tested|test\W*$)", re.I)
_TITLE = lazy(
    r"(?:(\*\*|__)[^*\n]{1,200}?\1(?!,|\s+(?:and|but|plus|&)\s)|[A-Z]{1,4}-?\d[\d.]*(?=[:\s]))[\s.:–—-]*"
)
_NO_CLAIM = lazy(
    r"[\W_]*(?:(?:requirements?|design|files?|notes?|commit|refs?|source|why|priority|owner|status)[\W_]*:"
    r"|(?:see|covers|covering)\b)|\W*\S*\W*$",
    re.I,
)
_PART_OF_A_ROUTINE = lazy(
    r"(?:(?!and )[\w-]+ ){1,4}(?:(?P<build>builds)|(?:tests?|suite|specs?) (?:still )?pass(?:es)?)", re.I
)
_COMMAND = "§"  # stands in a sentence for a command


def routines(gate: str) -> set[str]:
    """The routines that are all that a gate asks for, as in "Lint and tests pass"."""
    if len(gate) >= 200:
        return set()
    words = " ".join(re.findall(r"[\w-]+", gate.lower()))
    if not re.search("pass|succe|green|clean|compiles|error", words):
        return set()
    if not re.fullmatch(f"(?:{_CLAIM})(?: (?:and )?(?:{_CLAIM}))*", words):
        return set()
    # In "TypeScript compiles", the verb is no second routine.
    words = re.sub(r"\btypescript compiles\b", "typescript", words)
    return {str(found.lastgroup) for found in re.finditer(rf"\b(?:{_SUBJECT})\b", words)}


def can_show(checks: Sequence[Draft], gate: str) -> bool:
    """For a task's checks. Those that only compile or lint the code show only a gate that speaks of that."""
    if beyond_routines(gate, checks):
        return False
    if _ABOUT_FORM.search(gate):
        return True
    return not all(kinds.only_reads_the_code(draft.command.text) for draft in checks)


def beyond_routines(gate: str, checks: Sequence[Draft]) -> str:
    """For a gate that claims a routine: one that is not run, or another claim that is joined to it."""
    text = prose.SPAN.sub(_placeholder, prose.plain(gate[:4000]))
    for part in re.split(r"[:;()|–—\n]|\.(?:\s|$)|\s-\s", text):
        claimed, others = _sort_clauses(part)
        if not claimed:
            continue
        if claimed - _may_run(checks):
            return part.replace(_COMMAND, "…").strip()
        if others and all(kinds.routines(draft.command.text) for draft in checks):
            return others[0]
    return ""


def _may_run(checks: Sequence[Draft]) -> set[str]:
    """A program whose output the plan states is the product, and runs no routine."""
    found: set[str] = set()
    for draft in checks:
        if not draft.reading.expect.reads_stdout or kinds.judges_itself(draft.command.text):
            found |= kinds.may_run(draft.command.text)
    return found


def _placeholder(span: re.Match[str]) -> str:
    if commands.is_runner(prose.code_of(span)):
        return _COMMAND
    return re.sub(r"\W", "_", span[2])


def _sort_clauses(part: str) -> tuple[set[str], list[str]]:
    """The routines that a part of a sentence claims, and its other claims ahead of any command."""
    part = re.sub(rf"\s(?:with|under|via|using|by running)\s+{_COMMAND}", "", part)
    clauses = _JOINT.split(part)[:12]
    claimed: set[str] = set()
    others = []
    start = 0
    while start < len(clauses):
        # "Lint and tests pass" is one claim, so the longest run of clauses is tried first.
        for end in range(len(clauses), start, -1):
            words = " and ".join(clauses[start:end])
            if _COMMAND not in words and (found := routines(words) or _part_of_one(words, clauses[:start])):
                claimed |= found
                break
        else:
            if _HAS_A_VERB.match(clauses[start]) and _COMMAND not in "".join(clauses[: start + 1]):
                others.append(clauses[start].strip())
        start = end
    return claimed, others


def _part_of_one(clause: str, earlier: Sequence[str]) -> set[str]:
    """The routine in "the image builds" or "the smoke tests pass"."""
    found = _PART_OF_A_ROUTINE.fullmatch(clause.strip())
    if not found:
        return set()
    if found["build"]:
        return {"build"}
    if any(f"{_COMMAND} pass" in other for other in earlier):
        return {"other tests"}  # "`npm test` passes and the smoke tests pass" names two things
    return {"tests"}


def joined_to_a_command(gate: str, *, is_task: bool) -> str:
    """A claim in the same sentence as a command. In a task, the work that leads up to "run" is none."""
    for cell in gate[:4000].split(" | "):
        for sentence in prose.sentences(cell):
            found = [mention for mention in prose.mentions_in(sentence) if mention.reading]
            if not found or (is_task and _OFFERS.search(found[0].before)):
                continue
            if joined := _joined_claim(found[0]):
                return joined
    return ""


def left_over(blocks: Sequence[Block], checks: Sequence[Draft]) -> str:
    """A claim in a gate's own blocks for which none of its commands is offered."""
    waiting: list[str] = []
    checked = False
    for place, block in enumerate(_paragraphs(blocks)):
        if block.kind == "fence":
            waiting, checked = [], True
            continue
        text = block.as_sentence()[:4000]
        if place == 0 and (title := _TITLE.match(text)):
            text = text[title.end() :]
        if not any(mention.reading for mention in prose.mentions(text)):
            is_read = checked and prose.FOLLOW_UP.match(prose.plain(text).strip())
            # The first paragraph says what the commands below it show.
            if place == 0 or is_read or ends_in_colon(text):
                continue
        checked = True
        for sentence in prose.sentences(text):
            found = [mention for mention in prose.mentions_in(sentence) if mention.reading]
            if found and _is_offered(found[0]):
                waiting = []
            elif not found and _is_claim(sentence, checks, opens_gate=place == sentence.start == 0):
                waiting.append(sentence.text.strip())
    return next(iter(waiting), "")


def _paragraphs(blocks: Sequence[Block]) -> Iterator[Block]:
    """The cells of a table are left out, as its columns say which command is for which claim."""
    for block in blocks:
        if block.kind in ("text", "label", "fence"):
            yield block
        elif block.kind == "item":
            yield from _paragraphs(block.children)


def _joined_claim(mention: prose.Mention) -> str:
    """The first half of "The README is updated and `make test` passes"."""
    before = f"{mention.before} "
    nothing_follows = mention.words == mention.before.strip(" :(")
    if re.search(r"[:–—|→>-] $", before) or (nothing_follows and before.endswith("( ")):
        return ""  # a label says what the command shows
    before = re.split(r"[:–—|]|\s-\s", before)[-1]
    for joint in _JOINT.finditer(before):
        head = before[: joint.start()].strip()
        is_next = re.fullmatch(rf"(?i){_AND}(?:then )?(?:run |running )?", before[joint.start() :])
        if (is_next or _HAS_A_VERB.match(head)) and not routines(head):
            return head
    return ""


def _is_offered(mention: prose.Mention) -> bool:
    stands_alone = not mention.before and not mention.words
    return stands_alone or _OFFERS.search(mention.before) is not None


def _is_claim(sentence: prose.Sentence, checks: Sequence[Draft], *, opens_gate: bool) -> bool:
    text = sentence.text.strip()
    if _NO_CLAIM.match(text) or routines(text) or ends_in_colon(text):
        return False
    if opens_gate and (not _HAS_A_VERB.match(text) and len(text.split()) < 4):
        return False  # it is a title
    if opens_gate and _names_a_command(text, checks):
        return False
    reading = expect.read(text, prose=True, strict=True, kind=checks[-1].kind)
    return reading.demands or not reading.understood


def _names_a_command(claim: str, checks: Sequence[Draft]) -> bool:
    """ "Numbers are added. `python add.py 1 2` prints `3`" is one claim and an example of it."""
    code = " ".join(draft.command.text.partition(" ")[2] for draft in checks).lower()
    stems = {word for word in re.findall(r"[a-z]{3,}", code) if word not in ("test", "tests", "run", "the")}
    return any(word.startswith(tuple(stems)) for word in re.findall(r"[a-z]+", claim.lower()))
