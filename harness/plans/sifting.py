"""Takes out the commands that must not, or cannot, be run as checks."""

import re

from harness.plans import actions, commands, expect
from harness.plans.contents import Site
from harness.plans.drafts import Draft, Drafts, short
from harness.plans.syntax import syntax_error

_MOST_DOUBTS = 50  # each may cost a process


def sift(found: list[Draft], site: Site, drafts: Drafts) -> list[Draft]:
    """The checks among the commands of one site.

    When a gate asks for something that is not run, its other checks can fail it but cannot pass it.
    """
    kept: list[Draft] = []
    missing = ""
    for draft in found:
        reason = _is_work(draft, site, drafts)
        cannot = None if reason else _cannot_run(draft, site, drafts)
        if reason or cannot:
            drafts.skip(draft.line, f"`{short(draft.command.text)}`: {reason or cannot}")
            missing = missing or (
                f"it also needs `{short(draft.command.text)}`, which is not run" if cannot else ""
            )
        else:
            kept.append(draft)
    if site.work and all(draft.stateful for draft in kept):
        return []
    if missing and (site.gate or site.task_gates):
        for draft in [draft for draft in kept if not draft.stateful][-1:]:
            draft.expect(expect.unclear(missing))
    return kept


def _is_work(draft: Draft, site: Site, drafts: Drafts) -> str | None:
    command = draft.command
    if _is_meant(draft, drafts):
        return None
    if actions.commits(command) or (actions.deploys(command) and (site.work or not draft.inline)):
        return "a command that commits or deploys is never a check"
    if site.work and actions.works(command):
        return "it does a part of the work"
    # In "Add the script `vitest run`", or "Document: `make`", the task is not to run it.
    if site.work and draft.inline and not draft.reading.understood and not _says_run(draft):
        return "the task does not say that it must hold"
    return None


def _cannot_run(draft: Draft, site: Site, drafts: Drafts) -> str | None:
    command, lenient = draft.command, drafts.foreign or site.work
    if actions.deploys(command) and not _is_meant(draft, drafts):
        return "a command that commits or deploys is never a check"
    if commands.never_ends(command) and (lenient or draft.inline):
        return "it never ends, and what it must do is for a person to see"
    if site.gate and site.gate.scenario and draft.inline and draft.reading.expect.unclear:
        return "the scenario has to be set up first"
    if not lenient:
        return None
    if blank := commands.placeholder(command):
        return f"{blank} is a placeholder"
    if drafts.doubts < _MOST_DOUBTS and (cause := syntax_error(command)):
        drafts.doubts += 1
        return f"it is not valid shell: {cause}"
    return None


def _is_meant(draft: Draft, drafts: Drafts) -> bool:
    """A plan may test a hook or a deploy script: with a tag, or in a repository that it makes."""
    if not (actions.commits(draft.command) or actions.deploys(draft.command)):
        return False
    scratch = actions.commits(draft.command) and any(
        "git init" in d.command.bare for d in drafts.checks[-50:]
    )
    return not drafts.foreign and (draft.tagged or scratch)


def _says_run(draft: Draft) -> bool:
    return bool(draft.reading.expect.unclear) or bool(
        re.search(
            r"(?i)\b(?:run|running|execute|verif\w+|validat\w+|confirm|ensure|check|pass\w*|tests?|lint|build)\W*(?:with|via|by|using)?\W*$",
            draft.comment,
        )
    )
