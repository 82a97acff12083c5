"""Takes out the commands that must not, or cannot, be run as checks."""

import re

from harness.checks.model import Expectation
from harness.checks.shell_text import ShellCommand, next_command, statements
from harness.checks.wrong_failures import starts_a_runner
from harness.plans.commands import actions, kinds
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft, Drafts, hiding_end, short
from harness.plans.contents import Site
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block, ends_in_colon, without_box
from harness.system.patterns import lazy

_MOST_DOUBTS = 50  # each may cost a process
_NEVER = "a command that commits or deploys is never a check"
_ASKS = r"\b(?:(?:re-?)?run(?:ning)?|execute|verif\w+|validat\w+|confirm|ensure|check|pass(?:es)?|green)\b"
_MAKES = r"\b(?:add|create|write|implement|document|update|set|configure|define|replace|remove|use|wire)\b"
_BY_HAND = r"(?:then |now |also )?(?:open|click|visit|navigate|browse|look at|manual(?:ly)?|visually)\b"
_ASKS_MORE = lazy(
    rf"(?:[.;]\s+|\n)[\s*-]*(?:(?:\# *)?{_BY_HAND}|(?:verify|confirm|check|ensure|make sure)(?: that)? )"
    r"((?:[^.\n]|\.\S)*)",
    re.I,
)
_ECHOES_VERDICT = lazy(r"""&& *echo +["']?([^"'$|&;]+?)["']? *\|\| *echo +["']?([^"'$|&;]+?)["']?$""")
_VALUE = lazy(r"`[^`]+`|(?<![\w.#-])\d+(?![\w-])")
_CHANGED = lazy(r"\b(?:new|updated|changed|raised|lowered|bumped|correct|right|latest)\b", re.I)
_SHORTENED = lazy(r" *(?<!\|)\| *(?:tail|head)(?: +-n)?(?: +-?\d+)?$")


def sift(found: list[Draft], site: Site, drafts: Drafts) -> list[Draft]:
    """The checks among the commands of one site.

    When a gate asks for something that is not run, its other checks can fail it but cannot pass it.
    """
    kept: list[Draft] = []
    missing = ""
    if drafts.lenient and found:
        missing = _left_to_a_person(found, site)
    for draft in found:
        draft.work = site.work
        code = f"`{short(draft.command.text)}`"
        if reason := _not_wanted(draft, site, drafts):
            drafts.skip(draft.line, f"{code}: {reason}")
        elif reason := _cannot_run(draft, site, drafts):
            drafts.skip(draft.line, f"{code}: {reason}")
            missing = missing or code
        else:
            kept.append(draft)
            _read_status(draft, drafts, for_a_gate=bool(draft.gates or site.gates))
            _doubt_description(draft)
    evidence = [draft for draft in kept if not draft.stateful]
    if missing and evidence and site.gates:
        evidence[-1].expect(also_needs(missing))
    elif missing:
        drafts.missing |= {gate.id: missing for gate in site.gates}
    if site.work and not evidence:
        return []
    return kept


def also_needs(missing: str) -> expect.Reading:
    return expect.unclear(f"it also needs {missing}, which is not run")


def drop_history(drafts: Drafts) -> None:
    """A task that wants a test to fail, or a command that must pass later, tells of unfinished work."""
    kept: list[Draft] = []
    passes_later: set[str] = set()
    for draft in reversed(drafts.checks):
        wanted = draft.reading.expect
        fails = wanted.status or re.search(r"(?i)^(?!.*\b(?:pass|no\b)).*\bfails?\b", wanted.unclear or "")
        if draft.work and fails and (_is_early(draft) or draft.command.text in passes_later):
            drafts.skip(draft.line, "a step that expects a failure before the code exists is history")
            continue
        kept.append(draft)
        if not fails:
            passes_later.add(draft.command.text)
    drafts.checks = kept[::-1]


def _is_early(draft: Draft) -> bool:
    tests = draft.kind == "judges" and not kinds.is_assertion(draft.command.text)
    return tests or bool(re.search(r"(?i)\b(?:before|until|yet|red|initially)\b", draft.comment))


def _left_to_a_person(found: list[Draft], site: Site) -> str:
    """A sentence after the first command that asks for more: "Open the page and check the chart"."""
    rest = _written(site.blocks).partition(found[0].command.text[:30])[2]
    for asked in _ASKS_MORE.finditer(rest[:20_000]):
        names_a_check = any(draft.command.text[:30] in asked[0] for draft in found[:50])
        leads_on = ends_in_colon(asked[0]) or names_a_check
        reading = expect.read(asked[1], prose=True, strict=True, kind=found[-1].kind)
        if not leads_on and (reading.demands or not reading.understood):
            return repr(short(asked[0]).lstrip(".;#*- "))
    return ""


def _written(blocks: list[Block]) -> str:
    return "\n".join(f"{block.text}\n{_written(block.children)}" for block in blocks)


def _ships(draft: Draft, drafts: Drafts) -> str | None:
    """A plan written for us may test a hook or a deploy script: with a tag, or in a new repository."""
    ships = actions.ships(draft.command)
    if not ships or drafts.foreign:
        return ships
    scratch = ships == "commits" and any("git init" in other.command.bare for other in drafts.checks[-50:])
    if draft.tagged or scratch:
        return None
    return ships


def _not_wanted(draft: Draft, site: Site, drafts: Drafts) -> str:
    """Why the gate can do without the command, if it can."""
    ships = _ships(draft, drafts)
    if ships == "deploys" and draft.inline and not site.work:
        return ""  # the gate asks for it, so it is wanted and cannot be run
    if ships:
        return _NEVER
    if drafts.lenient:
        return _is_no_evidence(draft, site)
    return ""


def _is_no_evidence(draft: Draft, site: Site) -> str:
    if site.work and actions.works(draft.command):
        return "it does a part of the work"
    if _is_stated(draft):
        return ""
    if actions.only_looks(draft.command):
        return "it only shows something, and the plan does not say what"
    if not site.work:
        return ""
    # In "Add a script: `vitest run`", the task is not to run it.
    text = " ".join(" ".join(block.words() for block in site.blocks).split())
    asked = re.search(rf"{_ASKS}(?:[^.]|\.\S){{0,300}}?{re.escape(draft.command.text[:30])}", text, re.I)
    alone = without_box(text).strip("`.") == draft.command.text
    stands_for_itself = alone or (draft.kind == "judges" and not re.search(_MAKES, text, re.I))
    if draft.inline and not (asked or stands_for_itself):
        return "the task does not say to run it"
    return ""


def _cannot_run(draft: Draft, site: Site, drafts: Drafts) -> str:
    command, lenient = draft.command, drafts.lenient
    if _ships(draft, drafts):
        return _NEVER
    if (lenient or draft.inline) and actions.never_ends(command):
        return "it never ends, and what it must do is for a person to see"
    if site.gate and site.gate.scenario and draft.inline and _needs_setting_up(draft, site.gate.text):
        return "the scenario has to be set up first"
    if not lenient:
        return ""
    return _shows_nothing(draft, site) or _is_malformed(command, drafts)


def _shows_nothing(draft: Draft, site: Site) -> str:
    if _is_stated(draft):
        return ""
    # A search in a step may be meant to find something, or nothing.
    finds = draft.kind in ("counts", "fetches", *kinds.FINDING)
    if site.work and finds and not draft.command.text.startswith("!"):
        return "the task does not say what it must show"
    if draft.kind == "fetches" and not re.search(r"wget| -\w*f|--fail", draft.command.bare):
        return "it exits 0 whatever the server answers, and the plan does not say what that must be"
    return ""


def _is_malformed(command: ShellCommand, drafts: Drafts) -> str:
    if blank := commands.placeholder(command):
        return f"{blank} is a placeholder"
    if drafts.doubts < _MOST_DOUBTS and (cause := commands.syntax_error(command)):
        drafts.doubts += 1
        return f"it is not valid shell: {cause}"
    return ""


def _needs_setting_up(draft: Draft, scenario: str) -> bool:
    """A test sets up what it needs. Another command must be the WHEN, or have a result to tell it by."""
    if draft.reading.expect.unclear:
        return True
    if draft.kind == "judges":
        return False
    words = scenario.partition(draft.command.text[:30])[0].replace("*", "")
    if re.search(r"(?im)^given\b", words):
        return True
    return bool(re.search(r"(?ims)^when\b.*\bthen\b", words)) and not draft.reading.demands


def _is_stated(draft: Draft) -> bool:
    """Whether the plan says what the command must do, and not only "Run:"."""
    return draft.reading.demands or (
        draft.reading.understood and not re.search(r"(?i)\brun\W*$", draft.comment)
    )


def _doubt_description(draft: Draft) -> None:
    """Words that ask for nothing may still name a value that the command was meant to show."""
    if draft.stateful or draft.reading.demands or draft.reading.understood:
        return
    words, command = draft.comment, draft.command.text
    if draft.kind in kinds.FINDING or actions.only_looks(draft.command):
        unsought = [value for value in _VALUE.findall(words) if value.strip("`") not in command]
        if unsought or (_CHANGED.search(words) and not re.search(r"\d", command)):
            draft.expect(expect.unclear(words))


def _read_status(draft: Draft, drafts: Drafts, *, for_a_gate: bool) -> None:
    """Where the exit status does not tell how it went, find the verdict elsewhere or let it never pass.

    A line that an author wrote for the phase, such as `rm -r tmp || true`, is no evidence and may stay.
    """
    command, wanted = draft.command, draft.reading.expect
    if draft.stateful or wanted.reads_stdout or wanted.status:
        return
    if command.text == "git status" and "clean" in draft.comment:
        draft.expect(expect.Reading(Expectation(contains=("nothing to commit",))))
    if not drafts.lenient and (not for_a_gate or starts_a_runner(command.text)):
        return
    shortened = drafts.lenient and _SHORTENED.search(command.text)
    if shortened and kinds.kind(command.text[: shortened.start()]) == "judges":
        draft.command = next_command(command.text[: shortened.start()].split("\n"), 0)
        drafts.skip(draft.line, f"`{shortened[0].strip()}`: it would hide the exit status")
    elif shortened or hiding_end(command):
        draft.expect(_echoed_verdict(command.text))
    elif words := _verdict_words(command):
        good, bad = map(re.escape, words)
        draft.expect(expect.Reading(Expectation(matches=(f"(?s)\\A(?!.*{bad}).*{good}",)), understood=True))
    ignored = [part for part, joint in statements(command)[:-1] if joint == ";"]
    is_watched = "$?" in command.text or "set -e" in command.top
    if not is_watched and any(kinds.kind(part) != "other" for part in ignored):
        draft.expect(expect.unclear("a failure before the `;` would be hidden"))


def _verdict_words(command: ShellCommand) -> tuple[str, str] | None:
    """The two words of a script that prints one, such as `awk '{ print $1 ? "PASS" : "FAIL" }'`."""
    good = re.search(r"""["' ](PASS|OK|SUCCESS)\b""", command.text)
    bad = re.search(r"""["' ](FAIL|ERROR|MISSING)""", command.text)
    prints = re.search(r"\b(?:print|echo|console\.log)", command.text)
    if not (good and bad and prints) or kinds.kind(command.text) != "other" or "exit" in command.text:
        return None
    return good[1], bad[1]


def _echoed_verdict(command: str) -> expect.Reading:
    """`x && echo OK || echo FAIL` gives its verdict in words. `x || true` gives none."""
    good = []
    if echoed := _ECHOES_VERDICT.search(command):
        good = [text for text in echoed.groups() if re.match(r"(?i)\W*(?:ok|pass|success)", text)]
    if len(good) != 1:
        return expect.unclear("it exits 0 whatever happens")
    return expect.Reading(Expectation(matches=(f"^{re.escape(good[0])}\\Z",)), understood=True)
