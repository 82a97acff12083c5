"""Takes out the commands that must not, or cannot, be run as checks."""

import re

from harness.plans import actions, commands, expect
from harness.plans.contents import Site
from harness.plans.drafts import Draft, Drafts, short
from harness.plans.model import Expectation
from harness.plans.patterns import lazy
from harness.plans.syntax import syntax_error

_MOST_DOUBTS = 50  # each may cost a process
_NEVER = "a command that commits or deploys is never a check"
_ASKS = r"\b(?:(?:re-?)?run(?:ning)?|execute|verif\w+|validat\w+|confirm|ensure|check|pass(?:es)?|green)\b"
_MAKES = r"\b(?:add|create|write|implement|document|update|set|configure|define|replace|remove|use|wire)\b"
_ECHOES_VERDICT = lazy(r"""&& *echo +["']?([^"'$|&;]+?)["']? *\|\| *echo +["']?([^"'$|&;]+?)["']?$""")


def sift(found: list[Draft], site: Site, drafts: Drafts) -> list[Draft]:
    """The checks among the commands of one site.

    When a gate asks for something that is not run, its other checks can fail it but cannot pass it.
    """
    kept: list[Draft] = []
    missing = ""
    for draft in found:
        ships = _ships(draft, drafts)
        if ships == "deploys" and draft.inline and not site.work:
            reason = cannot = _NEVER
        else:
            reason = _NEVER if ships else _is_work(draft, site) if site.work else ""
            cannot = "" if reason else _cannot_run(draft, site, drafts)
        if reason or cannot:
            drafts.skip(draft.line, f"`{short(draft.command.text)}`: {reason or cannot}")
            missing = missing or (cannot and short(draft.command.text))
        else:
            kept.append(draft)
            if drafts.foreign or site.work:
                _read_hidden_status(draft)
    evidence = [draft for draft in kept if not draft.stateful]
    if missing and evidence and (site.gate or site.task_gates):
        evidence[-1].expect(expect.unclear(f"it also needs `{missing}`, which is not run"))
    return kept if evidence or not site.work else []


def _ships(draft: Draft, drafts: Drafts) -> str | None:
    """A plan written for us may test a hook or a deploy script: with a tag, or in a new repository."""
    ships = actions.ships(draft.command)
    if not ships or drafts.foreign:
        return ships
    scratch = ships == "commits" and any("git init" in other.command.bare for other in drafts.checks[-50:])
    return None if draft.tagged or scratch else ships


def _is_work(draft: Draft, site: Site) -> str:
    if actions.works(draft.command):
        return "it does a part of the work"
    if _is_stated(draft):
        return ""
    if actions.only_looks(draft.command):
        return "it only shows something, and the task does not say what"
    # In "Add a script: `vitest run`", the task is not to run it.
    text = " ".join(" ".join(block.words() for block in site.blocks).split())
    asked = re.search(rf"{_ASKS}(?:[^.]|\.\S){{0,300}}?{re.escape(draft.command.text[:30])}", text, re.I)
    stands_for_itself = draft.kind == "judges" and not re.search(_MAKES, text, re.I)
    return "the task does not say to run it" if draft.inline and not (asked or stands_for_itself) else ""


def _cannot_run(draft: Draft, site: Site, drafts: Drafts) -> str:
    command, lenient = draft.command, drafts.foreign or site.work
    if (lenient or draft.inline) and commands.never_ends(command):
        return "it never ends, and what it must do is for a person to see"
    if site.gate and site.gate.scenario and draft.inline and draft.reading.expect.unclear:
        return "the scenario has to be set up first"
    if not lenient:
        return ""
    # A search in a step may be meant to find something, or nothing.
    if site.work and draft.kind in ("counts", "searches", "fetches") and not _is_stated(draft):
        return "" if command.text.startswith("!") else "the task does not say what it must show"
    if blank := commands.placeholder(command):
        return f"{blank} is a placeholder"
    if drafts.doubts < _MOST_DOUBTS and (cause := syntax_error(command)):
        drafts.doubts += 1
        return f"it is not valid shell: {cause}"
    return ""


def _is_stated(draft: Draft) -> bool:
    """Whether the plan says what the command must do, and not only "Run:"."""
    return draft.reading.demands or (
        draft.reading.understood and not re.search(r"(?i)\brun\W*$", draft.comment)
    )


def _read_hidden_status(draft: Draft) -> None:
    """`x && echo OK || echo FAIL` gives its verdict in words. `x || true` gives none."""
    if draft.stateful or draft.reading.demands or not commands.hides_status(draft.command):
        return
    echoed = _ECHOES_VERDICT.search(draft.command.text)
    good = [
        text for text in (echoed.groups() if echoed else ()) if re.match(r"(?i)\W*(?:ok|pass|success)", text)
    ]
    if len(good) == 1:
        draft.expect(expect.Reading(Expectation(matches=(f"^{re.escape(good[0])}\\Z",)), understood=True))
    else:
        draft.expect(expect.unclear("it exits 0 whatever happens"))
