"""Takes out the commands that must not, or cannot, be run as checks."""

import re

from harness.plans.commands import actions, hidden_status
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.commands.syntax import syntax_error
from harness.plans.contents import Site
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block, without_box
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


def sift(found: list[Draft], site: Site, drafts: Drafts) -> list[Draft]:
    """The checks among the commands of one site.

    When a gate asks for something that is not run, its other checks can fail it but cannot pass it.
    """
    kept: list[Draft] = []
    lenient = drafts.foreign or site.work
    missing = _left_to_a_person(found, site) if lenient and found else ""
    for draft in found:
        draft.work = site.work
        ships = _ships(draft, drafts)
        if ships == "deploys" and draft.inline and not site.work:
            reason = cannot = _NEVER
        else:
            reason = _NEVER if ships else _is_no_evidence(draft, site) if lenient else ""
            cannot = "" if reason else _cannot_run(draft, site, drafts)
        if reason or cannot:
            drafts.skip(draft.line, f"`{short(draft.command.text)}`: {reason or cannot}")
            missing = missing or (cannot and f"`{short(draft.command.text)}`")
        else:
            kept.append(draft)
            hidden_status.read(draft, drafts, lenient=lenient)
    evidence = [draft for draft in kept if not draft.stateful]
    if missing and evidence and (site.gate or site.task_gates):
        evidence[-1].expect(also_needs(missing))
    elif missing:
        drafts.missing |= {gate.id: missing for gate in ([site.gate] if site.gate else site.task_gates)}
    return kept if evidence or not site.work else []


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
    tests = draft.kind == "judges" and not re.match(r"test |\[|! ", draft.command.text)
    return tests or bool(re.search(r"(?i)\b(?:before|until|yet|red|initially)\b", draft.comment))


def _left_to_a_person(found: list[Draft], site: Site) -> str:
    """A sentence after the first command that asks for more: "Open the page and check the chart"."""
    rest = _written(site.blocks).partition(found[0].command.text[:30])[2]
    for asked in _ASKS_MORE.finditer(rest[:20_000]):
        leads_on = asked[0].rstrip("*_ ").endswith(":") or any(
            draft.command.text[:30] in asked[0] for draft in found[:50]
        )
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
    return None if draft.tagged or scratch else ships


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
    return "the task does not say to run it" if draft.inline and not (asked or stands_for_itself) else ""


def _cannot_run(draft: Draft, site: Site, drafts: Drafts) -> str:
    command, lenient = draft.command, drafts.foreign or site.work
    if (lenient or draft.inline) and commands.never_ends(command):
        return "it never ends, and what it must do is for a person to see"
    if site.gate and site.gate.scenario and draft.inline and _needs_setting_up(draft, site.gate.text):
        return "the scenario has to be set up first"
    if not lenient:
        return ""
    # A search in a step may be meant to find something, or nothing.
    if site.work and draft.kind in ("counts", "fetches", *commands.FINDING) and not _is_stated(draft):
        return "" if command.text.startswith("!") else "the task does not say what it must show"
    if (
        draft.kind == "fetches"
        and not _is_stated(draft)
        and not re.search(r"wget| -\w*f|--fail", command.bare)
    ):
        return "it exits 0 whatever the server answers, and the plan does not say what that must be"
    if blank := commands.placeholder(command):
        return f"{blank} is a placeholder"
    if drafts.doubts < _MOST_DOUBTS and (cause := syntax_error(command)):
        drafts.doubts += 1
        return f"it is not valid shell: {cause}"
    return ""


def _needs_setting_up(draft: Draft, scenario: str) -> bool:
    """A test sets up what it needs. Another command must be the WHEN, or have a result to tell it by."""
    if draft.reading.expect.unclear or draft.kind == "judges":
        return bool(draft.reading.expect.unclear)
    words = scenario.partition(draft.command.text[:30])[0].replace("*", "")
    return bool(
        re.search(r"(?im)^given\b", words)
        or (re.search(r"(?ims)^when\b.*\bthen\b", words) and not draft.reading.demands)
    )


def _is_stated(draft: Draft) -> bool:
    """Whether the plan says what the command must do, and not only "Run:"."""
    return draft.reading.demands or (
        draft.reading.understood and not re.search(r"(?i)\brun\W*$", draft.comment)
    )
